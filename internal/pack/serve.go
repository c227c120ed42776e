package pack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/lazy"
	"github.com/snap/snap/objects"
)

// info describes a pack for a client. One that is damaged counts as leaving, so that the client sends good copies.
func (f *file) info() Info {
	return Info{Name: f.name, Size: f.size, Made: f.made, Leaving: f.leaving.Load() || f.damaged.Load()}
}

func infosOf(files []*file) (infos []Info) {
	for _, f := range files {
		infos = append(infos, f.info())
	}
	return infos
}

// Infos lists the packs for a client.
func (r *Reader) Infos() ([]Info, error) {
	l, err := r.List()
	return infosOf(l.files), err
}

// Outline answers [Finder.Outline] for a client.
func (r *Reader) Outline() (packs []Info, whole bool, err error) {
	err = r.store.backend.refresh(r.ctx)
	l := r.store.current.Load()
	if err != nil || l.partial || len(l.files) > indexAbove {
		return nil, false, err
	}
	return infosOf(l.files), true, nil
}

// Find answers [Finder.Find] for a client.
func (r *Reader) Find(low, high objects.ID, kinds []objects.Kind) ([]Info, error) {
	var files []*file
	find := func() error {
		return r.store.search(r.ctx, search{low: low, high: high, kinds: kinds}, func(f *file, _ record) bool {
			if !slices.Contains(files, f) {
				files = append(files, f)
			}
			return low != high || f.info().Leaving
		})
	}
	if err := find(); err != nil || len(files) > 0 {
		return infosOf(files), err
	}
	if err := r.store.backend.refresh(r.ctx); err != nil {
		return nil, err
	}
	err := find()
	return infosOf(files), err
}

// Bytes reads a pack as it is stored, under the reader's context.
func (r *Reader) Bytes(name string) (*io.SectionReader, error) {
	s := r.store
	f := s.backend.find(name)
	if f == nil {
		if err := s.backend.refreshAll(r.ctx); err != nil {
			return nil, err
		}
		f = s.backend.find(name)
	}
	if f == nil {
		return nil, fmt.Errorf("the pack %.100q: %w", name, fs.ErrNotExist)
	}
	return io.NewSectionReader(boundSource{r.ctx, f.source}, 0, f.size), s.backend.confirm(r.ctx, f)
}

// boundSource is a source and a context, as an [io.ReaderAt].
type boundSource struct {
	ctx    context.Context
	source source
}

func (b boundSource) ReadAt(p []byte, offset int64) (int, error) {
	return b.source.ReadAt(b.ctx, p, offset)
}

// ErrUnsound reports a pack from elsewhere that is not well formed.
var ErrUnsound = errors.New("the pack is not sound")

var packName = lazy.Regexp(`^[a-z2-7]{26,64}$`)

// Receive adds a pack that was made elsewhere, after rehashing every object in it.
func (b *Batch) Receive(ctx context.Context, name string, content io.Reader) error {
	if !packName().MatchString(name) {
		return fmt.Errorf("%w: %.100q is not a name for one", ErrUnsound, name)
	}
	s := b.store
	in, err := s.newTemp("")
	if err != nil {
		return err
	}
	defer in.discard()
	if err := in.copyFrom(content); err != nil {
		return err
	}

	in.size = in.end
	if in.load(ctx) != nil || in.count > 2*maxPackObjects {
		return fmt.Errorf("%w: %w", ErrUnsound, errIndex)
	}
	err = in.verify(ctx, true, func(int64) {})
	if isUnreachable(err) {
		return err
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnsound, err)
	}

	if err := b.checkNoneRefused(ctx, in.file); err != nil {
		return err
	}
	return b.modify(func() error {
		// It must not take the place of another, which would lose that one's objects.
		lock, err := s.folder.Disk.WaitExclusive(ctx, s.folder.Lock(layout.ReceiveLock), "another upload to the store")
		if err != nil {
			return err
		}
		defer lock.Release()
		if taken, err := s.backend.exists(ctx, name); taken || err != nil {
			return err
		}
		in.name = name
		b.installed = true
		return in.publish(ctx)
	})
}

// copyFrom writes all of content, unless it is longer than any pack can be.
func (b *builder) copyFrom(content io.Reader) error {
	const largest = maxPackSize + 2*maxBlockSize
	buffer := make([]byte, 1<<20)
	for {
		n, readErr := content.Read(buffer)
		if n > 0 {
			if _, err := b.write(buffer[:n]); err != nil {
				return err
			}
		}
		switch {
		case b.end > largest:
			return fmt.Errorf("%w: it is over %d bytes", ErrUnsound, largest)
		case errors.Is(readErr, io.EOF):
			return nil
		case readErr != nil:
			return readErr
		}
	}
}
