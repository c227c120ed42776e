package repo

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/snap/snap/internal/address"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// pointer leads from a directory to its store. There are two copies. The one in
// .snap travels with the directory when it is moved or copied. The one in the home
// folder, filed under the directory's path, is out of reach of what runs inside.
type pointer struct {
	Store     rawString
	Workspace string
	Identity  string    `json:",omitempty"` // in the home folder
	Position  *position `json:",omitempty"` // in .snap: where a copy starts from

	mount *mountRecord
	// replaced is set if the directory that was filed is gone, and another with no pointer stands at its path.
	replaced bool
}

func parsePointer(data []byte, err error) *pointer {
	var p pointer
	if err != nil || json.Unmarshal(data, &p) != nil || !filepath.IsAbs(string(p.Store)) || objects.CheckName(p.Workspace) != nil {
		return nil
	}
	return &p
}

func homePointerPath(home, root string) string {
	return filepath.Join(home, "paths", objects.Sum(objects.KindChunk, []byte(root)).String()[:32])
}

// findPointer returns the nearest working directory at or above start, and whether the home folder knows it.
func findPointer(home, start string) (root string, p *pointer, known bool) {
	for root = start; ; root = filepath.Dir(root) {
		if m := readMountRecord(mountRecordPath(home, root)); m != nil && !m.Parked {
			return root, &pointer{Store: m.Store, Workspace: mountWorkspace(root), mount: m}, true
		}
		local := parsePointer(workdir.ReadPointer(root))
		filed := parsePointer(os.ReadFile(homePointerPath(home, root)))
		if filed != nil && (local == nil || filed.Identity == workdir.Identity(root)) {
			filed.replaced = filed.Identity != workdir.Identity(root)
			return root, filed, true
		}
		// A command run in one workspace must not be able to plant another inside
		// it, with a store and settings of its own making.
		if local != nil && (isInside(string(local.Store), home) || !hasFiledAncestor(home, root)) {
			return root, local, false
		}
		if root == filepath.Dir(root) {
			return "", nil, false
		}
	}
}

func hasFiledAncestor(home, dir string) bool {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(homePointerPath(home, filepath.Dir(dir))); err == nil || readMountRecord(mountRecordPath(home, filepath.Dir(dir))) != nil {
			return true
		}
	}
	return false
}

func isInside(path, dir string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// realPath makes path absolute and resolves the symlinks in as much of it as exists.
// A mount whose server has died cannot be looked at either.
func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	actual, err := filepath.EvalSymlinks(path)
	if (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTCONN)) && path != filepath.Dir(path) {
		actual, err = realPath(filepath.Dir(path))
		return filepath.Join(actual, filepath.Base(path)), err
	}
	return actual, err
}

func locate(path string, o *Options) (start, root string, p *pointer, known bool, err error) {
	if o.Home == "" {
		return "", "", nil, false, errNoHome()
	}
	if o.Home, err = realPath(o.Home); err == nil {
		start, err = realPath(path)
	}
	if err == nil {
		root, p, known = findPointer(o.Home, start)
	}
	return start, root, p, known, err
}

// FindStore returns the folder of the store that the working directory around path uses, without opening it.
func FindStore(path string, o Options) (string, error) {
	start, root, p, _, err := locate(path, &o)
	if err != nil {
		return "", err
	}
	if p == nil {
		return "", errNotWorkspace(start)
	}
	if p.replaced && !isEmptyDir(root) {
		return "", errReplaced(root, p)
	}
	return string(p.Store), nil
}

func errReplaced(root string, p *pointer) error {
	return refuse(ErrNotWorkspace, "%s is not the directory that snap was recording at that path", root).
		try("`snap init` starts a new history; `snap init --store %s` goes on with the old one", p.Store)
}

func isEmptyDir(path string) bool {
	entries, err := entriesIfAny(path)
	return err == nil && len(entries) == 0
}

func errNoHome() error {
	return refuse(ErrInvalid, "a working directory or a mount needs a home folder").try("set SNAP_HOME")
}

func errNotWorkspace(path string) error {
	return refuse(ErrNotWorkspace, "%s is not in a snap working directory", path).try("`snap init` makes it one")
}

// OpenDir opens the working directory that is or holds path. One that was moved
// keeps its place, and a copy becomes a second workspace on the same store.
func OpenDir(ctx context.Context, path string, o Options) (*Dir, error) {
	start, root, p, known, err := locate(path, &o)
	if err != nil {
		return nil, err
	}
	if p == nil {
		return nil, errNotWorkspace(start)
	}
	return openPointer(ctx, root, p, known, o)
}

func openPointer(ctx context.Context, root string, p *pointer, known bool, o Options) (*Dir, error) {
	s, err := Open(string(p.Store), o)
	if errors.Is(err, ErrNotFound) {
		return nil, refuse(ErrNotFound, "the store of %s is gone from %s", root, p.Store).
			try("if it was moved, `snap init --store DIR` points here to it; `snap init` starts a new history")
	} else if err != nil {
		return nil, err
	}
	d := s.newDir(root, p.Workspace)
	if err := d.attach(ctx, p, known); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	// Whatever the caller came for, a span whose process has died is closed now,
	// before later edits can be mistaken for its own.
	if state, _, err := d.read(); err == nil && state.Span != nil && !state.Span.Hooked {
		if t, err := d.joinTurn(ctx); err == nil {
			t.end()
		} else if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EROFS) {
			s.options.Warn("an interrupted run could not be recorded yet: " + err.Error())
		}
	}
	return d, nil
}

