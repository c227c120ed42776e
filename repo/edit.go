package repo

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/snap/snap/objects"
)

// Edit stages what change does on the head of a label and publishes it as one
// commit. If another writer gets in first, change runs again on the new head,
// unless o.Expected is set. It must not keep the workspace.
func (s *Store) Edit(ctx context.Context, label string, o PublishOptions, change func(*Workspace) error) (Published, error) {
	label, err := s.labelOrCurrent(ctx, label)
	if err != nil {
		return Published{}, err
	}
	b, err := s.beginWrite(ctx)
	if err != nil {
		return Published{}, err
	}
	defer b.Close()
	for {
		head, err := s.labelHead(ctx, label)
		if err == nil && head.IsZero() {
			err = s.checkUnclaimed(ctx, label)
		}
		if err != nil {
			return Published{}, err
		}
		w, err := s.newWorkspace(b, label, head)
		if err != nil {
			return Published{}, err
		}
		if p, repeated, err := w.edit(ctx, o, change); repeated || err != nil {
			return p, err
		}
		w.willRetry = o.Expected == ""
		if p, err := w.Publish(ctx, o); !w.willRetry || !is[*RejectedError](err) {
			return p, err
		}
	}
}

// checkUnclaimed keeps an edit from starting an empty label that would hide a tag or a remote's label.
func (s *Store) checkUnclaimed(ctx context.Context, name string) error {
	for _, ref := range refsCalled(name) {
		if head, err := s.refs.Head(ctx, ref); err != nil {
			return err
		} else if !head.To.IsZero() && ref != labelRef(name) {
			return refuse(ErrInvalid, "%q already names a snapshot, and only a label can be changed", name).
				try("`snap label NEW %s` makes a label there", name)
		}
	}
	return nil
}

// edit runs change. When a request is repeated its edits may fail for having been
// made already, as a second rename does, and then the first outcome stands.
func (w *Workspace) edit(ctx context.Context, o PublishOptions, change func(*Workspace) error) (p Published, repeated bool, err error) {
	if err = change(w); errors.Is(err, ErrNotFound) || errors.Is(err, ErrExists) {
		if m, found, receiptErr := w.store.earlier(ctx, w.request(o)); found && receiptErr == nil {
			p, err = outcome(m, nil)
			return p, true, err
		}
	}
	return p, false, err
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
	if err := checkPaths([]string{path}); err != nil {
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
