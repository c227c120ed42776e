package repo

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/remotes"
	"github.com/snap/snap/internal/storage"
	"github.com/snap/snap/internal/transfer"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
)

// origin is the remote that holds what a lazy clone lacks. It is reached at the first need.
type origin struct {
	open   func() (*Store, error)
	mu     sync.Mutex
	opened *Store
	err    error
	failed time.Time
}

// promise makes a store that is marked as a lazy clone fetch what it lacks.
func (o Options) promise(opened *storage.Store) {
	name, err := os.ReadFile(opened.Folder.Lazy())
	if err != nil {
		return // If it was there, fsck says what is missing.
	}
	from := &origin{open: func() (*Store, error) {
		table, err := remotes.Read(opened.Folder)
		if err != nil {
			return nil, err
		}
		if table[string(name)] == "" {
			return nil, remotes.Missing(string(name))
		}
		r := newRemote(string(name), string(table[string(name)]))
		return r.open(r.withToken(o.withPassingCache(), table.SharesToken("", r.Location)), false)
	}}
	opened.Packs.Promise(from.reader)
	opened.OnClose(from.close)
}

func (f *origin) reader(ctx context.Context) objects.Reader { return originReader{ctx: ctx, from: f} }

// store tries again after a failure only once a while has passed, since many reads may be waiting.
func (f *origin) store() (*Store, error) {
	const patience = 5 * time.Second
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.opened == nil && (f.err == nil || time.Since(f.failed) > patience) {
		f.opened, f.err = f.open()
		f.failed = time.Now()
	}
	return f.opened, f.err
}

func (f *origin) close() {
	if f.opened != nil {
		f.opened.storage.Close()
	}
}

// originReader reads the remote's objects, and words its failures.
type originReader struct {
	ctx  context.Context
	from *origin
}

func (r originReader) Get(kind objects.Kind, id ID) ([]byte, error) {
	s, err := r.from.store()
	if err != nil {
		return nil, errNotFetched(err)
	}
	data, err := s.ledger.Objects(r.ctx).Get(kind, id)
	return data, errNotFetched(err)
}

func (r originReader) Has(kind objects.Kind, id ID) (bool, error) {
	s, err := r.from.store()
	if err != nil {
		return false, errNotFetched(err)
	}
	has, err := s.ledger.Objects(r.ctx).Trusting().Has(kind, id)
	return has, errNotFetched(err)
}

// errNotFetched drops the kind of err, since a remote that is gone must not pass for a missing file or for damage.
func errNotFetched(err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fault.New(pack.ErrOffline, "this is a lazy clone, and its remote did not supply content that it lacks: %v", err).Try(nextstep.ReachOrigin)
}

// withOrigin makes r answer, in a lazy clone, that it has whatever a read would fetch.
func (s *Store) withOrigin(ctx context.Context, r objects.Reader) objects.Reader {
	if !s.ledger.Packs.IsLazy() {
		return r
	}
	return eitherHas{Reader: r, other: s.ledger.Objects(ctx).Trusting()}
}

type eitherHas struct {
	objects.Reader
	other objects.Reader
}

func (e eitherHas) Has(kind objects.Kind, id ID) (bool, error) {
	if has, err := e.Reader.Has(kind, id); has || err != nil {
		return has, err
	}
	return e.other.Has(kind, id)
}

// IsLazy reports whether the store leaves content on its remote until it is asked for.
func (s *Store) IsLazy() bool {
	_, err := os.Stat(s.ledger.Folder.Lazy())
	return err == nil
}

// isOrigin reports whether a remote is the one that a lazy clone relies on.
func (s *Store) isOrigin(remote string) bool {
	name, err := os.ReadFile(s.ledger.Folder.Lazy())
	return err == nil && string(name) == remote
}

// makeLazy marks a new store. It must be opened again before it reads anything.
func (s *Store) makeLazy(remote string, only []string) error {
	folder := s.ledger.Folder
	if s.ledger.Packs.IsRemote() {
		return fault.New(ErrInvalid, "a store that is reached by URL is read only as it is needed already").Advise("name no store for a lazy clone")
	}
	if workspaces, err := folder.Workspaces(); err != nil || len(workspaces) > 1 {
		return errors.Join(err, fault.New(ErrExists, "a lazy clone needs a store of its own, and %s has other directories", folder.Path).Advise("name a new folder for it"))
	}
	if err := folder.Upgrade(); err != nil {
		return err
	}
	if err := worktree.WritePaths(folder.Disk, folder.Only(), only); err != nil {
		return err
	}
	return folder.Disk.WriteFile(folder.Lazy(), []byte(remote))
}

// FetchAllContent is [Store.Fetch], and then makes a lazy clone whole, so that it needs its remote no more.
// In a working directory that has only some folders, it writes out the others.
func (s *Store) FetchAllContent(ctx context.Context, remote string) (Fetched, error) {
	f, err := s.Fetch(ctx, remote)
	if err != nil {
		return f, err
	}
	if s.IsLazy() {
		if err := s.fill(ctx); err != nil {
			return f, err
		}
	}
	if s.tree == nil || s.tree.IsMount() {
		return f, nil
	}
	tx, err := s.tree.Begin(ctx)
	if err != nil {
		return f, err
	}
	defer tx.End()
	return f, tx.WriteOutAll(ctx)
}

func (s *Store) fill(ctx context.Context) error {
	folder := s.ledger.Folder
	name, err := os.ReadFile(folder.Lazy())
	if err != nil {
		return err
	}
	r, err := s.Remote(ctx, string(name))
	if err != nil {
		return err
	}
	from, err := s.openRemoteToCopy(r)
	if err != nil {
		return err
	}
	defer from.Close()
	if err := transfer.FetchContent(ctx, s.ledger, r.opened(from)); err != nil {
		return err
	}
	k := s.keeper()
	defer k.Checkpoints.Close()
	if err := k.Fill(ctx); err != nil {
		return err
	}
	return folder.Disk.Remove(folder.Lazy())
}
