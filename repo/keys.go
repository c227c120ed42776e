package repo

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/objects"
)

// Key is a name in a snapshot's key-value state, with the id and size of its value.
type Key struct {
	Name  string
	Value Blob
}

// Keys lists the keys that start with prefix, sorted.
func (s *Snapshot) Keys(prefix string) (keys []Key, err error) {
	entries, err := objects.ReadTree(s.objects, s.content.Keys)
	for _, e := range entries {
		if name := objects.KeyOf(e.Name); strings.HasPrefix(name, prefix) {
			keys = append(keys, Key{Name: name, Value: e.Blob()})
		}
	}
	slices.SortFunc(keys, func(a, b Key) int { return strings.Compare(a.Name, b.Name) })
	return keys, err
}

// Value reads a key's value, which may be as large as a file.
func (s *Snapshot) Value(key string) (*io.SectionReader, error) {
	name, err := objects.KeyName(key)
	if err != nil {
		return nil, fault.Invalid(err)
	}
	e, err := objects.Find(s.objects, s.content.Keys, name)
	if err != nil {
		return nil, err
	}
	if !e.Exists() {
		return nil, errNoKey(key)
	}
	return objects.OpenBlob(s.objects, e.Blob()), nil
}

func errNoKey(key string) error {
	return fault.New(ErrNotFound, "there is no key %q", key).Try(nextstep.ListKeys)
}

// SetKey stages all that value yields as a key's value.
func (w *Workspace) SetKey(key string, value io.Reader) error {
	if _, err := objects.KeyName(key); err != nil {
		return fault.Invalid(err)
	}
	blob, err := objects.WriteBlob(w.batch, value)
	if err != nil {
		return err
	}
	return w.putKey(key, objects.FileEntry(blob, objects.KeyMode))
}

// DeleteKey stages the removal of a key.
func (w *Workspace) DeleteKey(key string) error { return w.putKey(key, Entry{}) }

func (w *Workspace) putKey(key string, e Entry) error {
	w.note("key", key, e.ID.String())
	name, err := objects.KeyName(key)
	if err != nil {
		return fault.Invalid(err)
	}
	old, err := w.keys.Type(name)
	if err != nil {
		return err
	}
	if old == 0 && !e.Exists() {
		return errNoKey(key)
	}
	return w.keys.Set(name, e)
}

// Tracked reads the snapshot that supplies the directory's keys: its base, or
// during a merge the result so far.
func (d *Dir) Tracked(ctx context.Context) (*Snapshot, error) {
	state, err := d.tree.LoadForReading(ctx)
	if err != nil {
		return nil, err
	}
	if err := d.ledger.Gate.MayPullAt(ctx, string(state.Label), state.Base); err != nil {
		return nil, err
	}
	content, err := state.Tracked(d.ledger.Objects(ctx))
	if err != nil {
		return nil, err
	}
	at := state.Base
	if state.Merge != nil {
		at = Revision{CA: state.Merge.Staged}
	}
	return newSnapshot(ctx, d.ledger, at, content), nil
}

// SetKey commits a key's new value and nothing else, so uncommitted files stay
// uncommitted. During a merge it only stages the value, and the result is zero.
func (d *Dir) SetKey(ctx context.Context, key string, value io.Reader, o PublishOptions) (Published, error) {
	// Reading may wait on a pipe, whose writer may itself need the directory.
	b, err := d.ledger.Begin(ctx)
	if err != nil {
		return Published{}, err
	}
	defer b.Close()
	blob, err := objects.WriteBlob(b, value)
	if err != nil {
		return Published{}, err
	}
	if err := b.Sync(); err != nil {
		return Published{}, err
	}
	return d.putKey(ctx, key, objects.FileEntry(blob, objects.KeyMode), o)
}

// DeleteKey is [Dir.SetKey] for removing a key.
func (d *Dir) DeleteKey(ctx context.Context, key string, o PublishOptions) (Published, error) {
	return d.putKey(ctx, key, Entry{}, o)
}

func (d *Dir) putKey(ctx context.Context, key string, e Entry, o PublishOptions) (Published, error) {
	tx, err := d.tree.BeginBesideSpan(ctx)
	if err != nil {
		return Published{}, err
	}
	defer tx.End()
	tracked, err := tx.State.Tracked(tx.Batch)
	if err != nil {
		return Published{}, err
	}
	w := newWorkspace(d.store, tx.Draft, tracked)
	p, repeated, err := w.edit(ctx, o, func(w *Workspace) error { return w.putKey(key, e) })
	if repeated || err != nil {
		return p, err
	}
	proposal := w.proposal(ctx, o)
	proposal.Snapshot, err = w.staged()
	if err != nil {
		return Published{}, err
	}
	if tx.State.Merge == nil {
		published, err := tx.Commit(ctx, proposal)
		return Published(published), err
	}

	next := tx.State.Position
	next.Merge = next.Merge.SettledAt([]string{key}, true)
	next.Merge.Staged, err = objects.WriteSnapshot(tx.Batch, proposal.Snapshot)
	if err != nil {
		return Published{}, err
	}
	if err := tx.Batch.Sync(); err != nil {
		return Published{}, err
	}
	return Published{}, tx.SetPosition(ctx, next)
}
