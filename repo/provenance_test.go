package repo_test

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// during writes files as one span of a run.
func (w *work) during(run string, exitCode int, files tree) repo.Recorded {
	w.t.Helper()
	action := assert.Must(w.Begin(ctx, repo.SpanOptions{Run: run, Name: "edit"}))(w.t)
	w.write(files)
	return assert.Must(action.End(ctx, exitCode))(w.t)
}

func (w *work) indexFile() string { return filepath.Join(w.Store().Path(), "cache", "history.db") }

func runName(c *repo.Commit) string {
	switch {
	case c == nil:
		return "uncommitted"
	case c.Span == nil:
		return "-"
	}
	return c.Span.Run
}

func (w *work) explains(path string, limit int, want string) {
	w.t.Helper()
	var got []string
	for _, write := range assert.Must(w.Store().Explain(ctx, "", path, limit))(w.t) {
		text := runName(&write.Commit)
		for _, c := range write.Changes {
			text += " " + c.Status + ":" + strings.TrimPrefix(c.OldPath+">"+c.Path, ">")
		}
		got = append(got, text)
	}
	assert.Equal(w.t, "explain "+path, strings.Join(got, "; "), want)
}

func (w *work) blames(rev, path, want string) {
	w.t.Helper()
	var got []string
	for _, l := range assert.Must(w.Store().Blame(ctx, rev, path))(w.t) {
		got = append(got, runName(l.Commit))
	}
	assert.Equal(w.t, "blame "+path, strings.Join(got, " "), want)
}

func (w *work) query(statement string, args ...any) (string, error) {
	var lines []string
	err := w.Store().Query(ctx, statement,
		func(columns []string) error { lines = append(lines, fmt.Sprint(columns)); return nil },
		func(values []any) error { lines = append(lines, fmt.Sprint(values)); return nil }, args...)
	return strings.Join(lines, ""), err
}

func TestExplainFollowsNames(t *testing.T) {
	w := newWork(t)
	w.during("one", 0, tree{"d/a": "first", "d.go": "beside"})
	w.during("two", 0, tree{"d/a": "second"})
	w.during("three", 0, tree{"d/a": gone, "e/b": "second"})
	w.commit(tree{"d/a": "unrelated"})
	w.during("four", 0, tree{"e/b": gone})
	const before = "three renamed:d/a>e/b; two modified:d/a; one added:d/a"
	w.explains("e/b", 0, "four deleted:e/b; "+before)
	w.explains("d/a", 0, "- added:d/a; "+before)
	w.explains("e", 0, "four deleted:e/b; "+before)
	w.explains("d", 0, "- added:d/a; "+before)
	w.explains("", 2, "four deleted:e/b; - added:d/a")
	assert.Refused(t, assert.ErrOf(w.Store().Explain(ctx, "", "never", 0)), repo.ErrNotFound)
	assert.Refused(t, assert.ErrOf(w.Store().Explain(ctx, "HEAD~3", "e/b", 0)), repo.ErrNotFound)
}

func TestBlameInAWorkingDirectory(t *testing.T) {
	w := newWork(t)
	w.write(tree{"a": "new\n"})
	w.blames("", "a", "uncommitted")
	w.during("one", 0, tree{"a": "first\n", "logo": "\x00", "d/empty": ""})
	w.write(tree{"a": "first\nsecond\n"})
	w.during("two", 0, tree{"a": "first\nsecond\nthird\n"})
	w.write(tree{"a": "0\nfirst\nsecond\nthird\n"})
	w.blames("HEAD", "a", "one - two")
	w.blames("", "a", "uncommitted one - two")
	assert.NoError(t, os.Rename(w.path("a"), w.path("b")))
	w.blames("", "b", "uncommitted one - two")
	w.blames("", "d/empty", "")
	assert.Refused(t, assert.ErrOf(w.Store().Blame(ctx, "", "logo")), repo.ErrInvalid)
	assert.Refused(t, assert.ErrOf(w.Store().Blame(ctx, "", "d")), repo.ErrInvalid)
	assert.Refused(t, assert.ErrOf(w.Store().Blame(ctx, "", "never")), repo.ErrNotFound)
}

