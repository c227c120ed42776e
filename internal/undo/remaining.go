package undo

import (
	"bytes"
	"slices"

	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// versions is a text file's lines before a step, after it, and now.
type versions struct {
	before, after, now [][]byte
	mode               objects.Mode // As it was before.
}

// readVersions reads a path, provided that it is a text file in all three snapshots.
func readVersions(r objects.Reader, path string, before, after, now objects.Snapshot) (_ versions, isText bool, _ error) {
	var entries []objects.Entry
	for _, snapshot := range []objects.Snapshot{before, after, now} {
		e, err := objects.Lookup(r, snapshot.Files, path)
		if err != nil || !e.Exists() {
			return versions{}, false, err
		}
		entries = append(entries, e)
	}
	texts, isText, err := merge.ReadTexts(r, entries...)
	if err != nil || !isText {
		return versions{}, false, err
	}
	return versions{before: merge.Lines(texts[0]), after: merge.Lines(texts[1]), now: merge.Lines(texts[2]), mode: entries[0].Mode}, true, nil
}

// beforeRemainingHunks is the text that the step would have started from, had it made only the hunks that the file still shows.
func (v versions) beforeRemainingHunks() []byte {
	beforeInNow := merge.PlacesOf(len(v.before), merge.Diff(v.before, v.now))
	afterInNow := merge.PlacesOf(len(v.after), merge.Diff(v.after, v.now))
	var lines [][]byte
	done := 0
	for _, h := range merge.Diff(v.before, v.after) {
		removed, added := v.before[h.A:][:h.ALen], v.after[h.B:][:h.BLen]
		isStillDeleted := h.BLen == 0 && !anyStays(removed, beforeInNow[h.A:][:h.ALen])
		if isStillDeleted || anyStays(added, afterInNow[h.B:][:h.BLen]) {
			lines = append(lines, v.after[done:h.B]...)
			lines = append(lines, removed...)
			done = h.B + h.BLen
		}
	}
	return bytes.Join(append(lines, v.after[done:]...), nil)
}

// anyStays reports whether some of a stretch of lines is still in the file, given their places there.
// Lines without words count only if the whole stretch stays.
func anyStays(lines [][]byte, places []int) bool {
	for i, line := range lines {
		if places[i] >= 0 && merge.HasWords(line) {
			return true
		}
	}
	return len(lines) > 0 && !slices.Contains(places, -1)
}
