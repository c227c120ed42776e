package merge

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
)

const licence = "this file is free software and comes with no warranty of any-kind "

func TestManyMovesThatShareAHeaderMergeCleanly(t *testing.T) {
	for name, movedTo := range map[string]string{"same names": "new/f%d", "new names": "new/g%d"} {
		t.Run(name, func(t *testing.T) {
			base, ours, theirs, want := state{}, state{}, state{}, state{}
			for i := range 5000 {
				from, to := fmt.Sprint("old/f", i), fmt.Sprintf(movedTo, i)
				text := fmt.Sprintf("%sa%d b%[2]d", licence, i)
				base[from] = text
				ours[to] = text + " moved"
				theirs[from] = "edited " + text
				want[to] = "edited " + text + " moved"
			}
			s := objects.NewMemory()
			r := mergeStates(t, s, base, ours, theirs, Options{Strict: true, Directories: true, Warn: func(message string) { t.Error(message) }})
			if len(r.Conflicts) > 0 || r.Snapshot != want.write(t, s) {
				t.Errorf("the merge is wrong, with %d conflicts", len(r.Conflicts))
			}
		})
	}
}

// renameWarnings finds the renames among count deletions and additions, which all have this size and content.
func renameWarnings(t *testing.T, count int, size int64, content string) (warnings []string) {
	t.Helper()
	var changes []objects.Change
	for i := range count {
		deleted := objects.FileEntry(objects.Blob{ID: objects.ID{1}, Size: size}, 0o644)
		added := objects.FileEntry(objects.Blob{ID: objects.ID{2}, Size: size}, 0o644)
		changes = append(changes, objects.Change{Path: fmt.Sprint("old", i), From: deleted}, objects.Change{Path: fmt.Sprint("new", i), To: added})
	}
	open := func(string, objects.Entry, bool) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(content)), nil
	}
	_, err := RenamesOrWarn(changes, open, func(message string) { warnings = append(warnings, message) })
	assert.NoError(t, err)
	return warnings
}

func TestALimitOnFindingRenamesIsStated(t *testing.T) {
	header := string(fromWords(licence))
	for name, c := range map[string]struct {
		count int
		size  int64
		want  string
	}{
		"a large file":      {count: 1, size: MaxTextSize + 1, want: "no file over 64 MiB"},
		"much content":      {count: 5, size: MaxTextSize, want: "at most 256 MiB"},
		"only common lines": {count: 2000, size: int64(len(header)), want: "very common lines"},
	} {
		if got := renameWarnings(t, c.count, c.size, header); len(got) != 1 || !strings.Contains(got[0], c.want) {
			t.Errorf("%s: warned %q, want %q", name, got, c.want)
		}
	}
	// These share too little to be renames, so there is nothing to compare.
	if got := renameWarnings(t, 2000, int64(3*len(header)), header); len(got) > 0 {
		t.Errorf("warned %q, though no limit was reached", got)
	}
}
