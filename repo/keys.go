package repo

import (
	"context"
	"io"
	"slices"
	"strings"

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
			keys = append(keys, Key{name, e.Blob()})
		}
	}
	slices.SortFunc(keys, func(a, b Key) int { return strings.Compare(a.Name, b.Name) })
	return keys, err
}

// Value reads a key's value, which may be as large as a file.
func (s *Snapshot) Value(key string) (*io.SectionReader, error) {
	name, err := objects.KeyName(key)
	if err != nil {
		return nil, invalid(err)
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
	return refuse(ErrNotFound, "there is no key %q", key).try("`snap kv ls` lists the keys")
}

// SetKey stages all that value yields as a key's value.
func (w *Workspace) SetKey(key string, value io.Reader) error {
	if _, err := objects.KeyName(key); err != nil {
		return invalid(err)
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
		return invalid(err)
	}
	if old, err := w.keys.Type(name); err != nil {
		return err
	} else if old == 0 && !e.Exists() {
		return errNoKey(key)
	}
	return w.keys.Set(name, e)
}

// Tracked reads the snapshot that supplies the directory's keys: its base, or
// during a merge the result so far.
func (d *Dir) Tracked(ctx context.Context) (*Snapshot, error) {
	state, err := d.settled(ctx)
	if err != nil {
		return nil, err
	}
	if err := d.store.mayPullAt(ctx, string(state.Label), state.Base); err != nil {
		return nil, err
	}
	content, err := state.tracked(d.store.packs)
	if err != nil {
		return nil, err
	}
	if state.Merge != nil {
		state.Base = Revision{CA: state.Merge.Staged}
	}
	return &Snapshot{state.Base, content, d.store.packs}, nil
}

// SetKey commits a key's new value and nothing else, so uncommitted files stay
// uncommitted. During a merge it only stages the value, and the result is zero.
func (d *Dir) SetKey(ctx context.Context, key string, value io.Reader, o PublishOptions) (Published, error) {
	// Reading may wait on a pipe, whose writer may itself need the directory.
	b, err := d.store.beginWrite(ctx)
	if err != nil {
		return Published{}, err
	}
	defer b.Close()
	blob, err := objects.WriteBlob(b, value)
	if err == nil {
		err = b.Sync()
	}
	if err != nil {
		return Published{}, err
	}
	return d.putKey(ctx, key, objects.FileEntry(blob, objects.KeyMode), o)
}

// DeleteKey is [Dir.SetKey] for removing a key.
func (d *Dir) DeleteKey(ctx context.Context, key string, o PublishOptions) (Published, error) {
	return d.putKey(ctx, key, Entry{}, o)
}

func (d *Dir) putKey(ctx context.Context, key string, e Entry, o PublishOptions) (Published, error) {
	t, err := d.joinTurn(ctx)
	if err != nil {
		return Published{}, err
	}
	defer t.end()
	tracked, err := t.state.tracked(t.batch)
	if err != nil {
		return Published{}, err
	}
	t.stage(tracked)
	if p, repeated, err := t.edit(ctx, o, func(w *Workspace) error { return w.putKey(key, e) }); repeated || err != nil {
		return p, err
	}
	if t.state.Merge == nil {
		return t.publish(ctx, o)
	}
	t.state.Merge = t.state.Merge.settledAt([]string{key}, true)
	staged, err := t.staged()
	if err == nil {
		t.state.Merge.Staged, err = objects.WriteSnapshot(t.batch, staged)
	}
	if err == nil {
		err = t.batch.Sync()
	}
	if err != nil {
		return Published{}, err
	}
	return Published{}, t.settle(ctx, t.state.position)
}
