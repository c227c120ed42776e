package bundle

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/zeebo/blake3"
)

// Read passes each record of a bundle to visit, which must not keep the bytes.
// No record is to be trusted until Read has returned nil.
func Read(r io.Reader, visit func(Type, []byte) error) error {
	in := &summed{source: bufio.NewReaderSize(r, 64<<10), sum: blake3.New()}
	damaged := func(why error) error {
		if errors.Is(why, io.EOF) || errors.Is(why, io.ErrUnexpectedEOF) {
			why = errors.New("it ends early")
		}
		return cmp.Or(in.failed, fmt.Errorf("%w: %w", ErrDamaged, why))
	}
	if start, err := in.source.Peek(len(magic)); err != nil && !errors.Is(err, io.EOF) {
		return err
	} else if string(start) != magic {
		return ErrNotBundle
	}
	header := make([]byte, len(magic)+4)
	if _, err := io.ReadFull(in, header); err != nil {
		return damaged(err)
	}
	if v := binary.LittleEndian.Uint32(header[len(magic):]); v > version {
		return fmt.Errorf("%w: version %d, and this snap reads %d", ErrNewer, v, version)
	} else if v == 0 {
		return damaged(errors.New("it has no version"))
	}
	decoder, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window), zstd.WithDecoderLowmem(false))
	if err != nil {
		return err
	}
	defer decoder.Close()
	body := &records{source: bufio.NewReader(decoder)}
	for {
		t, err := body.next()
		if err != nil {
			return damaged(err)
		} else if t == end {
			break
		}
		if err := visit(t, body.data.Bytes()); err != nil {
			return err
		}
	}
	if _, err := body.source.ReadByte(); !errors.Is(err, io.EOF) {
		return damaged(cmp.Or(err, errors.New("something follows its end")))
	}
	if rest, _ := in.source.Peek(sumSize + 1); in.failed != nil || !bytes.Equal(rest, in.sum.Sum(nil)) {
		return damaged(errors.New("its checksum is wrong"))
	}
	return nil
}

type records struct {
	source *bufio.Reader
	logs   budget
	data   bytes.Buffer // grows as bytes arrive, not as they are promised
}

func (r *records) next() (Type, error) {
	t, err := r.source.ReadByte()
	if err != nil {
		return 0, err
	}
	size, err := binary.ReadUvarint(r.source)
	if err == nil {
		err = r.logs.admit(Type(t), size)
	}
	r.data.Reset()
	if err == nil {
		_, err = io.CopyN(&r.data, r.source, int64(size))
	}
	return Type(t), err
}

// summed hashes and hands on all of a stream but its last sumSize bytes.
type summed struct {
	source *bufio.Reader
	sum    *blake3.Hasher
	failed error // the source's own fault, which is not the bundle's
}

func (s *summed) Read(p []byte) (int, error) {
	ahead, err := s.source.Peek(min(len(p)+sumSize, s.source.Size()))
	if err != nil && !errors.Is(err, io.EOF) {
		s.failed = err
		return 0, err
	} else if len(ahead) <= sumSize {
		return 0, err
	}
	n := copy(p, ahead[:len(ahead)-sumSize])
	_, _ = s.sum.Write(p[:n]) // A hash never fails.
	return s.source.Discard(n)
}
