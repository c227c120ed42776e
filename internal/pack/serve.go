package pack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"sync"

	"github.com/snap/snap/internal/disk"
)

// Infos lists the packs for a client. One that is damaged counts as leaving, so that the client sends good copies.
func (s *Store) Infos() (infos []Info, err error) {
	l, err := s.List()
	for _, f := range l.files {
		infos = append(infos, Info{f.name, f.size, f.made, f.leaving.Load() || f.damaged.Load()})
	}
	return infos, err
}

// Bytes reads a pack as it is stored.
func (s *Store) Bytes(name string) (*io.SectionReader, error) {
	if s.current.Load().find(name) == nil {
		if err := s.refresh(); err != nil {
			return nil, err
		}
	}
	f := s.current.Load().find(name)
	if f == nil {
		return nil, fmt.Errorf("the pack %.100q: %w", name, fs.ErrNotExist)
	}
	return io.NewSectionReader(f.source, 0, f.size), nil
}

// ErrUnsound reports a pack from elsewhere that is not well formed.
var ErrUnsound = errors.New("the pack is not sound")

var packName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z2-7]{26,64}$`) })

// Receive adds a pack that was made elsewhere, after rehashing every object in it.
func (b *Batch) Receive(ctx context.Context, name string, content io.Reader) error {
	const largest = maxPackSize + 2*maxBlockSize
	if !packName().MatchString(name) {
		return fmt.Errorf("%w: %.100q is not a name for one", ErrUnsound, name)
	}
	in, err := b.store.newTemp("")
	if err != nil {
		return err
	}
	defer in.discard()
	for buf := make([]byte, 1<<20); err == nil; {
		var n int
		n, err = content.Read(buf)
		if n > 0 {
			if _, err := in.write(buf[:n]); err != nil {
				return err
			}
		}
		if in.end > largest {
			return fmt.Errorf("%w: it is over %d bytes", ErrUnsound, largest)
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	in.size = in.end
	if in.load() != nil || in.count > 2*maxPackObjects {
		return fmt.Errorf("%w: %w", ErrUnsound, errIndex)
	}
	if err := in.verify(ctx, true, func(int64) {}); err != nil {
		return fmt.Errorf("%w: %w", ErrUnsound, err)
	}
	return b.step(func() error {
		// It must not take the place of another, which would lose that one's objects.
		lock, err := disk.WaitExclusive(ctx, b.store.lockPath("receive"), "another upload to the store")
		if err != nil {
			return err
		}
		defer lock.Release()
		if _, err := b.store.Bytes(name); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		in.name, b.installed = name, true
		return in.place(b.store)
	})
}
