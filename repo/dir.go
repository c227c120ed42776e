package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// Dir is a working directory: a workspace whose staged changes are real files, or a mount.
// Its methods take turns with those of other goroutines and processes.
type Dir struct {
	store   *Store
	root    string
	id      string
	adopted dirState // stands in for a state that has not been, or cannot be, written

	mounted  bool
	readOnly bool        // it is mounted so, by another process
	staged   stagedFiles // set if mounted
}

// Skipped is a path that was not captured or not restored.
type Skipped struct {
	Path   string
	Reason string
	// Failed is set if it could not be read or written, rather than left out by rule.
	Failed bool
}

func (s *Store) newDir(root, id string) *Dir {
	s.dir = &Dir{store: s, root: root, id: id}
	return s.dir
}

// Store is the directory's store, in which HEAD and the current label are this directory's.
func (d *Dir) Store() *Store { return d.store }

// Root is the directory's absolute path, with symlinks resolved.
func (d *Dir) Root() string { return d.root }

// Close closes the store.
func (d *Dir) Close() error { return d.store.Close() }

// turn is one operation's exclusive hold on a directory.
type turn struct {
	*Workspace
	dir   *Dir
	state dirState
	lock  *disk.Lock
	// reverting keeps uncommitted insertions that touch the lines being undone.
	reverting bool
	confirmed bool // a first snapshot has been agreed to
}

// takeTurn is joinTurn for what cannot happen beside an action.
func (d *Dir) takeTurn(ctx context.Context) (*turn, error) {
	t, err := d.joinTurn(ctx)
	if err != nil {
		return nil, err
	}
	if err := t.alone(); err != nil {
		t.end()
		return nil, err
	}
	return t, nil
}

// joinTurn waits for the directory, and finishes whatever a killed process left undone.
func (d *Dir) joinTurn(ctx context.Context) (*turn, error) {
	if d.readOnly {
		return nil, refuse(syscall.EROFS, "%s is mounted read-only", d.root).try("unmount it, and mount it again without --read-only")
	}
	lock, err := d.lockOwnWorkspace(ctx)
	if err != nil {
		return nil, err
	}
	b, err := d.store.beginWrite(ctx)
	if err != nil {
		lock.Release()
		return nil, err
	}
	t := &turn{Workspace: &Workspace{store: d.store, batch: b, owner: d.id}, dir: d, lock: lock}
	if t.state, err = d.load(ctx); err == nil {
		t.label, t.base = string(t.state.Label), t.state.Base
		err = t.resume(ctx)
	}
	if err == nil {
		err = t.reap(ctx)
	}
	if err != nil {
		t.end()
		return nil, err
	}
	return t, nil
}

func (t *turn) end() {
	t.lock.Release()
	t.batch.Close()
}

// settle records that the files are now staged on at.
func (t *turn) settle(ctx context.Context, at position) error {
	moved := at.Base != t.state.Base
	t.state.position, t.state.Restoring = at, nil
	t.label, t.base = string(at.Label), at.Base
	// The files and the label have changed by now, so a cancelled caller must not stop the record.
	err := t.dir.save(context.WithoutCancel(ctx), t.state)
	if err == nil && moved {
		t.dir.unstage(at.Base)
	}
	return err
}

// here is the current label at another commit.
func (t *turn) here(base Revision) position { return position{Label: t.state.Label, Base: base} }

// tracked is the snapshot that supplies a capture's keys and tracked paths.
func (p position) tracked(r objects.Reader) (objects.Snapshot, error) {
	if p.Merge != nil {
		return objects.ReadSnapshot(r, p.Merge.Staged)
	}
	return p.Base.snapshot(r)
}

// capture stores the files as they are now.
func (t *turn) capture(ctx context.Context, o workdir.Options) (c workdir.Captured, err error) {
	if err := t.confirmFirst(ctx); err != nil {
		return c, err
	}
	if o.Base == (objects.Snapshot{}) {
		if o.Base, err = t.state.tracked(t.batch); err != nil {
			return c, err
		}
	}
	o.Distrust, o.Rules = t.store.packs.Damaged(), t.store.settings.Ignore
	return t.dir.files("reading").Capture(ctx, t.batch, o)
}

// confirmFirst asks before the first snapshot of a folder that could fill the disk.
// A span or a rewrite that is under way was agreed to when it began.
func (t *turn) confirmFirst(ctx context.Context) error {
	o, root := t.store.options, t.dir.root
	if !t.base.IsZero() || t.confirmed || t.dir.mounted || t.state.Span != nil || t.state.Restoring != nil {
		return nil
	}
	home, err := realPath(cmp.Or(o.UserHome, "/"))
	if root != "/" && (err != nil || !isInside(home, root)) {
		return nil
	}
	t.confirmed = o.ConfirmFirst != nil && o.ConfirmFirst(root)
	if t.confirmed {
		return nil
	}
	return cmp.Or(ctx.Err(), error(refuse(ErrInvalid, "a first snapshot of %s would copy your whole home folder, and could fill the disk", root).
		try("run `snap init` in the project's own folder; or list what to leave out in .snapignore, and go ahead with `snap commit --yes`")))
}

// idle refuses to start something new in the middle of a merge.
func (t *turn) idle() error {
	if m := t.state.Merge; m != nil {
		return refuse(ErrBusy, "a %s is in progress", m.verb()).try("settle its conflicts and `snap commit`, or `snap %s --abort`", m.verb())
	}
	return nil
}

// current refuses to build on a base that the label has left.
func (t *turn) current(ctx context.Context) error {
	if t.label == "" {
		return nil
	}
	head, err := t.store.labelHead(ctx, t.label)
	if err != nil {
		return err
	}
	return t.checkBase(head)
}

func skippedOf(list []workdir.Skipped) []Skipped {
	out := make([]Skipped, len(list))
	for i, s := range list {
		out[i] = Skipped(s)
	}
	return out
}

// failures words the paths that could not be read or written.
func failures(list []Skipped) (failed []string) {
	for _, s := range list {
		if s.Failed {
			failed = append(failed, fmt.Sprintf("%q (%s)", s.Path, s.Reason))
		}
	}
	return failed
}

func checkPaths(paths []string) error {
	for _, path := range paths {
		if _, err := objects.SplitPath(path); err != nil {
			return refuse(errors.Join(ErrInvalid, err), "%v", err).try("a path is relative to the root, and cannot lead into .git or .snap")
		}
	}
	return nil
}

// requirePaths refuses a path that is in neither snapshot.
func requirePaths(r objects.Reader, paths []string, a, b objects.Snapshot) error {
	for _, path := range paths {
		e, err := objects.Lookup(r, a.Files, path)
		if err == nil && !e.Exists() {
			e, err = objects.Lookup(r, b.Files, path)
		}
		if err != nil {
			return err
		}
		if !e.Exists() {
			return refuse(ErrNotFound, "%q does not exist, or is ignored", path).
				try("check the spelling; a line `!PATH` in .snapignore tracks an ignored file")
		}
	}
	return nil
}
