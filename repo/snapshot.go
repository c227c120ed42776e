package repo

import (
	"context"
	"io"

	"github.com/snap/snap/objects"
)

// Snapshot reads one version. It is safe for concurrent use.
type Snapshot struct {
	revision Revision
	content  objects.Snapshot
	objects  objects.Reader
}

// Snapshot opens a revision for reading.
func (s *Store) Snapshot(ctx context.Context, rev string) (*Snapshot, error) {
	r, err := s.Resolve(ctx, rev)
	if err != nil {
		return nil, err
	}
	content, err := r.snapshot(s.packs)
	if err != nil {
		return nil, err
	}
	return &Snapshot{r, content, s.packs}, nil
}

// Revision is the version being read.
func (s *Snapshot) Revision() Revision { return s.revision }

// Entry describes what is at path, following no symlink.
func (s *Snapshot) Entry(path string) (Entry, error) {
	e, err := objects.Lookup(s.objects, s.content.Files, path)
	if err == nil && !e.Exists() {
		err = refuse(ErrNotFound, "%q is not in %s", path, s.revision.Short()).try("`snap ls -r %s` lists what is", s.revision.Short())
	}
	return e, err
}

// Walk visits all that lies beneath the directory at path, in tree order, with
// paths from the root. The visitor may return [fs.SkipDir] to stay out of a directory.
func (s *Snapshot) Walk(path string, visit func(path string, e Entry) error) error {
	dir, err := s.Entry(path)
	if err != nil {
		return err
	}
	if dir.Type != objects.Dir {
		return refuse(ErrInvalid, "%q is a %s, not a directory", path, dir.Type)
	}
	return objects.Walk(s.objects, dir.ID, func(sub string, e Entry) error { return visit(objects.Join(path, sub), e) })
}

// Content reads the file, or the target of the symlink, at path. Any range costs O(log size).
func (s *Snapshot) Content(path string) (*io.SectionReader, error) {
	e, err := s.Entry(path)
	if err != nil {
		return nil, err
	}
	return openContent(s.objects, path, e)
}

func openContent(r objects.Reader, path string, e Entry) (*io.SectionReader, error) {
	if e.Type != objects.File && e.Type != objects.Symlink {
		return nil, refuse(ErrInvalid, "%q is a %s, not a file", path, e.Type).try("`snap ls` lists a directory")
	}
	return objects.OpenBlob(r, e.Blob()), nil
}
