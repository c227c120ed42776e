package gitbridge

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/snap/snap/objects"
)

// maxDeltaSize is the largest file that is held in memory, to be written as a change to its last version.
const maxDeltaSize = 2 << 20

// earlier is an object that a new one may be written as a delta against.
type earlier struct {
	id   Hash
	data func() ([]byte, error)
}

// treeCache keeps the git bytes of recent trees, for deltas.
type treeCache = lru.Cache[objects.ID, []byte]

// put writes an object unless Dest has it.
func (ex *Exporter) put(kind plumbing.ObjectType, data []byte, base *earlier) (Hash, error) {
	id := hashOf(kind, data)
	if ex.has(id) {
		return id, nil
	}
	pack, err := ex.openPack(id)
	if err != nil {
		return id, err
	}
	if base != nil && pack.takesDelta(base.id) {
		old, err := base.data()
		if err != nil {
			return id, err
		}
		if written, err := pack.addDelta(id, data, base.id, old); written || err != nil {
			return id, err
		}
	}
	return id, pack.add(id, kind, int64(len(data)), bytes.NewReader(data))
}

// openPack returns the pack that id is about to be added to.
func (ex *Exporter) openPack(id Hash) (_ *packWriter, err error) {
	ex.note(id)
	if ex.pack == nil {
		ex.pack, err = newPackWriter(ex.Dest.commonDir)
	}
	return ex.pack, err
}

func (ex *Exporter) blob(ctx context.Context, b objects.Blob, was objects.Entry) (id Hash, err error) {
	if id, ok := ex.exported(b.ID); ok {
		return id, nil
	}
	if b.Size > maxDeltaSize {
		id, err = ex.stream(ctx, b)
	} else {
		var base *earlier
		if p, ok := ex.IDs.exported[was.ID]; ok && was.Type == objects.File && was.Size <= maxDeltaSize {
			base = &earlier{p.git, func() ([]byte, error) { return objects.ReadBytes(ex.Store, was.Blob()) }}
		}
		var data []byte
		if data, err = objects.ReadBytes(ex.Store, b); err == nil {
			id, err = ex.put(plumbing.BlobObject, data, base)
		}
		if ex.Progress != nil {
			ex.Progress(b.Size)
		}
	}
	if err == nil {
		ex.IDs.add(pair{git: id, snap: b.ID, size: b.Size, exports: true})
	}
	return id, cmp.Or(err, ctx.Err())
}

// stream reads a large file twice: for its id, and then only if Dest lacks it.
func (ex *Exporter) stream(ctx context.Context, b objects.Blob) (Hash, error) {
	sum := newHasher(plumbing.BlobObject, b.Size)
	if _, err := io.Copy(sum, watched{ctx, objects.OpenBlob(ex.Store, b), ex.Progress}); err != nil {
		return Hash{}, err
	}
	id := Hash(sum.Sum(nil))
	if ex.has(id) {
		return id, nil
	}
	pack, err := ex.openPack(id)
	if err != nil {
		return id, err
	}
	return id, pack.add(id, plumbing.BlobObject, b.Size, watched{ctx, objects.OpenBlob(ex.Store, b), ex.Progress})
}

// root exports a commit's or tag's tree, which is the one in its annex if it has one.
func (ex *Exporter) root(ctx context.Context, tree, before, annex objects.ID) (Hash, error) {
	id, err := ex.tree(ctx, tree, before)
	if err != nil || annex.IsZero() {
		return id, err
	}
	return ex.annex(ctx, annex)
}

// tree exports a directory. before is what stood in its place, to find bases for deltas.
func (ex *Exporter) tree(ctx context.Context, tree, before objects.ID) (Hash, error) {
	if id, ok := ex.exported(tree); ok {
		return id, nil
	}
	entries, err := objects.ReadTree(ex.Store, tree)
	if err != nil {
		return Hash{}, err
	}
	old, err := objects.ReadTree(ex.Store, before)
	if err != nil {
		return Hash{}, err
	}
	listed, empty := make([]treeEntry, 0, len(entries)), hashOf(plumbing.TreeObject, nil)
	for _, e := range entries {
		g := treeEntry{mode: objects.GitMode(e), name: e.Name}
		switch was := objects.Search(old, e.Name); {
		case !exportable(e) || e.Type == objects.Dir && e.ID == objects.EmptyTree():
			continue
		case e.Type == objects.Dir:
			g.id, err = ex.tree(ctx, e.ID, was.Subtree())
		case e.Type == objects.Gitlink:
			g.id = Hash(e.ID[:])
		default:
			g.id, err = ex.blob(ctx, e.Blob(), was)
		}
		if err != nil {
			return Hash{}, err
		}
		if e.Type != objects.Dir || g.id != empty {
			listed = append(listed, g)
		}
	}
	slices.SortFunc(listed, compareEntries)
	data := encodeTree(listed)
	if ex.trees == nil {
		ex.trees, _ = lru.New[objects.ID, []byte](4096) // It fails only on a size below 1.
	}
	var base *earlier
	if old, ok := ex.trees.Get(before); ok {
		base = &earlier{hashOf(plumbing.TreeObject, old), func() ([]byte, error) { return old, nil }}
	}
	if len(data) <= 64<<10 {
		ex.trees.Add(tree, data)
	}
	id, err := ex.put(plumbing.TreeObject, data, base)
	if err == nil {
		ex.IDs.add(pair{git: id, snap: tree, exports: true})
	}
	return id, err
}

// annex exports the irregular git tree that an annex holds, with all that only it refers to.
func (ex *Exporter) annex(ctx context.Context, annex objects.ID) (Hash, error) {
	entries, err := objects.ReadTree(ex.Store, annex)
	if err != nil {
		return Hash{}, err
	}
	data, err := objects.ReadBytes(ex.Store, objects.Search(entries, annexBytes).Blob())
	if id := hashOf(plumbing.TreeObject, data); err != nil || ex.has(id) {
		return id, err
	}
	for _, e := range entries {
		switch {
		case strings.HasPrefix(e.Name, annexNested):
			_, err = ex.annex(ctx, e.ID)
		case e.Type == objects.Dir:
			_, err = ex.tree(ctx, e.ID, objects.EmptyTree())
		case e.Type == objects.File && e.Name != annexBytes:
			_, err = ex.blob(ctx, e.Blob(), objects.Entry{})
		}
		if err != nil {
			return Hash{}, err
		}
	}
	return ex.put(plumbing.TreeObject, data, nil)
}
