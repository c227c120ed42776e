package upkeep_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/upkeep"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/reflog"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
	"github.com/snap/snap/test/testenv"
)

type files = ledgertest.Files

const retention = 24 * time.Hour

func keeper(s *ledgertest.Store) upkeep.Keeper {
	return upkeep.Keeper{Ledger: s.Ledger, Retention: retention}
}

func collect(t *testing.T, s *ledgertest.Store, o upkeep.GCOptions) upkeep.Collected {
	t.Helper()
	o.All = true
	return assert.Must(keeper(s).GC(t.Context(), o))(t)
}

func problems(t *testing.T, s *ledgertest.Store) []upkeep.Problem {
	t.Helper()
	return assert.Must(keeper(s.Reopen()).Check(t.Context(), upkeep.CheckOptions{Full: true}))(t).Problems
}

func holds(t *testing.T, s *ledgertest.Store, commit objects.Revision) bool {
	return assert.Must(s.Reopen().Objects(t.Context()).Has(objects.KindSnapshot, commit.CA))(t)
}

func pathsOf(s *ledgertest.Store, class layout.Class) []string {
	var paths []string
	for _, f := range s.Folder.Files() {
		if f.Class == class {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

// storeAlone puts content in a pack of its own, and returns that pack's path.
func storeAlone(t *testing.T, s *ledgertest.Store, content string) string {
	before := pathsOf(s, layout.Pack)
	b := s.Batch()
	defer b.Close()
	assert.Must(objects.WriteBytes(b, []byte(content)))(t)
	assert.NoError(t, b.Sync())
	return slices.DeleteFunc(pathsOf(s, layout.Pack), func(path string) bool { return slices.Contains(before, path) })[0]
}

func TestGCKeepsWhatTheLogsNameUntilTheyExpire(t *testing.T) {
	s := ledgertest.New(t)
	ancestor := s.Commit("main", files{"a": "ancestor"})
	former := s.Commit("main", files{"a": "former"})
	s.Set(refs.Label("main"), s.Write(files{"a": "head"}, ancestor))
	result := s.Write(files{"a": "result"})
	s.Set(refs.Results, result)
	tagged := s.Write(files{"a": "tagged"})
	s.Set(refs.Tag("v1"), tagged)
	ofSpan := s.Write(files{"a": "of a span"})
	assert.NoError(t, s.Spans.Add(t.Context(), assert.Must(s.Spans.Complete(objects.Span{Name: "sh"}))(t), ofSpan.Commit))
	stray := s.Write(files{"a": "stray"})
	held := func() string {
		var contents []string
		for _, c := range []objects.Revision{s.Head("main"), ancestor, tagged, former, result, ofSpan, stray} {
			if holds(t, s, c) {
				contents = append(contents, s.Files(c)["a"])
			}
		}
		return strings.Join(contents, ", ")
	}

	collect(t, s, upkeep.GCOptions{})
	assert.Equal(t, "at first", held(), "head, ancestor, tagged, former, result, of a span")
	s.PassTime(2 * retention)
	planned := collect(t, s, upkeep.GCOptions{DryRun: true})
	assert.Equal(t, "after a dry run", held(), "head, ancestor, tagged, former, result, of a span")
	done := collect(t, s, upkeep.GCOptions{})
	assert.Equal(t, "once expired", held(), "head, ancestor, tagged")
	assert.Equal(t, "the objects that the dry run counted", planned.Objects, done.Objects)
	assert.Equal(t, "problems", len(problems(t, s)), 0)
}

func TestGCKeepsAllThatAWorkspaceNames(t *testing.T) {
	s := ledgertest.New(t)
	var named []objects.Revision
	next := func() objects.Revision {
		named = append(named, s.Write(files{"a": fmt.Sprint(len(named))}))
		return named[len(named)-1]
	}
	state := dirstate.State{
		Position: dirstate.Position{
			Base:  next(),
			Merge: &dirstate.PendingMerge{Theirs: next(), BeforeBase: next(), Staged: next().CA, Before: next().CA, Versions: next().CA},
		},
		Intent:   &dirstate.Intent{From: next().CA, To: next().CA, Next: dirstate.At("", next())},
		Spans:    dirstate.OpenSpans{{Earlier: next(), Committed: next()}},
		Previous: new(dirstate.At("", next())),
	}
	assert.NoError(t, dirstate.LogOf(s.Folder.Workspace("w"), nil).Write(t.Context(), state))
	s.PassTime(2 * retention)
	collect(t, s, upkeep.GCOptions{})
	for i, commit := range named {
		assert.Equal(t, "the files", s.Reopen().Files(commit).String(), fmt.Sprint("a=", i))
	}
}

func TestGCFailedAtEachStepLosesNothing(t *testing.T) {
	for step := 1; ; step++ {
		s := ledgertest.New(t)
		s.Commit("main", files{"old": "1"})
		head := s.Write(files{"a": "1", "dir/b": "2"})
		s.Set(refs.Label("main"), head)
		s.PassTime(2 * retention)
		reached := s.FailFrom(step)
		_, err := keeper(s).GC(t.Context(), upkeep.GCOptions{All: true})
		if !reached() {
			assert.NoError(t, err)
			assert.Equal(t, "gc had steps to fail", step > 5, true)
			return
		}
		assert.Equal(t, fmt.Sprintf("step %d: problems", step), fmt.Sprint(problems(t, s)), "[]")
		after := s.Reopen()
		collect(t, after, upkeep.GCOptions{})
		assert.Equal(t, fmt.Sprintf("step %d: the files", step), after.Files(after.Head("main")).String(), "a=1 dir/b=2")
	}
}

func TestALossIsTracedToItsPathAndCanBeRefilled(t *testing.T) {
	s := ledgertest.New(t)
	pack := storeAlone(t, s, "precious")
	s.Commit("main", files{"a": "1"})
	user := s.Commit("main", files{"dir/f": "precious"})
	s.Commit("main", files{"dir/f": ledgertest.Deleted})
	assert.NoError(t, os.Remove(pack))

	found := problems(t, s)
	if len(found) != 1 {
		t.Fatalf("got the problems %v, want one", found)
	}
	assert.Equal(t, "where it is used", fmt.Sprint(found[0].Commits, found[0].Paths), fmt.Sprint([]objects.Revision{user}, []string{"dir/f"}))

	s = s.Reopen()
	o := upkeep.CheckOptions{Repair: true, Refill: func() { storeAlone(t, s, "precious") }}
	checked := assert.Must(keeper(s).Check(t.Context(), o))(t)
	assert.Equal(t, "problems and repairs", fmt.Sprint(checked.Problems, checked.Repairs), "[] [took 1 lost object from the working files]")
}

func TestGCStopsAtLostHistoryUnlessForced(t *testing.T) {
	s := ledgertest.New(t)
	s.Commit("main", files{"a": "1"})
	first := pathsOf(s, layout.Pack)[0]
	head := s.Commit("main", files{"a": "2"})
	stray := s.Write(files{"a": "stray"}, head)
	assert.NoError(t, os.Remove(first))

	s = s.Reopen()
	assert.Refused(t, assert.ErrOf(keeper(s).GC(t.Context(), upkeep.GCOptions{All: true})), fault.ErrDamaged)
	assert.Equal(t, "the stray is held", holds(t, s, stray), true)
	collect(t, s, upkeep.GCOptions{Force: true})
	assert.Equal(t, "the stray is held once forced", holds(t, s, stray), false)
	assert.Equal(t, "the head's files", s.Files(head).String(), "a=2")
}

func TestARepairOfALogFindsTheCommitsThatItNamed(t *testing.T) {
	s := ledgertest.New(t)
	hidden := s.Commit("main", files{"a": "only the first records name this"})
	other := s.Write(files{"b": "0"})
	s.Set(refs.Label("main"), other)
	s.Commit("main", files{"b": "1"})
	head := s.Commit("main", files{"b": "2"})
	assert.NoError(t, refs.NewFolder(disk.Disk{}, s.Folder.Refs(), nil).EachLog(func(log *reflog.Log, _ func([]byte) error) error {
		data := assert.Must(os.ReadFile(log.Path()))(t)
		return os.WriteFile(log.Path(), bytes.ReplaceAll(data, hidden.Commit[:], other.CA[:]), 0o600)
	}))

	s = s.Reopen()
	assert.Equal(t, "there are problems", len(problems(t, s)) > 0, true)
	assert.Refused(t, assert.ErrOf(keeper(s).GC(t.Context(), upkeep.GCOptions{})), fault.ErrDamaged)
	assert.Must(keeper(s).Check(t.Context(), upkeep.CheckOptions{Repair: true, Refill: func() {}}))(t)
	assert.Equal(t, "problems after the repair", fmt.Sprint(problems(t, s)), "[]")
	assert.Equal(t, "the head", s.Head("main"), head)
	assert.Equal(t, "the recovered commit", assert.Must(s.FindLogged(t.Context(), refs.Results, hidden))(t), hidden)
	assert.Equal(t, "the damaged log is set aside", len(pathsOf(s, layout.SetAside)) > 0, true)
}

func TestUsageTellsCurrentFromHistoryAndGarbage(t *testing.T) {
	const unit = 100 << 10
	noise := func(units int) string { return string(testenv.Noise(fmt.Sprint(units), units*unit)) }
	s := ledgertest.New(t)
	s.Commit("main", files{"data/f": noise(2)})
	s.Commit("main", files{"data/f": noise(1)})
	s.Write(files{"stray": noise(4)})
	u := assert.Must(keeper(s).Usage(t.Context()))(t)
	assert.Equal(t, "current, history, unreachable, and under data", fmt.Sprint(u.Current/unit, u.History/unit, u.Unreachable/unit, u.Paths["data"]/unit), "1 2 4 3")
}