func TestRuns(t *testing.T) {
	w := newWork(t)
	s := w.Store()
	made := w.during("one", 0, tree{"a": "1", "b": "2"})
	w.during("one", 3, nil)
	assert.Must(w.SetKey(ctx, "k/1", strings.NewReader("v"), repo.PublishOptions{Span: &objects.Span{Name: "set", Run: "one"}}))(t)
	action := assert.Must(w.Begin(ctx, repo.SpanOptions{Run: "two", Name: "edit"}))(t)
	timeline := func(limit int) (text string) {
		for _, r := range assert.Must(s.Runs(ctx, limit))(t) {
			text += fmt.Sprintln(r.Name, r.Status, r.SpanCount, r.FileCount)
		}
		return text
	}
	assert.Equal(t, "runs", timeline(0), "two running 1 0\none failed 3 2\n")
	w.write(tree{"a": "3"})
	assert.Must(action.End(ctx, 0))(t)
	w.reset(made.Revision)
	assert.Equal(t, "runs", timeline(1), "two ok 1 1\n")
	assert.Equal(t, "commits left in history", len(assert.Must(repo.RunCommits(ctx, s, "two", made.Revision))(t)), 0)

	r := assert.Must(s.Run(ctx, "one"))(t)
	assert.Equal(t, "touched", fmt.Sprint(r.Paths, r.Keys), "[a b] [k/1]")
	assert.Equal(t, "commits", [2]objects.ID{r.Spans[0].Commit, r.Spans[1].Commit}, [2]objects.ID{made.Commit, {}})
	assert.Refused(t, assert.ErrOf(s.Run(ctx, "three")), repo.ErrNotFound)
}

func TestIndexIsDisposable(t *testing.T) {
	w := newWork(t)
	w.during("one", 0, tree{"a": "1"})
	assert.Equal(t, "commits leave the index alone", os.IsNotExist(assert.ErrOf(os.Stat(w.indexFile()))), true)
	alter := func(statement string) error {
		db := assert.Must(sql.Open("sqlite", w.indexFile()))(t)
		return errors.Join(assert.ErrOf(db.Exec(statement)), db.Close())
	}
	for name, harm := range map[string]func(good []byte) error{
		"missing": func([]byte) error { return os.Remove(w.indexFile()) },
		"empty":   func([]byte) error { return os.Truncate(w.indexFile(), 0) },
		"cut":     func(good []byte) error { return os.Truncate(w.indexFile(), int64(len(good)/2)) },
		"text":    func([]byte) error { return os.WriteFile(w.indexFile(), bytes.Repeat([]byte("text"), 999), 0o644) },
		"pages": func(good []byte) error {
			clear(good[len(good)/2:])
			return os.WriteFile(w.indexFile(), good, 0o644)
		},
		"version": func([]byte) error { return alter("DELETE FROM _writes; PRAGMA user_version = 99") },
		"table":   func([]byte) error { return alter("DROP TABLE _writes") },
	} {
		w.explains("a", 0, "one added:a")
		good := assert.Must(os.ReadFile(w.indexFile()))(t)
		assert.NoError(t, harm(good))
		w.explains("a", 0, "one added:a")
		assert.Equal(t, "size after "+name, assert.Must(os.Stat(w.indexFile()))(t).Size(), int64(len(good)))
	}
}

func TestIndexIsShared(t *testing.T) {
	w := newWork(t)
	for round := 1; round <= 4; round++ {
		w.during("one", 0, tree{"a": fmt.Sprint(round)})
		var readers sync.WaitGroup
		for range 6 {
			readers.Go(func() {
				if writes, err := w.Store().Explain(ctx, "", "a", 0); err != nil || len(writes) != round {
					t.Errorf("got %d writers and %v, want %d", len(writes), err, round)
				}
			})
		}
		readers.Wait()
	}
}

func TestProvenanceOfAStoreThatIsNotWritable(t *testing.T) {
	if !testenv.AsUser(t) {
		return
	}
	for _, indexed := range [...]bool{false, true} {
		w := newWork(t)
		w.during("one", 0, tree{"a": "1"})
		if indexed {
			w.explains("a", 0, "one added:a")
		}
		w.during("two", 0, tree{"a": "2"})
		assert.NoError(t, filepath.Walk(w.Store().Path(), func(path string, info os.FileInfo, err error) error {
			return errors.Join(err, os.Chmod(path, info.Mode()&^0o222))
		}))
		w.explains("a", 0, "two modified:a; one added:a")
		assert.Equal(t, "query", assert.Must(w.query("SELECT count(*) n FROM runs"))(t), "[n][2]")
	}
}

