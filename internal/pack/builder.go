package pack

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/objects"
)

// A pack is closed at either limit: the first keeps offsets small and lets gc
// work in little free space, the second bounds a writer's memory.
const (
	maxPackSize    = 512 << 20
	maxPackObjects = 1 << 17
)

// builder writes one pack as a temporary file, which it keeps locked so that
// Sweep can tell it from that of a dead process.
type builder struct {
	*file
	store  *Store
	temp   *os.File
	end    int64
	stream disk.Stream
	isHuge bool // It is part of so much that the kernel should not cache it.
	index  []record
}

func (s *Store) newBuilder(prefix string) (*builder, error) {
	b, err := s.newTemp(prefix)
	if err != nil {
		return nil, err
	}
	if _, err := b.write([]byte(headMagic)); err != nil {
		b.discard()
		return nil, err
	}
	return b, nil
}

func (s *Store) newTemp(prefix string) (*builder, error) {
	if err := s.folder.Disk.MkdirAll(s.folder.Temp()); err != nil {
		return nil, err
	}
	for {
		// Names are random, so that a pack being deleted is never the one being written.
		name := prefix + strings.ToLower(rand.Text())
		temp, err := disk.Create(filepath.Join(s.folder.Temp(), name+packSuffix), 0o444)
		if err != nil {
			return nil, err
		}
		b := &builder{file: newFile(name, localSource{temp}), store: s, temp: temp}
		err = b.lock()
		if err == nil {
			return b, nil
		}
		// A sweep may come between creating the file and locking it.
		b.discard()
		if !errors.Is(err, os.ErrNotExist) {
			return nil, err
		}
	}
}

func (b *builder) write(data []byte) (extent, error) {
	at := extent{uint32(b.end), uint32(len(data))}
	if err := b.store.folder.Disk.WriteAt(b.temp, data, b.end); err != nil {
		return extent{}, err
	}
	b.end += int64(len(data))
	return at, b.stream.Wrote(int(b.temp.Fd()), b.end, !b.isHuge)
}

// add appends a block, and indexes each member whose id is not zero.
func (b *builder) add(stored []byte, members []member, ids []objects.ID) error {
	at, err := b.write(stored)
	for i, id := range ids {
		if !id.IsZero() {
			b.index = append(b.index, record{id: id, extent: at, ordinal: uint16(i), kind: members[i].kind})
		}
	}
	return err
}

func (b *builder) full() bool { return b.end >= maxPackSize || len(b.index) >= maxPackObjects }

// lock protects the temporary file from [Store.Sweep], and fails if it has been removed already.
func (b *builder) lock() error {
	if err := unix.Flock(int(b.temp.Fd()), unix.LOCK_EX); err != nil {
		return err
	}
	_, err := os.Stat(b.temp.Name())
	return err
}

// writeIndex ends the pack.
func (b *builder) writeIndex() error {
	_, err := b.write(encodeIndex(b.index, b.end))
	return err
}

// install ends the pack and publishes it.
func (b *builder) install(ctx context.Context) error {
	if err := b.writeIndex(); err != nil {
		return err
	}
	return b.publish(ctx)
}

// publish makes a finished pack durable and gives it its final name. The caller syncs the backend.
func (b *builder) publish(ctx context.Context) error {
	return b.store.backend.add(ctx, b.name, b.temp, b.end)
}

func (b *builder) discard() {
	_ = os.Remove(b.temp.Name()) // Otherwise the next sweep does.
	_ = b.temp.Close()
}

// Sweep removes the temporary files of processes that have died.
func (s *Store) Sweep() {
	names, _ := listDir(s.folder.Temp()) // What cannot be swept now is swept next time.
	for _, name := range names {
		disk.Sweep(filepath.Join(s.folder.Temp(), name))
	}
}
