package repo

import (
	"context"
	"io"

	"github.com/snap/snap/internal/archive"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/objects"
)

// Snapshot reads one version. It is safe for concurrent use.
type Snapshot struct {
	revision Revision
	content  objects.Snapshot
	objects  objects.Reader
	packs    *pack.Store // nil for what a workspace has staged
}

// Snapshot opens a revision for reading. It can be read after ctx has ended.
func (s *Store) Snapshot(ctx context.Context, rev string) (*Snapshot, error) {
	r, err := s.Resolve(ctx, rev)
	if err != nil {
		return nil, err
	}
	content, err := objects.SnapshotOf(s.ledger.Objects(ctx), r)
	if err != nil {
		return nil, err
	}
	return newSnapshot(ctx, s.ledger, r, content), nil
}

func newSnapshot(ctx context.Context, l *ledger.Ledger, at Revision, content objects.Snapshot) *Snapshot {
	return &Snapshot{revision: at, content: content, objects: lastingReader(ctx, l), packs: l.Packs}
}

// WithContext returns the same snapshot, whose requests to a remote store end when ctx does.
func (s *Snapshot) WithContext(ctx context.Context) *Snapshot {
	bound := *s
	if s.packs != nil {
		bound.objects = s.packs.Reader(ctx)
	}
	return &bound
}

// Revision is the version being read.
func (s *Snapshot) Revision() Revision { return s.revision }

// Entry describes what is at path, following no symlink.
func (s *Snapshot) Entry(path string) (Entry, error) {
	e, err := objects.Lookup(s.objects, s.content.Files, path)
	if err == nil && !e.Exists() {
		err = fault.New(ErrNotFound, "%q is not in %s", path, s.revision.Short()).Try(nextstep.ListFiles, s.revision.Short())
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
		return fault.New(ErrInvalid, "%q is a %s, not a directory", path, dir.Type)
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
		return nil, fault.New(ErrInvalid, "%q is a %s, not a file", path, e.Type).Try(nextstep.ListDirectory)
	}
	return objects.OpenBlob(r, e.Blob()), nil
}

// Folder returns the directory at path as a snapshot of its own, with no keys. Its CA id is that of the folder's files alone.
func (s *Snapshot) Folder(path string) (*Snapshot, error) {
	e, err := s.Entry(path)
	if err != nil || path == "" {
		return s, err
	}
	if e.Type != objects.Dir {
		return nil, fault.New(ErrInvalid, "%q is a %s, not a directory", path, e.Type).Advise("name the folder that holds it")
	}
	scratch := objects.NewOverlay(s.objects)
	part, err := trees.Beneath(scratch, s.content, path, e.ID)
	return &Snapshot{revision: Revision{CA: part.ID()}, content: part, objects: scratch}, err
}

// ArchiveOptions tunes [Snapshot.Archive].
type ArchiveOptions struct {
	Format string                 // "tar" or "zip"
	Prefix string                 // goes in front of each name
	Match  func(path string) bool // if set, picks the files
}

// Check fails with [ErrInvalid] if [Snapshot.Archive] would, before anything is written.
func (o ArchiveOptions) Check() error { return archive.Options(o).Check() }

// Archive streams the files. The bytes depend only on the CA id and on o.
func (s *Snapshot) Archive(ctx context.Context, w io.Writer, o ArchiveOptions) error {
	return archive.Write(ctx, w, s.objects, s.content, archive.Options(o))
}
