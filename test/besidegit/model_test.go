package besidegit

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

var modelFiles = []string{"f", "g", "d/h"}

// model does random things in a checkout. Every line that anyone writes is unique, so its writer is known.
type model struct {
	*checkout
	random *rand.Rand
	// writers has who may be blamed for each line: its first writer, and whoever brought it back by throwing work away.
	writers map[string][]string
	script  []string // What has been done, for a failure's message.

	isStopped bool // A merge or rebase waits for a conflict to be resolved.
	tally
}

type tally struct{ lines, unsure, undos, conflicts int }

func TestRandomWorkBesideGit(t *testing.T) {
	seeds := 4
	if os.Getenv("SNAP_STRESS") != "" {
		seeds = 100
	}
	var mu sync.Mutex
	var total tally
	all := map[string]func(*testing.T){}
	for seed := range uint64(seeds) {
		all[fmt.Sprint("seed ", seed)] = func(t *testing.T) {
			m := newModel(t, seed)
			for turn := range 16 {
				m.takeTurn(turn)
			}
			mu.Lock()
			defer mu.Unlock()
			total = tally{total.lines + m.tally.lines, total.unsure + m.unsure, total.undos + m.undos, total.conflicts + m.conflicts}
		}
	}
	cases(t, all)
	t.Logf("%d lines were blamed, %d of them unsure; %d runs were undone, and %d more undos stopped at a conflict", total.lines, total.unsure, total.undos, total.conflicts)
}

func newModel(t *testing.T, seed uint64) *model {
	c := newCheckout(t, `mate 'mkdir d; for f in f g d/h; do seq -f "first-${f#d/}-%g" 12 >$f; done'; git pull -q`)
	m := &model{checkout: c, random: rand.New(rand.NewPCG(seed, 16)), writers: map[string][]string{}}
	for _, line := range m.present() {
		m.writers[line] = []string{byGit}
	}
	m.run("start", `:`)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(strings.Join(m.script, "\n"))
		}
	})
	return m
}

func (m *model) do(script string) string {
	m.t.Helper()
	m.script = append(m.script, "  "+script)
	return m.sh(script)
}

func isMarker(line string) bool { return strings.Trim(line[:min(len(line), 7)], "<=>") == "" }

