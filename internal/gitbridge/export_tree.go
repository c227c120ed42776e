package gitbridge

import (
	"bytes"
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

// deltaBase is an object that a new one may be written as a delta against.
type deltaBase struct {
	id   Hash
	data func() ([]byte, error)
}

// treeCache keeps the git bytes of recent trees, for deltas.
type treeCache = lru.Cache[objects.ID, []byte]

// put writes an object unless Dest has it.
func (ex *Exporter) put(kind plumbing.ObjectType, data []byte, base *deltaBase) (Hash, error) {
	id := hashOf(kind, data)
	if ex.has(id) {
		return id, nil
	}
	ex.noteLargeFile(data)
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
	ex.markPresent(id)
	if ex.pack == nil {
		ex.pack, err = newPackWriter(ex.Dest)
	}
	return ex.pack, err
}

func (ex *Exporter) blob(ctx context.Context, b objects.Blob, was objects.Entry) (id Hash, err error) {
	if p, ok := ex.IDs.bySnap(b.ID); ok && ex.has(p.git) {
		return p.git, nil
	}
	if b.Size > maxDeltaSize {
		id, err = ex.stream(ctx, b)
	} else {
		id, err = ex.smallBlob(b, was)
	}
	if err != nil {
		return id, err
	}
	ex.IDs.add(pair{git: id, snap: b.ID, size: b.Size, exports: true})
	return id, ctx.Err()
}

// smallBlob reads a file into memory, so that it can be written as a delta against was, its last version.
func (ex *Exporter) smallBlob(b objects.Blob, was objects.Entry) (Hash, error) {
	var base *deltaBase
	if p, ok := ex.IDs.exported[was.ID]; ok && was.Type == objects.File && was.Size <= maxDeltaSize {
		base = &deltaBase{p.git, func() ([]byte, error) { return objects.ReadBytes(ex.Store, was.Blob()) }}
	}
	data, err := objects.ReadBytes(ex.Store, b)
	if err != nil {
		return Hash{}, err
	}
	if ex.Progress != nil {
		ex.Progress(b.Size)
	}
	return ex.put(plumbing.BlobObject, data, base)
}

// stream reads a large file twice: for its id, and then only if Dest lacks it.
func (ex *Exporter) stream(ctx context.Context, b objects.Blob) (Hash, error) {
	sum := newHasher(plumbing.BlobObject, b.Size)
	if _, err := io.Copy(sum, watched{ctx: ctx, Reader: objects.OpenBlob(ex.Store, b), progress: ex.Progress}); err != nil {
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
	return id, pack.add(id, plumbing.BlobObject, b.Size, watched{
		ctx:      ctx,
		Reader:   objects.OpenBlob(ex.Store, b),
		progress: ex.Progress,
	})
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
	if p, ok := ex.IDs.bySnap(tree); ok && ex.hasWhole(p.git) {
		return p.git, nil
	}
	entries, err := objects.ReadTree(ex.Store, tree)
	if err != nil {
		return Hash{}, err
	}
	old, err := objects.ReadTree(ex.Store, before)
	if err != nil {
		return Hash{}, err
	}
	listed := make([]treeEntry, 0, len(entries))
	for _, e := range entries {
		id, err := ex.entry(ctx, e, objects.Search(old, e.Name))
		if err != nil {
			return Hash{}, err
		}
		if !id.IsZero() {
			listed = append(listed, treeEntry{mode: objects.GitMode(e), name: e.Name, id: id})
		}
	}
	id, err := ex.putTree(tree, before, listed)
	if err != nil {
		return id, err
	}
	ex.IDs.add(pair{git: id, snap: tree, exports: true})
	ex.markSound(id)
	return id, nil
}

// entry exports one entry as it is. It gives no id for one that git cannot hold. was is what stood in its place.
func (ex *Exporter) entry(ctx context.Context, e, was objects.Entry) (Hash, error) {
	switch {
	case !fitsInGit(e):
		return Hash{}, nil
	case e.Type == objects.Dir:
		id, err := ex.tree(ctx, e.ID, was.Subtree())
		return unlessEmpty(id), err
	case e.Type == objects.Gitlink:
		return Hash(e.ID[:]), nil
	}
	return ex.blob(ctx, e.Blob(), was)
}

func fitsInGit(e objects.Entry) bool {
	return exportable(e) && (e.Type != objects.Dir || e.ID != objects.EmptyTree())
}

var emptyTree = hashOf(plumbing.TreeObject, nil)

func unlessEmpty(tree Hash) Hash {
	if tree == emptyTree {
		return Hash{}
	}
	return tree
}

// putTree sorts and writes the git tree that stands for tree, as a delta against the one that stood for before.
func (ex *Exporter) putTree(tree, before objects.ID, listed []treeEntry) (Hash, error) {
	slices.SortFunc(listed, compareEntries)
	data := encodeTree(listed)
	if ex.trees == nil {
		ex.trees, _ = lru.New[objects.ID, []byte](4096) // It fails only on a size below 1.
	}
	var base *deltaBase
	if old, ok := ex.trees.Get(before); ok {
		base = &deltaBase{hashOf(plumbing.TreeObject, old), func() ([]byte, error) { return old, nil }}
	}
	if len(data) <= 64<<10 {
		ex.trees.Add(tree, data)
	}
	return ex.put(plumbing.TreeObject, data, base)
}

// annex exports the irregular git tree that an annex holds, with all that only it refers to.
func (ex *Exporter) annex(ctx context.Context, annex objects.ID) (Hash, error) {
	entries, err := objects.ReadTree(ex.Store, annex)
	if err != nil {
		return Hash{}, err
	}
	data, err := objects.ReadBytes(ex.Store, objects.Search(entries, annexBytes).Blob())
	if err != nil {
		return Hash{}, err
	}
	if id := hashOf(plumbing.TreeObject, data); ex.hasWhole(id) {
		return id, nil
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
