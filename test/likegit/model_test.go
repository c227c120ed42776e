package likegit

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
)

// model types random commands. Every line that it writes is new, so no two diffs of a change can differ.
type model struct {
	*pair
	*rand.Rand
	labels  []string
	stashes int
	serial  int
	tally   map[string]int
}

func TestRandomCommandsGiveGitsFilesConflictsAndHistory(t *testing.T) {
	seeds := 12
	if os.Getenv("SNAP_STRESS") != "" {
		seeds = 300
	}
	var mutex sync.Mutex
	tally := map[string]int{}
	t.Run("seeds", func(t *testing.T) {
		for seed := range seeds {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				m := &model{pair: newPair(t), Rand: rand.New(rand.NewPCG(uint64(seed), 19)), labels: []string{"main"}, tally: map[string]int{}}
				m.play()
				mutex.Lock()
				defer mutex.Unlock()
				for name, n := range m.tally {
					tally[name] += n
				}
			})
		}
	})
	t.Log(tally)
	for _, verb := range []string{"merge", "rebase", "cherry-pick", "stash", "revert"} {
		if len(tally) > 20 && tally[verb+" conflicted"] == 0 { // With fewer, only one seed was asked for.
			t.Errorf("no %s had a conflict", verb)
		}
	}
}

func (m *model) play() {
	m.write(".gitattributes", "list merge=union\nlock merge=binary\n")
	m.write("src/keep", "keep\n")
	for _, name := range []string{"a.go", "b.txt", "src/c.go", "list", "lock"} {
		m.write(name, m.lines(6))
	}
	m.commit()
	steps := []func(){
		m.work, m.work, m.work, m.work, m.branch, m.change, m.change, m.merge, m.merge, m.pick, m.rebase, m.rebase,
		m.stash, m.unstash, m.amend, m.revert, m.rename, m.apply,
	}
	for range 40 {
		steps[m.IntN(len(steps))]()
		m.requireSameFiles()
		m.requireSameHistory()
	}
	m.read()
}

func (m *model) name(prefix string) string {
	m.serial++
	return fmt.Sprint(prefix, m.serial)
}

func (m *model) lines(n int) (text string) {
	for range n {
		text += m.name("line ") + "\n"
	}
	return text
}

func (m *model) oneOf(items ...string) string { return items[m.IntN(len(items))] }

func (m *model) edit() {
	files := m.filesIn(m.gitDir)
	delete(files, ".gitattributes")
	delete(files, "src/keep")
	name := m.oneOf(slices.Sorted(maps.Keys(files))...)
	lines := slices.Collect(strings.Lines(files[name]))
	at := m.IntN(len(lines))
	switch n := m.IntN(12); {
	case n == 0:
		m.write(m.name("src/new")+".txt", m.lines(4))
	case n == 1 && strings.HasPrefix(name, "src/new"):
		m.write(name, "")
	case n < 5:
		m.write(name, strings.Join(slices.Insert(lines, at, m.lines(1)), ""))
	default:
		m.write(name, strings.Join(slices.Replace(lines, at, at+1, m.lines(1)), ""))
	}
}

func (m *model) commit(flags ...string) {
	m.mustGit("add", "-A")
	m.agree(append([]string{"commit", "--allow-empty", "-m", m.name("commit ")}, flags...)...)
}

func (m *model) work() {
	for range 1 + m.IntN(2) {
		m.edit()
		m.commit()
	}
}

func (m *model) amend() {
	m.edit()
	m.commit("--amend")
}

func (m *model) branch() {
	m.labels = append(m.labels, m.name("label"))
	m.agree("switch", "-c", m.labels[len(m.labels)-1])
	m.work()
}

func (m *model) change() {
	m.agree("switch", m.oneOf(m.labels...))
	m.work()
}

func (m *model) rename() {
	i := m.IntN(len(m.labels))
	name := m.name("label")
	m.agree("branch", "-m", m.labels[i], name)
	m.labels[i] = name
	m.printAlike("branch")
}

func (m *model) merge() {
	label, flag := m.oneOf(m.labels...), m.oneOf("--ff", "--no-ff", "--ff-only", "--squash")
	if flag != "--squash" {
		m.follow("merge", "merge", flag, "-m", m.name("merge "), label)
		return
	}
	if m.follow("squash", "merge", flag, label) {
		m.commit()
	}
}

// hasMerge reports whether git log would list a merge for these arguments, or cannot list at all.
func (m *model) hasMerge(args ...string) bool {
	o := m.git(append([]string{"log", "--format=%P"}, args...)...)
	return o.code != 0 || o.out == "" || strings.Contains(o.out, " ")
}

func (m *model) pick() {
	label := m.oneOf(m.labels...)
	switch {
	case m.IntN(2) == 0 && !m.hasMerge("HEAD.."+label):
		m.follow("cherry-pick", "cherry-pick", "HEAD.."+label)
	case !m.hasMerge("-1", label):
		m.follow("cherry-pick", "cherry-pick", label)
	}
}

func (m *model) rebase() {
	label := m.oneOf(m.labels...)
	if m.IntN(3) > 0 || m.hasMerge("HEAD~2..") {
		m.follow("rebase", "rebase", label)
	} else {
		m.follow("rebase", "rebase", "--onto", label, "HEAD~2")
	}
}

func (m *model) revert() {
	if rev := fmt.Sprint("HEAD~", m.IntN(4)); !m.hasMerge("-1", rev) && m.git("rev-parse", rev+"^").code == 0 {
		m.follow("revert", "revert", "--no-edit", rev)
	}
}

func (m *model) stash() {
	m.edit()
	m.mustGit("add", "-A")
	m.agree("stash", "push", "-m", m.name("stash "))
	m.stashes++
	m.printAlike("stash", "list")
}

