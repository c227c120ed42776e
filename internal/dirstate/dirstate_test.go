package dirstate_test

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
	"github.com/snap/snap/test/testenv"
)

type files = ledgertest.Files

func newLog(t *testing.T) dirstate.Log {
	return dirstate.LogOf(layout.Store{Path: t.TempDir()}.Workspace("w"), nil)
}

func read(t *testing.T, log dirstate.Log) dirstate.State {
	t.Helper()
	state, found, err := log.Read()
	assert.NoError(t, err)
	assert.Equal(t, "there is a state", found, true)
	return state
}

func TestAStateKeepsEveryByteOfItsNames(t *testing.T) {
	log := newLog(t)
	_, found, err := log.Read()
	assert.NoError(t, err)
	assert.Equal(t, "a new log has a state", found, false)

	const odd = "caf\xe9 \"\n"
	want := dirstate.State{Path: odd, Position: dirstate.At(odd, objects.Revision{Commit: objects.ID{1}, CA: objects.ID{2}}), Seq: 3}
	want.Merge = &dirstate.PendingMerge{Message: odd, Conflicts: []dirstate.PendingConflict{{Path: odd, OursPath: odd, Kind: merge.ConflictText, Number: 1}}}
	want.Intent = &dirstate.Intent{From: objects.ID{3}, To: objects.ID{4}}
	assert.NoError(t, log.Write(t.Context(), want))
	if got := read(t, log); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestTheLogDoesNotGrowWithoutBound(t *testing.T) {
	log := newLog(t)
	path := rawjson.String(strings.Repeat("x", 50<<10))
	for seq := range uint64(20) {
		assert.NoError(t, log.Write(t.Context(), dirstate.State{Path: path, Seq: seq}))
		assert.Equal(t, "the latest state", read(t, log).Seq, seq)
	}
	assert.Equal(t, "the log is small", len(testenv.ReadFile(t, log.Records.Path())) < 400<<10, true)
}

func TestDropEarlierLeavesNoTraceOfPastRuns(t *testing.T) {
	log := newLog(t)
	assert.NoError(t, log.Write(t.Context(), dirstate.State{Spans: dirstate.OpenSpans{{Message: "a past command"}}}))
	detached := dirstate.At("", objects.Revision{Commit: objects.ID{1}})
	assert.NoError(t, log.Write(t.Context(), dirstate.State{Seq: 7, Previous: &detached}))
	assert.Must(log.DropEarlier(t.Context()))(t)
	assert.Equal(t, "the command is in the file", strings.Contains(testenv.ReadFile(t, log.Records.Path()), "past command"), false)
	assert.Equal(t, "the state", read(t, log).Seq, 7)
	assert.Equal(t, "a previous position on no label", read(t, log).Previous, nil)
}

func TestADirectoryIsGoneOnceAnotherTakesItsPath(t *testing.T) {
	path := filepath.Join(t.TempDir(), "dir")
	assert.NoError(t, os.Mkdir(path, 0o755))
	state := dirstate.State{Path: rawjson.String(path), Identity: workdir.Identity(path)}
	assert.Equal(t, "gone at first", state.IsGone(), false)
	assert.NoError(t, os.Rename(path, path+"-moved"))
	assert.Equal(t, "gone once moved", state.IsGone(), true)
	assert.NoError(t, os.Mkdir(path, 0o755))
	assert.Equal(t, "gone once replaced", state.IsGone(), true)
}

// conflicted returns a merge with markers in "text", and an edit of "dir/gone" that met its deletion.
func conflicted(t *testing.T) (*objects.Memory, *dirstate.PendingMerge, objects.Snapshot) {
	s := objects.NewMemory()
	base := ledgertest.Snapshot(t, s, files{"text": "base\n", "dir/gone": "base\n", "dir/same": "same"})
	ours := ledgertest.Edit(t, s, base, files{"text": "ours\n", "dir/gone": "ours\n"})
	theirs := ledgertest.Edit(t, s, base, files{"text": "theirs\n", "dir/gone": ledgertest.Deleted})
	result := assert.Must(merge.Snapshots(s, &base, ours, theirs, merge.Options{}))(t)
	m := &dirstate.PendingMerge{Staged: assert.Must(objects.WriteSnapshot(s, result.Snapshot))(t)}
	assert.NoError(t, m.Add(s, result.Conflicts))
	return s, m, result.Snapshot
}

func remaining(t *testing.T, s *objects.Memory, m *dirstate.PendingMerge, now objects.Snapshot) string {
	var paths []string
	for _, c := range assert.Must(m.Remaining(s, now, merge.StoreOpener(s)))(t) {
		paths = append(paths, c.Path)
	}
	slices.Sort(paths)
	return strings.Join(paths, " ")
}

func TestTextIsSettledByItsMarkersAndTheRestByAnEditOrAChoice(t *testing.T) {
	s, m, now := conflicted(t)
	chosen := m.SettledAt([]string{"text", "dir/gone"}, false)
	assert.Equal(t, "after a choice", remaining(t, s, chosen, now), "text")
	assert.Equal(t, "in the original", remaining(t, s, m, now), "dir/gone text")
	assert.Equal(t, "after an edit of the text", remaining(t, s, m, ledgertest.Edit(t, s, now, files{"text": "both\n"})), "dir/gone")

	_ = assert.As[*merge.ConflictError](t, m.CheckSettled(s, now, true))
	_ = assert.As[*merge.ConflictError](t, chosen.CheckSettled(s, now, false))
	assert.NoError(t, chosen.CheckSettled(s, now, true))

	edited := ledgertest.Edit(t, s, now, files{"dir/gone": "edited\n"})
	assert.Must(objects.WriteSnapshot(s, edited))(t)
	assert.NoError(t, m.Restage(s, edited, edited))
	assert.Equal(t, "after an edit that has been staged", remaining(t, s, m, edited), "text")
}

func TestResolveTakesASideOfOnlyWhatIsNamed(t *testing.T) {
	s, m, now := conflicted(t)
	assert.Refused(t, assert.ErrOf(m.Resolve(s, now, dirstate.Choice{})), fault.ErrInvalid)
	assert.Refused(t, assert.ErrOf(m.Resolve(s, now, dirstate.Choice{Paths: []string{"dir/same"}})), fault.ErrNotFound)
	assert.Refused(t, assert.ErrOf(m.Resolve(s, now, dirstate.Choice{Keys: []string{"text"}})), fault.ErrNotFound)

	for _, o := range []dirstate.Choice{{Paths: []string{"dir"}, Take: merge.Theirs}, {Paths: []string{""}, Take: merge.Ours}} {
		now = assert.Must(m.Resolve(s, now, o))(t)
		assert.Must(objects.WriteSnapshot(s, now))(t)
	}
	assert.Equal(t, "the files", ledgertest.Read(t, s, now).String(), "dir/same=same text=ours\n")
	assert.NoError(t, m.CheckSettled(s, now, false))
}
