package worktree

import (
	"context"
	"errors"
	"slices"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Open returns a working directory that was found, whose store is that of env. One that
// was moved keeps its workspace, and a copy becomes a second workspace on the same store.
func Open(ctx context.Context, env Env, found *home.Found) (*Dir, error) {
	d := newDir(env, found.Root, found.Workspace)
	if err := d.attach(ctx, found); err != nil {
		return nil, err
	}
	d.closeDeadSpan(ctx)
	d.catchUpWithGit(ctx)
	return d, nil
}

// Create makes the directory root the workspace with an id. If the store knows that id, the workspace keeps its state.
func Create(ctx context.Context, env Env, root, id string) (*Dir, error) {
	d := newDir(env, root, id)
	d.unsaved.Label = refs.DefaultLabel
	state, err := d.Load(ctx)
	if err != nil {
		return nil, err
	}
	if err := d.register(ctx, state); err != nil {
		return nil, err
	}
	if err := d.writePointer(state.Position); err != nil {
		return nil, err
	}
	d.catchUpWithGit(ctx)
	return d, nil
}

// closeDeadSpan ends a span whose process has died, whatever the caller came for, before later edits can be mistaken for its own.
func (d *Dir) closeDeadSpan(ctx context.Context) {
	state, _, err := d.read()
	if err != nil || !slices.ContainsFunc(state.Spans, func(o dirstate.OpenSpan) bool { return !o.Hooked }) {
		return
	}
	tx, err := d.BeginBesideSpan(ctx)
	if err == nil {
		tx.End()
	} else if !fault.IsReadOnly(err) {
		d.Ledger.Report.Warnf("an interrupted run could not be recorded yet: %v", err)
	}
}

// attach brings the two pointers and the state into agreement with where the directory now is.
func (d *Dir) attach(ctx context.Context, found *home.Found) error {
	state, hasState, err := d.read()
	if err != nil {
		return err
	}
	if found.Mount != nil {
		d.readOnly = found.Mount.ReadOnly
		d.throwaway = found.Mount.Private
		d.mount, err = found.Mount.Connect()
		return err
	}
	if f := state.Fork; f != nil && state.Identity == workdir.Identity(d.root) {
		d.throwaway = f.Temporary
		if f.Ready == 0 {
			return errUnfinishedFork(d.root)
		}
	}
	if found.Sibling != "" {
		return d.attachWorktree(ctx, found.Sibling)
	}
	// A run that is under way may have replaced the directory itself, and must still be recorded.
	// Otherwise only an empty one is offered the history, to restore from. Looking does not claim it.
	if found.Replaced && !state.Spans.IsWriting() {
		return found.CheckNotReplaced()
	}

	isSame := hasState && state.Identity == workdir.Identity(d.root)
	if isSame {
		err := d.leaveIfOvertaken(ctx)
		if err != nil || d.ID() != found.Workspace {
			return err
		}
	}
	switch {
	case isSame && found.Filed:
		if found.Path == "" { // Format 1 filed no path, and a directory around this one needs it.
			_ = d.Home.FilePointer(d.root, found.Pointer)
		}
		local := home.LocalPointer(d.root)
		if local == nil || local.Store != found.Store || local.Workspace != d.ID() {
			_ = d.writePointer(state.Position) // The directory may be read-only.
		}
		return nil
	case isSame, hasState && found.Filed:
		err = d.attachMoved(ctx)
	default:
		err = d.attachCopy(ctx, found.Position)
	}
	if fault.IsReadOnly(err) {
		return nil // It can still be read.
	}
	return err
}

// attachMoved keeps the workspace of a directory that has a new path or a new identity.
func (d *Dir) attachMoved(ctx context.Context) error {
	state, err := d.Load(ctx)
	if err != nil {
		return err
	}
	if string(state.Path) != d.root {
		_ = d.Home.RemovePointer(string(state.Path), d.ID()) // Left behind, it would only offer the history to a new folder there.
	}
	return d.register(ctx, state)
}

// attachCopy gives a copy of a directory a workspace of its own. at is where its pointer says that it is, or nil.
func (d *Dir) attachCopy(ctx context.Context, at *dirstate.Position) error {
	d.folder = d.Ledger.Folder.Workspace(home.NewID())
	state := dirstate.State{Position: dirstate.Position{Label: refs.DefaultLabel}}
	if at != nil {
		state.Position = *at
	}
	if b, err := d.Ledger.Begin(ctx); err == nil {
		defer b.Close()
		err := d.Ledger.RequireWhole(ctx, objects.Revision{}, ledger.Resolved{Revision: state.Base})
		if errors.Is(err, fault.ErrNotFound) {
			d.Ledger.Report.Warn("this copy was staged on a commit that has since expired, so all its files count as new")
			state.Position = dirstate.Position{Label: state.Label}
		}
	}
	return d.register(ctx, state)
}

// register saves the state under the directory's present path and identity, and files its pointer.
func (d *Dir) register(ctx context.Context, state dirstate.State) error {
	state.Path = rawjson.String(d.root)
	state.Identity = workdir.Identity(d.root)
	d.unsaved = state
	if err := d.save(ctx, state); err != nil {
		return err
	}
	p := d.pointer()
	p.Identity = state.Identity
	return d.Home.FilePointer(d.root, p)
}

func (d *Dir) writePointer(at dirstate.Position) error {
	p := d.pointer()
	p.Position = &at
	return home.WriteLocalPointer(d.root, p)
}

func (d *Dir) pointer() home.Pointer {
	return home.Pointer{Store: rawjson.String(d.Ledger.Folder.Path), Workspace: d.ID()}
}