func (m *model) unstash() {
	if m.stashes == 0 {
		return
	}
	verb, name := m.oneOf("pop", "pop", "apply", "drop"), fmt.Sprintf("stash@{%d}", m.IntN(m.stashes))
	isDone := m.follow("stash", "stash", verb, name)
	if m.stashes = strings.Count(m.mustSnap("stash", "list"), "\n"); strings.Count(m.mustGit("stash", "list"), "\n") > m.stashes && verb == "pop" && isDone {
		m.mustGit("stash", "drop", name) // After conflicts, git leaves that to the person.
	}
	m.printAlike("stash", "list")
	m.commit()
}

func (m *model) apply() {
	label := m.oneOf(m.labels...)
	patch := m.git("diff", label+"~1", label).out
	if patch == "" {
		return
	}
	flag := m.oneOf("-R", "-p1")
	m.typed = append(m.typed, "apply "+flag+"\n"+patch)
	git := m.gitWith(patch, "apply", flag)
	snap := m.snapWith(patch, "apply", flag)
	if (git.code == 0) != (snap.code == 0) {
		m.failf("git: %+v\nsnap: %+v", git, snap)
	}
	m.commit()
}

// follow types a command, and sees it through its conflicts. It reports whether it was finished rather than given up.
func (m *model) follow(verb string, args ...string) bool {
	m.tally[verb]++
	git, snap := m.both(args...)
	for {
		// git stops at a pick that turns out empty, where snap leaves it out.
		for verb == "cherry-pick" && strings.Contains(git.errors, "is now empty") {
			git = m.git("cherry-pick", "--skip")
			if git.code == 0 && strings.Contains(snap.errors, "here already") {
				return true
			}
		}
		conflicts := m.conflicts()
		if len(conflicts) == 0 {
			if (git.code == 0) != (snap.code == 0) {
				m.failf("git: %+v\nsnap: %+v", git, snap)
			}
			return true
		}
		if snap.code != 4 {
			m.failf("snap: %+v", snap)
		}
		m.tally[verb+" conflicted"]++
		m.requireSameFiles(slices.DeleteFunc(slices.Clone(conflicts), func(path string) bool { return path == "lock" })...)

		switch n := m.IntN(6); {
		case n == 0:
			m.abort(verb)
			return false
		case n == 1 && (verb == "rebase" || verb == "cherry-pick"):
			m.tally[verb+" skipped"]++
			git, snap = m.both(verb, "--skip")
			continue
		}
		m.settle(verb, conflicts)
		switch verb {
		case "squash":
			return true
		case "stash":
			m.mustSnap("stash", "--continue")
			return true
		case "merge", "revert":
			m.commit()
			return true
		}
		git, snap = m.both(verb, "--continue")
	}
}

func (m *model) abort(verb string) {
	m.tally[verb+" aborted"]++
	m.typed = append(m.typed, "abort")
	switch verb {
	case "squash", "stash": // git has no --abort for these.
		m.mustGit("reset", "--hard")
		m.mustSnap(strings.Replace(verb, "squash", "merge", 1), "--abort")
	default:
		m.agree(verb, "--abort")
	}
}

func (m *model) settle(verb string, conflicts []string) {
	for _, path := range conflicts {
		side := m.oneOf("--ours", "--theirs", "")
		if side == "" || m.git("checkout", side, path).code != 0 { // git cannot take a side that deleted the file.
			m.write(path, m.lines(5))
			continue
		}
		m.tally[verb+" "+side]++
		m.typed = append(m.typed, "checkout "+side+" "+path)
		m.mustSnap("checkout", side, path)
	}
	m.mustGit("add", "-A")
}

// read compares what each says of the history that was made.
func (m *model) read() {
	for _, filter := range [][]string{
		{"--author=Ann"}, {"--author=b", "-i"}, {"--grep=^merge"}, {"--grep=1\\|2"}, {"-E", "--grep=(1|2)$"}, {"--merges"}, {"--no-merges"}, {"--first-parent"},
		{"--since=2026-01-02 00:30"}, {"--until=2026-01-02 00:30"}, {"-S", "line 1"}, {"-Sline 4", "--", "*.go"}, {"--", "a.go"}, {"--", "*.txt"},
		{"--", ":!src"}, {"--first-parent", "--", "list"}, {"--follow", "b.txt"}, {"^" + m.labels[0], "--all"},
	} {
		args := append([]string{"log", "--format=%s|%an|%ae|%aD|%as|%ai"}, filter...)
		gitArgs := slices.Clone(args)
		if i := slices.Index(gitArgs, "--all"); i >= 0 { // git's would take in its stashes.
			gitArgs[i] = "--branches"
		}
		sorted := func(log string) []string {
			return slices.Sorted(strings.Lines(revertSubject.ReplaceAllString(log, "Revert")))
		}
		git, snap := sorted(m.mustGit(gitArgs...)), sorted(m.mustSnap(args...))
		if !slices.Equal(git, snap) {
			m.failf("%q\ngit: %q\nsnap: %q", filter, git, snap)
		}
	}
	other := m.oneOf(m.labels...)
	m.printAlike("diff", "--numstat", other, "HEAD")
	m.printAlike("diff", "--name-only", "--exit-code", other, "HEAD", "--", "*.go", ":!src")
	m.printAlike("grep", "-n", "1", other)
	m.printAlike("grep", "-c", "-v", "-w", "-e", "12", "-e", "13")
	m.printAlike("grep", "-C", "1", "-E", "[27]$", "--", "*.go")
	m.printAlike("merge-base", "--is-ancestor", other, "HEAD")
}
