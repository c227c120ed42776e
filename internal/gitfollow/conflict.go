package gitfollow

import (
	"bytes"
	"slices"

	"github.com/snap/snap/internal/lazy"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

var (
	markerPattern   = lazy.Regexp(`^(<{7}|={7}|>{7}|\|{7})`)
	conflictPattern = lazy.Regexp(`(?ms)^<{7} .*^={7}\r?$.*^>{7} `)
	// ownConflictPattern matches one that [merge.Text] marked. Its groups are the first marker, our lines,
	// the middle marker, their lines and the last marker.
	ownConflictPattern = lazy.Regexp(`(?ms)(^<{7} ours\r?\n)(.*?)^\|{7} original\r?\n.*?(^={7}\r?\n)(.*?)(^>{7} theirs\r?\n)`)
)

// hasMarkers reports whether a file shows a conflict. Whoever reads it next reports a failure to.
func hasMarkers(r objects.Reader, e objects.Entry) bool {
	texts, isText, _ := merge.ReadTexts(r, e)
	return isText && conflictPattern().Match(texts[0])
}

// hasOtherLines reports whether a file has any line but conflict markers and those of its sources.
func hasOtherLines(r objects.Reader, e objects.Entry, sources ...objects.Entry) (bool, error) {
	texts, isText, err := merge.ReadTexts(r, append(sources, e)...)
	if err != nil || !isText {
		return true, err
	}
	known := map[string]bool{}
	for _, text := range texts[:len(sources)] {
		for line := range bytes.Lines(text) {
			known[string(bytes.TrimSpace(line))] = true
		}
	}
	for line := range bytes.Lines(texts[len(sources)]) {
		if !known[string(bytes.TrimSpace(line))] && !markerPattern().Match(line) {
			return true, nil
		}
	}
	return false, nil
}

// markAsGit rewrites snap's conflicts as git marks them by default. git shows no original lines, and leaves outside
// the markers what both sides share. A resolution is compared with this text, so it must be what its writer saw.
func markAsGit(text []byte) []byte {
	return ownConflictPattern().ReplaceAllFunc(text, func(conflict []byte) []byte {
		groups := ownConflictPattern().FindSubmatch(conflict)
		first, middle, last := groups[1:2], groups[3:4], groups[5:6]
		ours, theirs := merge.Lines(groups[2]), merge.Lines(groups[4])

		var lines [][]byte
		done := 0
		for _, h := range joinNearby(merge.Diff(ours, theirs)) {
			marked := slices.Concat(ours[done:h.A], first, ours[h.A:h.A+h.ALen], middle, theirs[h.B:h.B+h.BLen], last)
			lines = append(lines, marked...)
			done = h.A + h.ALen
		}
		return bytes.Join(append(lines, ours[done:]...), nil)
	})
}

// joinNearby makes one hunk of those that git would put in one conflict.
func joinNearby(hunks []merge.Hunk) []merge.Hunk {
	var joined []merge.Hunk
	for _, h := range hunks {
		if n := len(joined); n > 0 && h.A-(joined[n-1].A+joined[n-1].ALen) <= merge.ConflictGap {
			previous := &joined[n-1]
			previous.ALen = h.A + h.ALen - previous.A
			previous.BLen = h.B + h.BLen - previous.B
			continue
		}
		joined = append(joined, h)
	}
	return joined
}
