package repo

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// Checkout writes rev into dir, a plain directory that is missing or empty.
func (s *Store) Checkout(ctx context.Context, rev, dir string) (u Update, err error) {
	source, err := s.Snapshot(ctx, rev)
	if err != nil {
		return u, err
	}
	if err := requireEmpty(dir, "name a new or empty directory; `snap restore --from REV PATH` puts files back in a working directory"); err != nil {
		return u, err
	}
	empty := objects.EmptySnapshot()
	if err := objects.CheckSnapshot(s.packs, source.content, empty); err != nil {
		return u, err
	}
	u.To = source.revision
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return u, err
	}
	skipped, err := plainFiles(dir, "writing", s.settings, s.options).Apply(ctx, s.packs, empty, source.content)
	u.Skipped = skippedOf(skipped)
	if err != nil {
		return u, err
	}
	unwritten := pathGroup{}
	for _, s := range skipped {
		unwritten.add(s.Path)
	}
	err = objects.EachChange(s.packs, empty.Files, source.content.Files, nil, func(c Change) error {
		if !unwritten.holds(c.Path) {
			u.Tally.count(c)
		}
		return nil
	})
	if err != nil {
		return u, err
	}
	return u, errIncomplete(u.Skipped, "once that is put right, check out again into an empty directory")
}

func requireEmpty(dir, hint string) error {
	f, err := os.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	if _, err := f.Readdirnames(1); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	return refuse(ErrExists, "%s is not empty", dir).try("%s", hint)
}

// HashOptions tunes [HashDir] and [Store.Verify].
type HashOptions struct {
	NoIgnore bool
}

// Hashed is a directory read afresh, with no cache.
type Hashed struct {
	CA      ID
	Skipped []Skipped
	// Differences is how the directory differs from the revision given to [Store.Verify].
	Differences Diff
}

// HashDir works out the CA id that committing dir to a new store would give, and needs no store.
func HashDir(ctx context.Context, dir string, h HashOptions, o Options) (Hashed, error) {
	settings, err := config.Load(o.UserConfig)
	if err != nil {
		return Hashed{}, invalid(err)
	}
	return hashFiles(ctx, plainFiles(dir, "reading", settings, o.withDefaults()), nil, workdir.Options{Base: objects.EmptySnapshot(), Rules: settings.Ignore, NoIgnore: h.NoIgnore})
}

// Verify proves a restore. It rehashes the files of dir, takes keys and gitlinks
// from rev, and lists what differs, files inside a gitlink too. The CA ids are equal if nothing does.
func (s *Store) Verify(ctx context.Context, dir, rev string, o HashOptions) (Hashed, error) {
	against, err := s.Snapshot(ctx, rev)
	if err != nil {
		return Hashed{}, err
	}
	return hashFiles(ctx, plainFiles(dir, "reading", s.settings, s.options), s.packs, workdir.Options{Base: against.content, Rules: s.settings.Ignore, NoIgnore: o.NoIgnore})
}

func hashFiles(ctx context.Context, files *workdir.Dir, under objects.Reader, o workdir.Options) (Hashed, error) {
	o.HashOnly = true
	store := objects.NewHasher(under)
	now, err := files.Capture(ctx, store, o)
	if err != nil {
		return Hashed{}, err
	}
	// A checkout leaves a gitlink's folder empty, so whatever is in one is a difference.
	o.Force = workdir.FilledGitlinks(files.Root, now)
	if len(o.Force) > 0 {
		if now, err = files.Capture(ctx, store, o); err != nil {
			return Hashed{}, err
		}
	}
	h := Hashed{CA: now.Snapshot.ID(), Skipped: skippedOf(now.Skipped)}
	if failed := failures(h.Skipped); len(failed) > 0 {
		return Hashed{Skipped: h.Skipped}, refuse(ErrUnreadable, "cannot read %s", some(failed)).try("make it readable, or list it in .snapignore")
	}
	if under != nil {
		h.Differences, err = diffSnapshots(store, o.Base, now.Snapshot, nil, workingOpener(store, files.Root))
	}
	return h, err
}
