package bundle

import (
	"encoding/binary"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/zeebo/blake3"
)

// Write streams to w a bundle of the records that fill adds. If it fails, what it has written is no bundle.
func Write(w io.Writer, fill func(add func(Type, []byte) error) error) error {
	sum := blake3.New()
	summed := io.MultiWriter(w, sum)
	if _, err := summed.Write(binary.LittleEndian.AppendUint32([]byte(magic), version)); err != nil {
		return err
	}
	body, err := zstd.NewWriter(summed, zstd.WithWindowSize(window), zstd.WithEncoderCRC(false))
	if err != nil {
		return err
	}
	defer body.Reset(nil) // Waits for the encoder's goroutines, so that none writes to w later.
	var logs budget
	add := func(t Type, data []byte) error {
		if err := logs.check(t, uint64(len(data))); err != nil {
			return err
		}
		if _, err := body.Write(binary.AppendUvarint([]byte{byte(t)}, uint64(len(data)))); err != nil {
			return err
		}
		_, err := body.Write(data)
		return err
	}
	if err := fill(add); err != nil {
		return err
	}
	if err := add(end, nil); err != nil {
		return err
	}
	if err := body.Close(); err != nil {
		return err
	}
	_, err = w.Write(sum.Sum(nil))
	return err
}
