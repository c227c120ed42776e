package repo

import (
	"context"
	"os"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
)

// Checkout writes rev into dir, a plain directory that is missing or empty.
func (s *Store) Checkout(ctx context.Context, rev, dir string) (Update, error) {
	source, err := s.Snapshot(ctx, rev)
	if err != nil {
		return Update{}, err
	}
	if err := home.RequireEmpty(dir, nextstep.Do(nextstep.CheckOutElsewhere)); err != nil {
		return Update{}, err
	}
	stored := s.ledger.Objects(ctx)
	empty := objects.EmptySnapshot()
	if err := objects.CheckSnapshot(stored, source.content, empty); err != nil {
		return Update{}, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return Update{}, err
	}
	files := worktree.PlainFiles(dir, "writing", *s.env.Settings, s.ledger.Report)
	files.Disk = s.ledger.Folder.Disk
	skipped, err := files.Apply(ctx, stored, empty, source.content)
	u := Update{To: source.revision, Skipped: skippedOf(skipped)}
	if err != nil {
		return u, err
	}
	unwritten := worktree.PathsOf(skipped)
	err = objects.EachChange(stored, empty.Files, source.content.Files, nil, func(c Change) error {
		if !unwritten.Holds(c.Path) {
			u.Tally = objects.Count(u.Tally, c)
		}
		return nil
	})
	if err != nil {
		return u, err
	}
	return u, worktree.Incomplete(skipped, nextstep.Say("once that is put right, check out again into an empty directory"))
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
		return Hashed{}, fault.Invalid(err)
	}
	return hashFiles(ctx, worktree.PlainFiles(dir, "reading", settings, o.reporter()), nil, workdir.Options{Base: objects.EmptySnapshot(), Rules: settings.Ignore, NoIgnore: h.NoIgnore})
}

// Verify proves a restore. It rehashes the files of dir, takes keys and gitlinks
// from rev, and lists what differs, files inside a gitlink too. The CA ids are equal if nothing does.
func (s *Store) Verify(ctx context.Context, dir, rev string, o HashOptions) (Hashed, error) {
	against, err := s.Snapshot(ctx, rev)
	if err != nil {
		return Hashed{}, err
	}
	files := worktree.PlainFiles(dir, "reading", *s.env.Settings, s.ledger.Report)
	return hashFiles(ctx, files, against.objects, workdir.Options{Base: against.content, Rules: s.env.Settings.Ignore, NoIgnore: o.NoIgnore})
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
	if failed := worktree.Failures(now.Skipped); failed != "" {
		return Hashed{Skipped: h.Skipped}, fault.New(ErrUnreadable, "cannot read %s", failed).Advise("make it readable, or list it in .snapignore")
	}
	if under != nil {
		h.Differences, err = diffSnapshots(store, o.Base, now.Snapshot, nil, worktree.Opener(store, files.Root))
	}
	return h, err
}
