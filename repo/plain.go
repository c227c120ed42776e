package repo

import (
	"context"
	"strings"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/gitview"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/plaindir"
	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
)

// Checkout writes rev into dir, a plain directory that is missing or empty. REV:FOLDER writes only that folder.
func (s *Store) Checkout(ctx context.Context, rev, dir string) (Update, error) {
	return s.checkOut(ctx, rev, dir, plaindir.Dir.Fill)
}

// UpdateCheckout is [Store.Checkout] into a directory that may hold an earlier checkout. It writes only what differs,
// and leaves alone any file that no checkout wrote. If that would lose an edit, it changes nothing and fails with [ErrDirty].
func (s *Store) UpdateCheckout(ctx context.Context, rev, dir string) (Update, error) {
	return s.checkOut(ctx, rev, dir, plaindir.Dir.Update)
}

func (s *Store) checkOut(ctx context.Context, spec, dir string, write func(plaindir.Dir, context.Context, objects.Snapshot) (plaindir.Written, error)) (Update, error) {
	rev, folder, _ := revision.SplitPath(spec)
	whole, err := s.Snapshot(ctx, rev)
	if err != nil {
		return Update{}, err
	}
	source, err := whole.WithContext(ctx).Folder(strings.TrimSuffix(folder, "/"))
	if err != nil {
		return Update{}, err
	}
	if workspaceAt(s.env.Home, dir) != nil && !home.IsEmptyDir(dir) {
		return Update{}, fault.New(ErrExists, "%s is a working directory", dir).Try(nextstep.CheckOutElsewhere)
	}
	files := worktree.PlainFiles(dir, "writing", *s.env.Settings, s.ledger.Report)
	files.Disk = s.ledger.Folder.Disk
	written, err := write(plaindir.Dir{Files: files, Objects: s.withOrigin(ctx, source.objects), Home: s.env.Home}, ctx, source.content)
	u := Update{To: source.revision, Tally: written.Tally, Skipped: skippedOf(written.Skipped)}
	if err != nil {
		return u, err
	}
	return u, worktree.Incomplete(written.Skipped, nextstep.Say("once that is put right, check out again into an empty directory"))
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

// HashDir works out the CA id that committing dir to a new store would give, and needs no store. Unless dir is
// the root of a working directory, only its own files count, and no setting of snap's or git's.
func HashDir(ctx context.Context, dir string, h HashOptions, o Options) (Hashed, error) {
	var settingsFiles []string
	found := workspaceAt(o.home(), dir)
	if found != nil {
		settingsFiles = []string{o.UserConfig, o.home().Store(string(found.Store)).Config()}
	}
	settings, err := config.Load(settingsFiles...)
	if err != nil {
		return Hashed{}, fault.Invalid(err)
	}
	files := worktree.PlainFiles(dir, "reading", settings, o.reporter())
	return hashFiles(ctx, files, found, nil, workdir.Options{Base: objects.EmptySnapshot(), Rules: settings.Ignore, NoIgnore: h.NoIgnore})
}

// workspaceAt returns the working directory of real files whose root is dir, or nil.
func workspaceAt(h home.Folder, dir string) *home.Found {
	h, homeErr := h.Resolved()
	root, pathErr := home.RealPath(dir)
	if homeErr != nil || pathErr != nil {
		return nil
	}
	found := h.At(root)
	if found == nil || found.Replaced || found.Mount != nil {
		return nil
	}
	return found
}

// Verify proves a restore. It rehashes the files of dir, takes keys and gitlinks
// from rev, and lists what differs, files inside a gitlink too. The CA ids are equal if nothing does.
func (s *Store) Verify(ctx context.Context, dir, rev string, o HashOptions) (Hashed, error) {
	against, err := s.Snapshot(ctx, rev)
	if err != nil {
		return Hashed{}, err
	}
	files := worktree.PlainFiles(dir, "reading", *s.env.Settings, s.ledger.Report)
	options := workdir.Options{Base: against.content, Rules: s.env.Settings.Ignore, NoIgnore: o.NoIgnore}
	return hashFiles(ctx, files, workspaceAt(s.env.Home, dir), against.objects, options)
}

// hashFiles heeds what git ignores and tracks only if the files are those of a workspace, which may be nil.
func hashFiles(ctx context.Context, files *workdir.Dir, workspace *home.Found, under objects.Reader, o workdir.Options) (_ Hashed, err error) {
	var view gitview.View
	if workspace != nil {
		view, err = gitview.Viewer{Root: workspace.Root}.Look(ctx)
		if err != nil {
			return Hashed{}, err
		}
		o = worktree.WithGitRules(o, view)
	}
	o.HashOnly = true
	store := objects.NewHasher(under)
	now, err := files.Capture(ctx, store, o)
	if err != nil {
		return Hashed{}, err
	}
	// A checkout leaves a gitlink's folder empty, so whatever is in one is a difference.
	o.Force = workdir.FilledGitlinks(files.Root, now)
	if under == nil { // A revision says for itself which ignored files are tracked.
		o.Force = append(o.Force, worktree.TrackedByGit(files.Root, o, view, now.Ignored)...)
	}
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