func (m *model) present() []string {
	var lines []string
	for _, name := range modelFiles {
		for line := range strings.Lines(string(assert.Must(os.ReadFile(m.path(name)))(m.t))) {
			if line = strings.TrimSpace(line); !isMarker(line) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

// takeTurn has a person or a run do a few things, and then perhaps checks blame and an undo.
func (m *model) takeTurn(turn int) {
	writer := byPerson
	var action *repo.Action
	if m.random.IntN(2) == 0 {
		writer = fmt.Sprint("run", turn)
		action = assert.Must(m.Begin(ctx, repo.SpanOptions{Run: writer, Name: "sh"}))(m.t)
	}
	m.script = append(m.script, writer+":")
	for range 1 + m.random.IntN(3) {
		m.act(writer)
	}
	if action != nil {
		assert.Must(action.End(ctx, 0))(m.t)
	}
	if m.random.IntN(3) > 0 {
		m.checkBlame()
	}
	if m.random.IntN(4) == 0 && !m.isStopped {
		m.checkUndo()
	}
}

func (m *model) newLine(writer string) string {
	line := fmt.Sprintf("line-%d-by-%s", len(m.writers), writer)
	m.writers[line] = []string{writer}
	return line
}

// editScript inserts, replaces or deletes a line.
func (m *model) editScript(writer string) string {
	name, n := modelFiles[m.random.IntN(len(modelFiles))], 1+m.random.IntN(9)
	switch m.random.IntN(6) {
	case 0:
		return fmt.Sprintf(`sed -i.old %dd %s; rm %[2]s.old`, n, name)
	case 1:
		return fmt.Sprintf(`put %s %d %s`, name, n, m.newLine(writer))
	}
	return fmt.Sprintf(`put %s %d "%s\n$(sed -n %[2]dp %[1]s)"`, name, n, m.newLine(writer))
}

const commitAll = `git commit -qam "work $(cat f g d/h | cksum)" || :; `

func (m *model) act(writer string) {
	if m.isStopped {
		m.resolve(writer)
		return
	}
	branch := []string{"main", "one", "two"}[m.random.IntN(3)]
	switch m.random.IntN(14) {
	case 0:
		m.do(commitAll)
	case 1, 2:
		m.do(fmt.Sprintf(`git checkout -q %s || git checkout -qb %[1]s || :`, branch))
	case 3:
		m.throwAway(writer, `git stash -q`)
	case 4:
		m.integrate(`git stash pop -q`)
	case 5:
		m.do(`mate '` + m.editScript(byGit) + `; echo >>news'`)
		m.integrate(commitAll + `git pull -q origin main` + []string{"", " --rebase"}[m.random.IntN(2)])
	case 6:
		m.integrate(commitAll + `git merge -q ` + branch)
	case 7:
		m.integrate(commitAll + `git rebase -q ` + branch)
	case 8:
		m.throwAway(writer, []string{`git reset -q --hard`, `git checkout -q -- f`, `git reset -q --soft HEAD~1 && git commit -qm again || :`}[m.random.IntN(3)])
	default:
		m.do(m.editScript(writer))
	}
}

// throwAway runs a command that may bring back lines, for which its writer may then be blamed.
func (m *model) throwAway(writer, script string) {
	before := m.present()
	m.do(script)
	m.noteReturned(writer, before)
}

func (m *model) noteReturned(writer string, before []string) {
	before = slices.Clone(before)
	for _, line := range m.present() {
		if i := slices.Index(before, line); i >= 0 {
			before[i] = "" // A second copy of it has returned.
		} else {
			m.writers[line] = append(m.writers[line], writer)
		}
	}
}

func (m *model) integrate(script string) {
	m.do(script + ` || :`)
	m.isStopped = m.sh(`git ls-files --unmerged`) != ""
}

// resolve keeps both sides of each conflict and adds a line, or else gives up.
func (m *model) resolve(writer string) {
	if m.random.IntN(5) == 0 {
		m.throwAway(writer, `git rebase --abort || git merge --abort || git reset -q --hard`)
		m.isStopped = false
		return
	}
	for name := range strings.FieldsSeq(m.sh(`git diff --name-only --diff-filter=U`)) {
		m.do(fmt.Sprintf(`grep -v '^[<=>]' %s | awk '!seen[$0]++' >new; echo %s >>new; cat new >%[1]s; rm new; git add %[1]s`, name, m.newLine(writer)))
	}
	m.integrate(`if [ -d .git/rebase-merge ]; then git rebase --continue; else git commit -qm "resolved $(cat f g d/h | cksum)"; fi`)
}

// blamed returns the writer that blame gives each line.
func (m *model) blamed() map[string]string {
	m.reopen()
	blamed := map[string]string{}
	for _, name := range modelFiles {
		for _, l := range assert.Must(m.Store().Blame(ctx, "", name))(m.t) {
			if line := strings.TrimSpace(l.Text); !isMarker(line) {
				blamed[line] = writerOf(l)
			}
		}
	}
	return blamed
}

func (m *model) checkBlame() {
	m.script = append(m.script, "blame")
	for line, writer := range m.blamed() {
		m.tally.lines++
		if writer == unsure {
			m.unsure++
			m.writers[line] = append(m.writers[line], unsure)
		} else if !slices.Contains(m.writers[line], writer) && (writer != byGit || !slices.Contains(m.writers[line], unsure)) {
			m.t.Fatalf("%s is blamed on %s, not on %v", line, writer, m.writers[line])
		}
	}
}

// checkUndo undoes a run that has a line in the files. Its lines must go, and no others.
func (m *model) checkUndo() {
	m.checkBlame()
	before := m.present()
	var runs []string
	for _, line := range before {
		if writers := m.writers[line]; len(writers) == 1 && strings.HasPrefix(writers[0], "run") {
			runs = append(runs, writers[0])
		}
	}
	if len(runs) == 0 {
		return
	}
	run := runs[m.random.IntN(len(runs))]
	m.script = append(m.script, "undo "+run)
	o := repo.RevertOptions{Run: run, DryRun: true}
	_, err := m.Revert(ctx, o)
	if err == nil {
		o.DryRun = false
		_, err = m.Revert(ctx, o)
	}
	if errors.Is(err, repo.ErrDirty) || o.DryRun && fault.Is[*repo.ConflictError](err) {
		m.conflicts++
		return
	}
	assert.NoError(m.t, err)
	m.undos++

	after := m.present()
	for _, line := range before {
		isOwn := slices.Contains(m.writers[line], run)
		switch stays := slices.Contains(after, line); {
		case stays && isOwn && len(m.writers[line]) == 1:
			m.t.Fatalf("undoing %s left %s", run, line)
		case !stays && !isOwn:
			m.t.Fatalf("undoing %s removed %s", run, line)
		}
	}
	m.noteReturned(byPerson, before)
	m.isStopped = m.sh(`git ls-files --unmerged`) != ""
}
