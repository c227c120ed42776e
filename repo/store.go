package repo

import (
	"context"
	"os"

	"github.com/snap/snap/internal/address"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/kernel"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/internal/storage"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// DefaultLabel is a store's first label, and what HEAD means outside a working directory.
const DefaultLabel = refs.DefaultLabel

// Store is a history of snapshots. It is safe for concurrent use.
type Store struct {
	handle

	options Options
	storage *storage.Store
	env     worktree.Env
	ledger  *ledger.Ledger
	names   revision.Resolver
	tree    *worktree.Dir // The working directory whose position is HEAD, or nil for a store that was opened alone.
}

// handle is how snap's other surfaces reach a store's parts.
type handle = kernel.Handle

func newStore(opened *storage.Store, env worktree.Env, tree *worktree.Dir, o Options) *Store {
	var head revision.HeadFunc
	if tree != nil {
		head = tree.Head
	}
	names := revision.NewResolver(env.Ledger, head)
	if tree != nil {
		names.Workspace = tree.ID()
	}
	return &Store{
		handle:  kernel.NewHandle(kernel.Parts{Env: env, Names: names, Dir: tree}),
		options: o,
		storage: opened,
		env:     env,
		ledger:  env.Ledger,
		names:   names,
		tree:    tree,
	}
}

// Init opens the store at path, first making one if the folder, or the prefix of a bucket, is missing or empty.
// A new store in a folder is readable by its owner alone.
func Init(path string, o Options) (*Store, error) {
	opened, err := storage.Init(path, disk.PrivateDir, o.storage())
	if err != nil {
		return nil, err
	}
	return newStore(opened, o.env(opened), nil, o), nil
}

// InitShared is [Init] for a store that every member of its folder's group may read and write.
func InitShared(path string, o Options) (*Store, error) {
	if IsURL(path) {
		return nil, fault.New(ErrInvalid, "only a store in a folder can be shared with a group").Advise("a server's tokens, or a bucket's policy, say who may use it")
	}
	opened, err := storage.Init(path, disk.SharedDir, o.storage())
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err != nil || !disk.HasMode(info, disk.SharedDir) {
		opened.Close()
		return nil, fault.New(ErrExists, "the store %s is not shared with a group, and keeps its modes", path).
			Advise("make a shared store in a new folder, on a filesystem that has modes, and push to it")
	}
	return newStore(opened, o.env(opened), nil, o), nil
}

// Open opens the store at path: a folder, s3://BUCKET/PREFIX, or the URL of a server. Reading needs no write access.
func Open(path string, o Options) (*Store, error) {
	opened, err := storage.Open(path, o.storage())
	if err != nil {
		return nil, err
	}
	return newStore(opened, o.env(opened), nil, o), nil
}

// IsURL tells a store's URL from a path.
func IsURL(location string) bool { return address.IsURL(location) }

// StoreFolder is the folder of the store at location. For a URL that is in o.Home, and "" if there is none.
func StoreFolder(location string, o Options) string {
	if !IsURL(location) {
		return location
	}
	return o.home().RemoteFolder(location)
}

// Path is the store's folder.
func (s *Store) Path() string { return s.storage.Folder.Path }

// Location is where the history is: the store's URL, or else its folder.
func (s *Store) Location() string { return s.storage.Location() }

// Close releases the store's open files.
func (s *Store) Close() error {
	s.storage.Close()
	return nil
}

// WithActor names the caller, to the policy and in the reflog entries made under the returned context.
func WithActor(ctx context.Context, name string) context.Context { return ledger.WithActor(ctx, name) }

// CheckPolicies loads and compiles the policies now rather than at their first use.
func (s *Store) CheckPolicies(context.Context) error { return s.ledger.Gate.Load() }

// Resolve finds what a revision names. The empty string is HEAD.
func (s *Store) Resolve(ctx context.Context, rev string) (Revision, error) {
	r, err := s.names.Resolve(ctx, rev)
	if err != nil {
		return Revision{}, err
	}
	return r.Revision, nil
}

// Head returns the current label ("" if detached) and the commit that HEAD names
// (zero before the first). In a working directory that is the commit which the
// files were staged on, even if the label has since moved. No policy is asked.
func (s *Store) Head(ctx context.Context) (label string, at Revision, err error) {
	return s.names.Head(ctx)
}

// lastingReader reads objects for a result that the caller may go on using after ctx has ended.
func lastingReader(ctx context.Context, l *ledger.Ledger) objects.Reader {
	return l.Objects(context.WithoutCancel(ctx))
}

// convertAll translates a list from a package beneath this one. It keeps nil as nil.
func convertAll[From, To any](list []From, convert func(From) To) []To {
	var converted []To
	for _, item := range list {
		converted = append(converted, convert(item))
	}
	return converted
}
