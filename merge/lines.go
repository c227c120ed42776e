package merge

import "bytes"

// MaxTextSize is the size in bytes above which a file counts as binary.
// Comparing lines holds every version in memory, and this bounds it.
const MaxTextSize = 64 << 20

// sniffSize is how far git looks for a NUL byte.
const sniffSize = 8000

// IsText reports whether data is compared by line: it is no larger than
// MaxTextSize, and has no NUL in its first 8000 bytes.
func IsText(data []byte) bool {
	return len(data) <= MaxTextSize && bytes.IndexByte(data[:min(len(data), sniffSize)], 0) < 0
}

// Lines splits data after each newline. The lines keep their ends and share
// data's memory; only the last may lack a newline.
func Lines(data []byte) [][]byte {
	lines := make([][]byte, 0, bytes.Count(data, []byte{'\n'})+1)
	for line := range bytes.Lines(data) {
		lines = append(lines, line)
	}
	return lines
}
