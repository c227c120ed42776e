package merge

import "bytes"

// markers are the lines that open a conflict, precede its base, and close it.
type markers struct{ ours, base, theirs string }

const markerMiddle = "======="

var (
	mergeMarkers  = markers{ours: "<<<<<<< ours", base: "||||||| original", theirs: ">>>>>>> theirs"}
	revertMarkers = markers{ours: "<<<<<<< later work", base: "||||||| after this step", theirs: ">>>>>>> before this step"}
)

func (o Options) markers() markers {
	if o.Revert {
		return revertMarkers
	}
	return mergeMarkers
}

// HasMarkers reports whether data still holds a conflict as Text writes it: a
// line that opens one or a line that closes one. The middle line alone does not
// count, since it also underlines headings.
func HasMarkers(data []byte) bool {
	for line := range bytes.Lines(bytes.TrimPrefix(data, []byte("\ufeff"))) {
		switch string(bytes.TrimRight(line, " \t\r\n")) {
		case mergeMarkers.ours, mergeMarkers.base, mergeMarkers.theirs, revertMarkers.ours, revertMarkers.base, revertMarkers.theirs:
			return true
		}
	}
	return false
}

func (m markers) appendConflict(out []byte, base, ours, theirs [][]byte, eol string) []byte {
	section := func(marker string, lines [][]byte) {
		out = append(endLine(out, eol), marker+eol...)
		out = appendLines(out, lines)
	}
	section(m.ours, ours)
	section(m.base, base)
	section(markerMiddle, theirs)
	section(m.theirs, nil)
	return out
}

func appendLines(out []byte, lines [][]byte) []byte {
	for _, line := range lines {
		out = append(out, line...)
	}
	return out
}

// endLine finishes the last line of out if it has no newline.
func endLine(out []byte, eol string) []byte {
	if len(out) > 0 && out[len(out)-1] != '\n' {
		return append(out, eol...)
	}
	return out
}

// lineBefore returns the line before lines[i], or else the first, or else nil.
func lineBefore(lines lineSource, i int) []byte {
	if lines.len() == 0 {
		return nil
	}
	return lines.at(max(i-1, 0))
}

// lineEnd returns CRLF if some sample ends that way and none ends in a bare LF.
func lineEnd(samples ...[]byte) string {
	eol := "\n"
	for _, line := range samples {
		if bytes.HasSuffix(line, []byte("\r\n")) {
			eol = "\r\n"
		} else if bytes.HasSuffix(line, []byte("\n")) {
			return "\n"
		}
	}
	return eol
}
