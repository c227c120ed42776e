package patch

import (
	"encoding/binary"
	"io"

	"github.com/klauspost/compress/zlib"

	"github.com/snap/snap/objects"
)

// binary writes the new content and then the old, so that the patch also applies
// in reverse. git checks both against their full ids.
func (p printer) binary(c objects.Change, from, to side) error {
	fromID, err := from.streamID(p.open)
	if err != nil {
		return err
	}
	toID, err := to.streamID(p.open)
	if err != nil {
		return err
	}
	p.index(c, fromID, toID)
	p.printf("GIT binary patch\n")
	if err := p.literal(to); err != nil {
		return err
	}
	return p.literal(from)
}

func (p printer) literal(s side) error {
	p.printf("literal %d\n", s.Size)
	lines := &base85Writer{w: p}
	z := zlib.NewWriter(lines)
	if err := s.copyTo(z, p.open); err != nil {
		return err
	}
	if err := z.Close(); err != nil {
		return err
	}
	err := lines.flush()
	p.printf("\n")
	return err
}

const base85Digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"

// base85Writer writes git's binary lines: a letter that counts up to 52 bytes,
// then five digits for every four of them.
type base85Writer struct {
	w       io.Writer
	pending [52]byte
	n       int
	line    []byte
}

func (b *base85Writer) Write(data []byte) (int, error) {
	for done := 0; done < len(data); {
		n := copy(b.pending[b.n:], data[done:])
		done += n
		b.n += n
		if b.n == len(b.pending) {
			if err := b.flush(); err != nil {
				return done, err
			}
		}
	}
	return len(data), nil
}

func (b *base85Writer) flush() error {
	if b.n == 0 {
		return nil
	}
	const letters = 10 // where A to Z and a to z start among the digits
	b.line = append(b.line[:0], base85Digits[letters+b.n-1])
	clear(b.pending[b.n:])
	for i := 0; i < b.n; i += 4 {
		var digits [5]byte
		for j, word := 4, binary.BigEndian.Uint32(b.pending[i:]); j >= 0; j, word = j-1, word/85 {
			digits[j] = base85Digits[word%85]
		}
		b.line = append(b.line, digits[:]...)
	}
	b.line = append(b.line, '\n')
	b.n = 0
	_, err := b.w.Write(b.line)
	return err
}
