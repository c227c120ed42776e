package repo

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/snap/snap/internal/address"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/storage"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
)

// Dir is a working directory: a workspace whose staged changes are real files, or a mount.
// Its methods wait for those of other goroutines and processes.
type Dir struct {
	store  *Store
	ledger *ledger.Ledger
	tree   *worktree.Dir
}

// Store is the directory's store, in which HEAD and the current label are this directory's.
func (d *Dir) Store() *Store { return d.store }

// Root is the directory's absolute path, with symlinks resolved.
func (d *Dir) Root() string { return d.tree.Root() }

// Close closes the store.
func (d *Dir) Close() error { return d.store.Close() }

// newDir attaches a working directory to a store that has been opened. If that fails, it closes the store.
func newDir(opened *storage.Store, o Options, attach func(worktree.Env) (*worktree.Dir, error)) (*Dir, error) {
	env := o.env(opened)
	tree, err := attach(env)
	if err != nil {
		opened.Close()
		return nil, err
	}
	return &Dir{store: newStore(opened, env, tree, o), ledger: env.Ledger, tree: tree}, nil
}

// FindStore returns the folder of the store that the working directory around path uses, without opening it.
func FindStore(path string, o Options) (string, error) {
	h, err := o.home().Resolved()
	if err != nil {
		return "", err
	}
	found, err := h.Locate(path)
	if err != nil {
		return "", err
	}
	if err := found.CheckNotReplaced(); err != nil {
		return "", err
	}
	return string(found.Store), nil
}

// OpenDir opens the working directory that is or holds path. One that was moved
// keeps its place, and a copy becomes a second workspace on the same store.
func OpenDir(ctx context.Context, path string, o Options) (*Dir, error) {
	o, err := o.withRealHome()
	if err != nil {
		return nil, err
	}
	found, err := o.home().Locate(path)
	if err != nil {
		return nil, err
	}
	return openFound(ctx, found, o)
}

func openFound(ctx context.Context, found *home.Found, o Options) (*Dir, error) {
	opened, err := storage.Open(string(found.Store), o.storage())
	if errors.Is(err, ErrNotFound) {
		return nil, fault.New(ErrNotFound, "the store of %s is gone from %s", found.Root, found.Store).Try(nextstep.InitWithMovedStore)
	}
	if err != nil {
		return nil, err
	}
	return newDir(opened, o, func(env worktree.Env) (*worktree.Dir, error) { return worktree.Open(ctx, env, found) })
}

// InitDir makes path a working directory, creating it if need be, and touches no
// file in it. Its store is the one at store, made if it is missing, or for "" a
// new one in the home folder. If path already is one, created is false.
func InitDir(ctx context.Context, path, store string, o Options) (d *Dir, created bool, err error) {
	o, err = o.withRealHome()
	if err != nil {
		return nil, false, err
	}
	root, err := home.RealPath(path)
	if err != nil {
		return nil, false, err
	}
	found := o.home().At(root)
	if IsURL(store) {
		o.Token = cmp.Or(address.Token(store), o.Token)
	}
	store, err = storeFolderFor(root, store, o)
	if err != nil {
		return nil, false, err
	}
	if err := os.MkdirAll(root, 0o777); err != nil {
		return nil, false, err
	}

	id := home.NewID()
	switch {
	case found == nil:
	case found.Sibling != "" && store != "" && store != string(found.Store): // This worktree is to have a store of its own.
	case o.home().Store(string(found.Store)).IsMissing():
		id = found.Workspace // If the store was moved to the one given, this workspace is still in it.
	case found.Replaced && store != string(found.Store):
		step := nextstep.Do(nextstep.ReadOldStore, string(found.Store))
		o.reporter().Warnf("this history is new; that of the folder that was at %s is still in %s, and %s", root, found.Store, o.reporter().Wording.Of(step))
	case store == "" || store == string(found.Store):
		found.Replaced = false // Naming the old store claims it.
		d, err := openFound(ctx, found, o)
		return d, false, err
	default:
		return nil, false, fault.New(ErrExists, "%s already has a store, %s", root, found.Store).Advise("use another directory for the other store")
	}

	if store == "" {
		store, err = o.home().NewStorePath(root)
		if err != nil {
			return nil, false, err
		}
	}
	opened, err := storage.Init(store, disk.PrivateDir, o.storage())
	if err != nil {
		return nil, false, err
	}
	d, err = newDir(opened, o, func(env worktree.Env) (*worktree.Dir, error) { return worktree.Create(ctx, env, root, id) })
	return d, err == nil, err
}

// storeFolderFor returns the real path of the store that was named for the directory root, or "" if none was.
func storeFolderFor(root, store string, o Options) (string, error) {
	if store == "" {
		return "", nil
	}
	if IsURL(store) {
		opened, err := storage.Init(store, disk.PrivateDir, o.storage())
		if err != nil {
			return "", err
		}
		opened.Close()
		store = opened.Folder.Path
	}
	store, err := home.RealPath(store)
	if err != nil {
		return "", err
	}
	if home.IsInside(store, root) {
		return "", fault.New(ErrInvalid, "the store %s would be inside the working directory", store).
			Advise("choose a folder outside it, where deleting the files cannot take their history too")
	}
	return store, nil
}

// Skipped is a path that was not captured or not restored.
type Skipped struct {
	Path   string
	Reason string
	// Failed is set if it could not be read or written, rather than left out by rule.
	Failed bool
}

func skippedOf(list []workdir.Skipped) []Skipped {
	return convertAll(list, func(s workdir.Skipped) Skipped { return Skipped(s) })
}

// Update is the outcome of anything that may overwrite files.
type Update struct {
	Label    string   // the current label afterwards
	From, To Revision // what the files were staged on, before and after
	Changes  []Change // the files that changed on disk, in path order
	Tally    Tally    // of Changes
	// Saved holds the files as they were, if they had uncommitted changes. Restoring
	// the root from it, or else from From, brings them back.
	Saved Revision
	// Replaced lists the private files that were in the way. They are in the checkpoint that ReplacedIn names.
	Replaced   []string
	ReplacedIn string
	Skipped    []Skipped
	// Neighbours lists the paths merged only because edits to neighbouring lines were both kept.
	Neighbours []string
}

func updateOf(u worktree.Update, err error) (Update, error) {
	return Update{
		Label:      u.Label,
		From:       u.From,
		To:         u.To,
		Changes:    u.Changes,
		Tally:      objects.Count(Tally{}, u.Changes...),
		Saved:      u.Saved,
		Replaced:   u.Replaced,
		ReplacedIn: u.ReplacedIn,
		Skipped:    skippedOf(u.Skipped),
		Neighbours: u.Neighbours,
	}, err
}
