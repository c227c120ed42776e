package pack

import (
	"crypto/rand"
	"errors"
	"io"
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
	temp     *os.File
	end      int64
	flushing int64 // how far the kernel has been asked to write back
	index    []record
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
	if err := disk.MkdirAll(s.tempDir()); err != nil {
		return nil, err
	}
	for {
		// Names are random, so that a pack being deleted is never the one being written.
		name := prefix + strings.ToLower(rand.Text())
		temp, err := disk.Create(filepath.Join(s.tempDir(), name+packSuffix), 0o444)
		if err != nil {
			return nil, err
		}
		b := &builder{file: newFile(name, temp), temp: temp}
		if err = unix.Flock(int(temp.Fd()), unix.LOCK_EX); err == nil {
			_, err = os.Stat(temp.Name())
		}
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
	if err := disk.WriteAt(b.temp, data, b.end); err != nil {
		return extent{}, err
	}
	b.end += int64(len(data))
	if b.end-b.flushing >= 8<<20 {
		startWriteBack(b.temp, b.flushing, b.end-b.flushing)
		b.flushing = b.end
	}
	return at, nil
}

// add appends a block, and indexes each member whose id is not zero.
func (b *builder) add(stored []byte, members []member, ids []objects.ID) error {
	at, err := b.write(stored)
	for i, id := range ids {
		if !id.IsZero() {
			b.index = append(b.index, record{id, at, uint16(i), members[i].kind})
		}
	}
	return err
}

func (b *builder) full() bool { return b.end >= maxPackSize || len(b.index) >= maxPackObjects }

// install makes the pack durable and gives it its final name. The caller syncs the folder.
func (b *builder) install(s *Store) error {
	if _, err := b.write(encodeIndex(b.index, b.end)); err != nil {
		return err
	}
	return b.place(s)
}

func (b *builder) place(s *Store) error {
	if s.link != nil {
		return s.upload(b.name, io.NewSectionReader(b.temp, 0, b.end))
	}
	if err := disk.Sync(b.temp); err != nil {
		return err
	}
	disk.Point("pack-synced")
	if err := disk.MkdirAll(s.dir()); err != nil {
		return err
	}
	if err := disk.Rename(b.temp.Name(), s.path(b.name)); err != nil {
		return err
	}
	return s.refresh()
}

func (b *builder) discard() {
	_ = os.Remove(b.temp.Name()) // Otherwise the next sweep does.
	_ = b.temp.Close()
}

// Sweep removes the temporary files of processes that have died.
func (s *Store) Sweep() {
	names, _ := listDir(s.tempDir()) // What cannot be swept now is swept next time.
	for _, name := range names {
		disk.Sweep(filepath.Join(s.tempDir(), name))
	}
}