func TestQuery(t *testing.T) {
	w := newWork(t)
	const odd = "it's \"\xff\"\n.txt"
	ws := assert.Must(w.Store().Workspace(ctx, "other"))(t)
	assert.NoError(t, ws.WriteFile(odd, strings.NewReader("x")))
	assert.Must(ws.Publish(ctx, repo.PublishOptions{Span: &objects.Span{Run: "'; --", Name: "n", Args: []string{odd}, Start: time.UnixMilli(1001), End: time.UnixMilli(3999)}}))(t)
	assert.NoError(t, ws.Close())
	for statement, want := range map[string]string{
		"SELECT path FROM changes WHERE path LIKE '%.txt'":                          "[path][" + odd + "]",
		"SELECT value FROM spans, json_each(args)":                                  "[value][" + odd + "]",
		"select name, started, duration_ms, file_count from runs; -- done":          "[name started duration_ms file_count]['; -- 1970-01-01 00:00:01.001 2998 1]",
		"/* ; */ SELECT ';' a, NULL a, 1.5 b, x'01' c;;":                            "[a a b c][; <nil> 1.5 [1]]",
		"SELECT * FROM parents":                                                     "[commit_id position parent_id]",
		"WITH t(n) AS (VALUES (1), (3), (2)) SELECT n FROM t ORDER BY n DESC":       "[n][3][2][1]",
		"SELECT 1 n UNION ALL SELECT 2 ORDER BY 1 DESC":                             "[n][2][1]",
		"SELECT name FROM pragma_table_info('key_changes')":                         "[name][commit_id][key][status][run]",
		"SELECT count(*) n FROM commits c JOIN spans s ON s.commit_id = c.id":       "[n][1]",
		"SELECT 'a' || char(0) || 'b' s FROM commits WHERE at > date('2000-01-01')": "[s][a\x00b]",
	} {
		got, err := w.query(statement)
		if err != nil || got != want {
			t.Errorf("%s: got %q and %v, want %q", statement, got, err, want)
		}
	}
	assert.Equal(t, "bound name", assert.Must(w.query("SELECT status FROM changes WHERE path = ?", odd))(t), "[status][added]")

	before, outside := assert.Must(os.ReadFile(w.indexFile()))(t), filepath.Join(t.TempDir(), "made.db")
	for _, statement := range []string{
		"", "SELEC 1", "SELECT nothing FROM commits", "SELECT (1", "SELECT 1\x00", "DELETE FROM _commits", "DROP VIEW commits",
		"CREATE TEMP TABLE t(x)", "ATTACH '" + outside + "' AS o", "VACUUM INTO '" + outside + "'", "PRAGMA user_version = 7",
		"SELECT 1; SELECT 2", "SELECT 1; VACUUM INTO '" + outside + "'", "SELECT * FROM pragma_optimize",
		"WITH t AS (SELECT 1) DELETE FROM _commits RETURNING id", "SELECT load_extension('" + outside + "')",
	} {
		if got, err := w.query(statement); !errors.Is(err, repo.ErrInvalid) || got != "" {
			t.Errorf("%q: got %q and %v", statement, got, err)
		}
	}
	assert.Equal(t, "files made", len(assert.Must(os.ReadDir(filepath.Dir(outside)))(t)), 0)
	assert.Equal(t, "index unchanged", bytes.Equal(assert.Must(os.ReadFile(w.indexFile()))(t), before), true)
}

func TestEndlessQueryStops(t *testing.T) {
	s := newWork(t).Store()
	const endless = "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t) SELECT n FROM t"
	header, enough := func([]string) error { return nil }, errors.New("enough")
	assert.Equal(t, "error", s.Query(ctx, endless, header, func([]any) error { return enough }), enough)

	// The search for a second row is under way by the time it is cancelled.
	brief, cancel := context.WithCancel(ctx)
	defer cancel()
	err := s.Query(brief, endless+" WHERE n = 1", header, func([]any) error { time.AfterFunc(20*time.Millisecond, cancel); return nil })
	assert.Equal(t, "error", err, context.Canceled)
}