// attach brings the two pointers and the state into agreement with where the directory now is.
func (d *Dir) attach(ctx context.Context, p *pointer, known bool) (err error) {
	state, found, err := d.read()
	if err != nil {
		return err
	}
	d.mounted = p.mount != nil
	if d.mounted {
		d.readOnly = p.mount.ReadOnly
		d.staged, err = p.mount.client(state.Label)
		return err
	}
	// A run that is under way may have replaced the directory itself, and must still be recorded.
	// Otherwise only an empty one is offered the history, to restore from. Looking does not claim it.
	if p.replaced && state.Span == nil {
		if !isEmptyDir(d.root) {
			return errReplaced(d.root, p)
		}
		return nil
	}
	identity := workdir.Identity(d.root)
	if found && state.Identity == identity {
		if err := d.leaveIfOvertaken(ctx); err != nil || d.id != p.Workspace {
			return err
		}
	}
	if known && found && state.Identity == identity {
		if local := parsePointer(workdir.ReadPointer(d.root)); local == nil || local.Store != p.Store || local.Workspace != d.id {
			_ = d.writePointer(state.position) // The directory may be read-only.
		}
		return nil
	}
	if found && (known || state.Identity == identity) {
		if state, err = d.load(ctx); err != nil {
			return err
		}
		if old := homePointerPath(d.store.options.Home, string(state.Path)); string(state.Path) != d.root {
			if filed := parsePointer(os.ReadFile(old)); filed != nil && filed.Workspace == d.id {
				_ = disk.Remove(old) // Left behind, it would only offer the history to a new folder there.
			}
		}
	} else {
		d.id, state = newWorkspaceID(), dirState{position: position{Label: DefaultLabel}}
		if p.Position != nil {
			state.position = *p.Position
		}
		if b, err := d.store.beginWrite(ctx); err == nil {
			defer b.Close()
			if errors.Is(d.store.checkWhole(ctx, Revision{}, resolved{Revision: state.Base}), ErrNotFound) {
				d.store.options.Warn("this copy was staged on a commit that has since expired, so all its files count as new")
				state.position = position{Label: state.Label}
			}
		}
	}
	if err := d.register(ctx, state); !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EROFS) {
		return err
	}
	return nil // It can still be read.
}

func newWorkspaceID() string { return strings.ToLower(rand.Text()[:16]) }

func (d *Dir) register(ctx context.Context, state dirState) error {
	state.Path, state.Identity = rawString(d.root), workdir.Identity(d.root)
	d.adopted = state
	if err := d.save(ctx, state); err != nil {
		return err
	}
	data, err := json.Marshal(pointer{Store: rawString(d.store.path), Workspace: d.id, Identity: state.Identity})
	if err != nil {
		return err
	}
	path := homePointerPath(d.store.options.Home, d.root)
	if err := makeHomeFolder(d.store.options.Home, "paths"); err != nil {
		return err
	}
	return disk.WriteFile(path, data)
}

func (d *Dir) writePointer(at position) error {
	data, err := json.Marshal(pointer{Store: rawString(d.store.path), Workspace: d.id, Position: &at})
	if err != nil {
		return err
	}
	return workdir.WritePointer(d.root, append(data, '\n'))
}

// InitDir makes path a working directory, creating it if need be, and touches no
// file in it. Its store is the one at store, made if it is missing, or for "" a
// new one in the home folder. If path already is one, created is false.
func InitDir(ctx context.Context, path, store string, o Options) (d *Dir, created bool, err error) {
	root, found, p, known, err := locate(path, &o)
	if err == nil && IsURL(store) {
		o.Token = cmp.Or(address.Token(store), o.Token)
		var s *Store
		if s, err = Init(store, o); err == nil {
			store, err = s.path, s.Close()
		}
	}
	if err == nil && store != "" {
		store, err = realPath(store)
	}
	if err != nil {
		return nil, false, err
	}
	if store != "" && isInside(store, root) {
		return nil, false, refuse(ErrInvalid, "the store %s would be inside the working directory", store).
			try("choose a folder outside it, where deleting the files cannot take their history too")
	}
	if err := os.MkdirAll(root, 0o777); err != nil {
		return nil, false, err
	}
	state, id := dirState{position: position{Label: DefaultLabel}}, newWorkspaceID()
	switch {
	case found != root:
	case errors.Is(checkFormat(string(p.Store)), ErrNotFound):
		// If the store was moved to the one given, this workspace is still in it.
		id = p.Workspace
	case p.replaced && store != string(p.Store):
		o.withDefaults().Warn(fmt.Sprintf("this history is new; that of the folder that was at %s is still in %s, and `snap --store %[2]s log` shows it", root, p.Store))
	case store == "" || store == string(p.Store):
		p.replaced = false // Naming the old store claims it.
		d, err := openPointer(ctx, root, p, known, o)
		return d, false, err
	default:
		return nil, false, refuse(ErrExists, "%s already has a store, %s", root, p.Store).try("use another directory for the other store")
	}
	if store == "" {
		if err := makeStoresFolder(o.Home); err != nil {
			return nil, false, err
		}
		name := regexp.MustCompile(`[^\w.-]+`).ReplaceAllString(filepath.Base(root), "_")
		store = filepath.Join(o.Home, "stores", name[:min(len(name), 40)]+"-"+newWorkspaceID()[:8])
	}
	s, err := Init(store, o)
	if err != nil {
		return nil, false, err
	}
	d = s.newDir(root, id)
	d.adopted = state
	if state, err = d.load(ctx); err == nil {
		err = d.register(ctx, state)
	}
	if err == nil {
		err = d.writePointer(state.position)
	}
	if err != nil {
		return nil, false, errors.Join(err, s.Close())
	}
	d.warnGitExcludes()
	return d, true, nil
}
