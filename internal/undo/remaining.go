package undo

import (
	"bytes"
	"slices"
	"unicode"

	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// versions is a text file's lines before a step, after it, and now.
type versions struct {
	before, after, now [][]byte
	mode               objects.Mode // As it was before.
}

// readVersions reads a path, provided that it is a text file in all three snapshots.
func readVersions(r objects.Reader, path string, before, after, now objects.Snapshot) (v versions, isText bool, _ error) {
	var lines [][][]byte
	var modes []objects.Mode
	for _, snapshot := range []objects.Snapshot{before, after, now} {
		e, err := objects.Lookup(r, snapshot.Files, path)
		if err != nil || e.Type != objects.File {
			return versions{}, false, err
		}
		text, isText, err := merge.StoreOpener(r).ReadText(path, e, true)
		if err != nil || !isText {
			return versions{}, false, err
		}
		lines = append(lines, merge.Lines(text))
		modes = append(modes, e.Mode)
	}
	return versions{before: lines[0], after: lines[1], now: lines[2], mode: modes[0]}, true, nil
}

// beforeRemainingHunks is the text after the step, with those of its hunks taken back that the file still shows.
func (v versions) beforeRemainingHunks() []byte {
	beforeStays, afterStays := staying(v.before, v.now), staying(v.after, v.now)
	var lines [][]byte
	done := 0
	for _, h := range merge.Diff(v.before, v.after) {
		isDeletionInForce := h.BLen == 0 && !anyStays(v.before, beforeStays, h.A, h.ALen)
		if isDeletionInForce || anyStays(v.after, afterStays, h.B, h.BLen) {
			lines = append(lines, v.after[done:h.B]...)
			lines = append(lines, v.before[h.A:h.A+h.ALen]...)
			done = h.B + h.BLen
		}
	}
	return bytes.Join(append(lines, v.after[done:]...), nil)
}

// staying says, for each line of a text, whether a later version still has it.
func staying(earlier, later [][]byte) []bool {
	stays := slices.Repeat([]bool{true}, len(earlier))
	for _, h := range merge.Diff(earlier, later) {
		clear(stays[h.A : h.A+h.ALen])
	}
	return stays
}

// anyStays reports whether some of a stretch of lines stays. Blank lines and braces
// often match by chance, so those count only if the whole stretch stays.
func anyStays(lines [][]byte, stays []bool, start, count int) bool {
	isWordy := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	for i := start; i < start+count; i++ {
		if stays[i] && bytes.ContainsFunc(lines[i], isWordy) {
			return true
		}
	}
	return count > 0 && !slices.Contains(stays[start:start+count], false)
}
