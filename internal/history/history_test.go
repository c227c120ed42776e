package history

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/reflog"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/test/assert"
)

// fixture is a store whose objects are in memory. Commits are known by their messages.
type fixture struct {
	*testing.T
	src   Source
	store *objects.Memory
	now   time.Time
	ids   map[string]objects.ID
	names map[objects.ID]string
	span  *objects.Span // for the next commit
}

func newFixture(t *testing.T) *fixture {
	dir := t.TempDir()
	warn := func(text string) { t.Error(text) }
	f := &fixture{T: t, store: objects.NewMemory(), now: time.Unix(1_700_000_000, 0), ids: map[string]objects.ID{}, names: map[objects.ID]string{}}
	f.src = Source{
		Dir:     filepath.Join(dir, "cache"),
		Objects: f.store,
		Refs:    refs.NewFolder(disk.Disk{}, dir, warn),
		Spans:   reflog.New(disk.Disk{}, filepath.Join(dir, "spans"), filepath.Join(dir, "spans.lock"), warn),
		DecodeSpan: func(record []byte) (objects.Span, objects.ID, error) {
			span, err := objects.DecodeSpan(record)
			return span, objects.ID{}, err
		},
	}
	return f
}

// commit makes a commit that holds exactly files, each written as PATH=CONTENT.
func (f *fixture) commit(name, files string, parents ...string) {
	editor := objects.NewEditor(f.store, objects.EmptyTree())
	for file := range strings.FieldsSeq(files) {
		path, content, _ := strings.Cut(file, "=")
		assert.NoError(f, editor.Set(path, objects.FileEntry(assert.Must(objects.WriteBytes(f.store, []byte(content)))(f), 0o644)))
	}
	f.now = f.now.Add(time.Second)
	who := objects.Signature{Name: "Test", When: f.now}
	c := objects.Commit{Author: who, Committer: who, Message: name, Span: f.span}
	f.span = nil
	c.Snapshot = assert.Must(objects.WriteSnapshot(f.store, objects.Snapshot{Files: assert.Must(editor.Tree())(f), Keys: objects.EmptyTree()}))(f)
	for _, parent := range parents {
		c.Parents = append(c.Parents, f.ids[parent])
	}
	id := assert.Must(objects.WriteCommit(f.store, c))(f)
	f.ids[name] = id
	f.names[id] = name
}

func (f *fixture) move(label, commit, actor string) {
	ref := refs.Ref{Space: refs.Labels, Name: label}
	head := assert.Must(f.src.Refs.Head(f.Context(), ref))(f)
	f.now = f.now.Add(time.Second)
	assert.NoError(f, f.src.Refs.Append(f.Context(), refs.Entry{
		Ref: ref, Seq: head.Seq + 1, At: f.now, Op: refs.Force, Actor: actor,
		From: head.To, To: refs.Target{Kind: objects.KindCommit, ID: f.ids[commit]},
	}))
}

func (f *fixture) logSpan(s objects.Span) {
	assert.NoError(f, f.src.Spans.Append(f.Context(), func([]byte) ([]byte, error) { return objects.EncodeSpan(s), nil }))
}

// read opens the index with those commits as its extra heads.
func (f *fixture) read(use func(*Index) error, heads ...string) {
	f.Helper()
	src := f.src
	for _, head := range heads {
		src.Heads = append(src.Heads, f.ids[head])
	}
	assert.NoError(f, Read(f.Context(), src, use))
}

func (f *fixture) writes(head, path string, limit int) (writes []Write) {
	f.Helper()
	f.read(func(x *Index) (err error) {
		writes, err = x.Writers(f.ids[head], path, limit)
		return err
	}, head)
	return writes
}

