package merge

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"hash/crc32"
	"io"

	"github.com/snap/snap/objects"
)

// maxPiece is the length at which a long line is cut.
const maxPiece = 64

// Similarity returns how much of a changed file stayed, from 0 to 100, by git's
// measure: the bytes in the lines that both versions have, in any order, over the
// size of the larger. Only the first MaxTextSize bytes of each are read.
func Similarity(c objects.Change, open Opener) (int, error) {
	if c.From.Blob() == c.To.Blob() {
		return 100, nil
	}
	from, err := readPieces(open, cmp.Or(c.OldPath, c.Path), c.From, true)
	if err != nil {
		return 0, err
	}
	to, err := readPieces(open, c.Path, c.To, false)
	var shared int64
	for hash, size := range from {
		shared += int64(min(size, to[hash]))
	}
	return int(min(100, 100*shared/max(c.From.Size, c.To.Size, 1))), err
}

// pieces gives, for the hash of each distinct piece of a file, the bytes that
// all its occurrences cover.
type pieces map[uint32]int32

func readPieces(open Opener, path string, e objects.Entry, old bool) (pieces, error) {
	f, err := open(path, e, old)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	found := pieces{}
	for r := bufio.NewReader(io.LimitReader(f, MaxTextSize)); ; {
		piece, err := r.Peek(maxPiece)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if len(piece) == 0 {
			return found, nil
		}
		if i := bytes.IndexByte(piece, '\n'); i >= 0 {
			piece = piece[:i+1]
		}
		// Line ends stay out of the hash, so that a file converted to CRLF is recognised.
		found[crc32.ChecksumIEEE(bytes.TrimRight(piece, "\r\n"))] += int32(len(piece))
		_, _ = r.Discard(len(piece)) // cannot fail: the bytes are buffered
	}
}
