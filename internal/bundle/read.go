package bundle

import (
	"bufio"
	"bytes"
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
	if err := in.readHeader(); err != nil {
		return err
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
			return in.damaged(err)
		}
		if t == end {
			break
		}
		if err := visit(t, body.data.Bytes()); err != nil {
			return err
		}
	}
	_, err = body.source.ReadByte()
	if err == nil {
		return in.damaged(errors.New("something follows its end"))
	}
	if !errors.Is(err, io.EOF) {
		return in.damaged(err)
	}
	rest, _ := in.source.Peek(sumSize + 1)
	if in.failed != nil || !bytes.Equal(rest, in.sum.Sum(nil)) {
		return in.damaged(errors.New("its checksum is wrong"))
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
	if err != nil {
		return 0, err
	}
	if err := r.logs.check(Type(t), size); err != nil {
		return 0, err
	}
	r.data.Reset()
	_, err = io.CopyN(&r.data, r.source, int64(size))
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
	}
	if len(ahead) <= sumSize {
		return 0, err
	}
	n := copy(p, ahead[:len(ahead)-sumSize])
	_, _ = s.sum.Write(p[:n]) // A hash never fails.
	return s.source.Discard(n)
}

func (s *summed) readHeader() error {
	start, err := s.source.Peek(len(magic))
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if string(start) != magic {
		return ErrNotBundle
	}

	header := make([]byte, len(magic)+4)
	if _, err := io.ReadFull(s, header); err != nil {
		return s.damaged(err)
	}
	v := binary.LittleEndian.Uint32(header[len(magic):])
	if v > version {
		return fmt.Errorf("%w: version %d, and this snap reads %d", ErrNewer, v, version)
	}
	if v == 0 {
		return s.damaged(errors.New("it has no version"))
	}
	return nil
}

// damaged blames the bundle for a failure to read it, unless the source has failed.
func (s *summed) damaged(why error) error {
	if s.failed != nil {
		return s.failed
	}
	if errors.Is(why, io.EOF) || errors.Is(why, io.ErrUnexpectedEOF) {
		why = errors.New("it ends early")
	}
	return fmt.Errorf("%w: %w", ErrDamaged, why)
}