func (f *fixture) explain(head, path string, limit int) string {
	f.Helper()
	var lines []string
	for _, w := range f.writes(head, path, limit) {
		line := f.names[w.Commit] + ":"
		for _, c := range w.Changes {
			line += " " + c.Status + " " + c.Path
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func (f *fixture) tryQuery(text string) (rows string, err error) {
	statement, err := Statement(text)
	if err != nil {
		return "", err
	}
	err = Read(f.Context(), f.src, func(x *Index) error {
		return x.Query(statement, nil, time.Minute, func([]string) bool { return true }, func(row []any) bool {
			rows += fmt.Sprint(row)
			return true
		})
	})
	return rows, err
}

func (f *fixture) query(text string) string {
	f.Helper()
	return assert.Must(f.tryQuery(text))(f)
}

func TestWritersFollowARename(t *testing.T) {
	f := newFixture(t)
	f.commit("A", "d/f=1 d.go=x")
	f.commit("B", "d/f=2 d.go=x", "A")
	f.commit("C", "g=2 d.go=x", "B")
	f.commit("D", "g=2 d.go=y", "C")

	assert.Equal(t, "g", f.explain("D", "g", 0), "C: renamed g; B: modified d/f; A: added d/f")
	assert.Equal(t, "the folder", f.explain("D", "d", 0), "C: renamed g; B: modified d/f; A: added d/f")
	assert.Equal(t, "with a limit", f.explain("D", "", 2), "D: modified d.go; C: renamed g")
	assert.Equal(t, "from an older head", f.explain("A", "d/f", 0), "A: added d/f")
	assert.Equal(t, "a path that never was", f.explain("D", "h", 0), "")
}

func TestAMergeWritesOnlyWhatDiffersFromEveryParent(t *testing.T) {
	f := newFixture(t)
	f.commit("A", "a=1 b=1")
	f.commit("ours", "a=1 b=2", "A")
	f.commit("theirs", "a=3 b=3", "A")
	f.commit("merge", "a=3 b=4", "ours", "theirs")

	assert.Equal(t, "a", f.explain("merge", "a", 0), "theirs: modified a; A: added a")
	assert.Equal(t, "b", f.explain("merge", "b", 0), "merge: modified b; theirs: modified b; ours: modified b; A: added b")
	assert.Equal(t, "b on one side", f.explain("ours", "b", 0), "ours: modified b; A: added b")
}

// Every commit writes f, so its writers are the whole history of a head, which a plain walk can check.
func TestAncestryAgreesWithAWalk(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	f := newFixture(t)
	var names []string
	ancestors := map[string][]string{}
	for i := range 40 {
		name := fmt.Sprint(i)
		all := []string{name}
		var parents []string
		for _, p := range random.Perm(i)[:min(i, 1+random.IntN(2))] {
			parents = append(parents, names[p])
			all = append(all, ancestors[names[p]]...)
		}
		f.now = f.now.Add(time.Duration(random.IntN(20)-10) * time.Second) // Some clocks are behind.
		f.commit(name, "f="+name, parents...)
		ancestors[name] = slices.Compact(slices.Sorted(slices.Values(all)))
		names = append(names, name)
	}
	for _, i := range random.Perm(len(names)) {
		var got []string
		for _, w := range f.writes(names[i], "f", 0) {
			got = append(got, f.names[w.Commit])
		}
		slices.Sort(got)
		assert.Equal(t, "the history of "+names[i], fmt.Sprint(got), fmt.Sprint(ancestors[names[i]]))
	}
}

func TestACommitIsCreditedToTheFirstMoveThatBroughtIt(t *testing.T) {
	f := newFixture(t)
	f.commit("A", "f=1")
	f.commit("B", "f=2", "A")
	f.commit("C", "f=3", "B")
	f.move("side", "B", "ann")
	f.move("main", "C", "bob")

	var actors []string
	for _, w := range f.writes("C", "f", 0) {
		actors = append(actors, w.Actor)
	}
	assert.Equal(t, "actors", fmt.Sprint(actors), "[bob ann ann]")
}

func TestRunsSumUpTheirSpans(t *testing.T) {
	f := newFixture(t)
	span := func(id, run string, status objects.SpanStatus) objects.Span {
		f.now = f.now.Add(time.Minute)
		return objects.Span{ID: id, Run: run, Name: "sh", Args: []string{`a"b`}, Status: status, Start: f.now, End: f.now.Add(time.Second)}
	}
	f.span = new(span("1", "build", objects.SpanFailed))
	f.commit("A", "a=1 b=2")
	f.move("main", "A", "")
	f.logSpan(span("2", "build", objects.SpanRunning))
	assert.Equal(t, "while one runs", f.query("SELECT name, status, span_count, file_count FROM runs"), "[build running 2 2]")

	f.logSpan(span("2", "build", objects.SpanInterrupted))
	f.logSpan(span("3", "later", objects.SpanFailed))
	assert.Equal(t, "spans", f.query("SELECT id, status, args ->> 0 FROM spans ORDER BY id"), `[1 failed a"b][2 interrupted a"b][3 failed a"b]`)
	f.read(func(x *Index) error {
		assert.Equal(t, "the newest run", assert.Must(x.Runs(1))(t)[0].Name, "later")
		assert.Equal(t, "commits", fmt.Sprint(assert.Must(x.RunCommits("build", f.ids["A"]))(t)), fmt.Sprint([]objects.ID{f.ids["A"]}))
		paths, keys, err := x.Touched("build")
		assert.Equal(t, "touched", fmt.Sprint(paths, keys), "[a b] []")
		return err
	}, "A")
}

func TestTheIndexIsRebuiltWhenItCannotBeTrusted(t *testing.T) {
	const list = "SELECT message FROM commits ORDER BY 1"
	for name, spoil := range map[string]func(*fixture){
		"discarded": func(f *fixture) { assert.NoError(f, Discard(f.Context(), f.src.Dir)) },
		"damaged": func(f *fixture) {
			assert.NoError(f, os.WriteFile(f.src.file(), []byte(strings.Repeat("junk", 2000)), 0o666))
		},
		"new grafts": func(f *fixture) { f.src.Grafts = "other" },
		"unwritable": func(f *fixture) { f.src.Dir = filepath.Join(f.src.file(), "beneath a file") },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.commit("A", "f=1")
			f.commit("B", "f=2", "A")
			f.commit("unlogged", "f=3", "A")
			f.move("main", "A", "")
			f.explain("unlogged", "f", 0)
			f.move("main", "B", "")
			assert.Equal(t, "caught up", f.query(list), "[A][B][unlogged]")

			spoil(f)
			assert.Equal(t, "rebuilt from the logs", f.query(list), "[A][B]")
		})
	}
}

func TestAQueryMayOnlyRead(t *testing.T) {
	f := newFixture(t)
	assert.Equal(t, "comments and semicolons", f.query("-- ;\n; select ';' /* ; */ ;"), "[;]")
	for text, want := range map[string]string{
		" ; ":                  "is empty",
		"SELECT 1; SELECT 2":   "one statement",
		"SELECT '\x00'":        "NUL",
		"DELETE FROM _commits": "may only read",
		"WITH c AS (SELECT 1) DELETE FROM _commits": "may only read",
		"SELECT * FROM [100%s]":                     "the query failed: no such table: 100%s",
	} {
		_, err := f.tryQuery(text)
		if !errors.Is(err, fault.ErrInvalid) || !strings.Contains(err.Error(), want) || fault.NextStep(err).Action != nextstep.SeeTables {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
