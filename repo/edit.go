package repo

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Edit stages what change does on the head of a label and publishes it as one
// commit. If another writer gets in first, change runs again on the new head,
// unless o.Expected is set. It must not keep the workspace.
func (s *Store) Edit(ctx context.Context, label string, o PublishOptions, change func(*Workspace) error) (Published, error) {
	label, err := s.names.LabelOrCurrent(ctx, label)
	if err != nil {
		return Published{}, err
	}
	b, err := s.ledger.Begin(ctx)
	if err != nil {
		return Published{}, err
	}
	defer b.Close()
	for {
		head, err := s.ledger.LabelHead(ctx, label)
		if err != nil {
			return Published{}, err
		}
		if head.IsZero() {
			if err := requireUnclaimed(ctx, s.ledger.Refs, label); err != nil {
				return Published{}, err
			}
		}
		content, err := objects.SnapshotOf(b, head)
		if err != nil {
			return Published{}, err
		}
		w := newWorkspace(s, &ledger.Draft{Ledger: s.ledger, Batch: b, Label: label, Base: head}, content)
		if p, repeated, err := w.edit(ctx, o, change); repeated || err != nil {
			return p, err
		}
		proposal := w.proposal(ctx, o)
		proposal.WillRetry = o.Expected == ""
		p, err := w.publish(ctx, proposal)
		if !proposal.WillRetry || !fault.Is[*RejectedError](err) {
			return p, err
		}
	}
}

// requireUnclaimed keeps an edit from starting an empty label that would hide a tag or a remote's label.
func requireUnclaimed(ctx context.Context, store refs.Store, name string) error {
	head, err := revision.FindRef(ctx, store, name)
	if err != nil || head.To.IsZero() || head.Ref == refs.Label(name) {
		return err
	}
	return fault.New(ErrInvalid, "%q already names a snapshot, and only a label can be changed", name).Try(nextstep.LabelSnapshot, name)
}

// edit runs change. When a request is repeated its edits may fail for having been
// made already, as a second rename does, and then the first outcome stands.
func (w *Workspace) edit(ctx context.Context, o PublishOptions, change func(*Workspace) error) (p Published, repeated bool, err error) {
	failure := change(w)
	if !errors.Is(failure, ErrNotFound) && !errors.Is(failure, ErrExists) {
		return Published{}, false, failure
	}
	m, found, err := w.earlier(ctx, o)
	if err != nil || !found {
		return Published{}, false, failure
	}
	first, err := ledger.PublishedBy(m, nil)
	return Published(first), true, err
}

// editWith is Edit for a change that needs content, which is read only once.
func (s *Store) editWith(ctx context.Context, label string, o PublishOptions, content io.Reader, change func(*Workspace, Blob) error) (Published, error) {
	var once sync.Once
	var blob Blob
	var err error
	return s.Edit(ctx, label, o, func(w *Workspace) error {
		once.Do(func() { blob, err = objects.WriteBlob(w.batch, content) })
		if err != nil {
			return err
		}
		return change(w, blob)
	})
}

// WriteFile is [Workspace.WriteFile] as one commit on a label.
func (s *Store) WriteFile(ctx context.Context, label, path string, content io.Reader, o PublishOptions) (Published, error) {
	if err := trees.CheckPaths(path); err != nil {
		return Published{}, err
	}
	return s.editWith(ctx, label, o, content, func(w *Workspace, blob Blob) error { return w.putFile(path, blob) })
}

// Remove is [Workspace.Remove] as one commit on a label.
func (s *Store) Remove(ctx context.Context, label, path string, o PublishOptions) (Published, error) {
	return s.Edit(ctx, label, o, func(w *Workspace) error { return w.Remove(path) })
}

// Rename is [Workspace.Rename] as one commit on a label.
func (s *Store) Rename(ctx context.Context, label, from, to string, o PublishOptions) (Published, error) {
	return s.Edit(ctx, label, o, func(w *Workspace) error { return w.Rename(from, to) })
}

// SetKey is [Workspace.SetKey] as one commit on a label.
func (s *Store) SetKey(ctx context.Context, label, key string, value io.Reader, o PublishOptions) (Published, error) {
	return s.editWith(ctx, label, o, value, func(w *Workspace, blob Blob) error {
		return w.putKey(key, objects.FileEntry(blob, objects.KeyMode))
	})
}

// DeleteKey is [Workspace.DeleteKey] as one commit on a label.
func (s *Store) DeleteKey(ctx context.Context, label, key string, o PublishOptions) (Published, error) {
	return s.Edit(ctx, label, o, func(w *Workspace) error { return w.DeleteKey(key) })
}
