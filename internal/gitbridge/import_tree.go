package gitbridge

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/snap/snap/objects"
)

// Most git trees are exactly what exporting their snap tree gives. One that is not,
// for its spelling or for a name that snap refuses, has an annex: a tree that holds
// its bytes, and under each entry's number whatever else that entry needs.
const (
	annexBytes   = "tree"     // the git tree itself
	annexNested  = "annex-"   // the annex of a subtree
	annexContent = "content-" // a file or subtree that is not in the snapshot
)

func (im *Importer) blob(ctx context.Context, id Hash) (objects.Blob, error) {
	if p, ok := im.known(id, objects.KindChunk); ok {
		return objects.Blob{ID: p.snap, Size: p.size}, nil
	}
	content, err := im.Source.open(id, plumbing.BlobObject)
	if err != nil {
		return objects.Blob{}, err
	}
	defer content.close()
	blob, err := objects.WriteBlob(im.Store, watched{ctx: ctx, Reader: content, progress: im.Progress})
	if err != nil {
		return objects.Blob{}, err
	}
	im.IDs.add(pair{git: id, snap: blob.ID, size: blob.Size, imports: true, exports: true})
	return blob, nil
}

// watched is a reader that reports progress and can be cancelled.
type watched struct {
	ctx context.Context
	io.Reader
	progress func(int64)
}

func (w watched) Read(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := w.Reader.Read(p)
	if w.progress != nil {
		w.progress(int64(n))
	}
	return n, err
}

func (im *Importer) tree(ctx context.Context, id Hash, depth int) (pair, error) {
	if p, ok := im.known(id, objects.KindTree); ok {
		return p, nil
	}
	var data []byte
	var err error
	if id != emptyTree { // git need not store the empty tree.
		data, err = im.Source.read(id, plumbing.TreeObject)
	}
	if err != nil {
		return pair{}, err
	}
	listed, err := parseTree(data)
	if err != nil {
		return pair{}, fmt.Errorf("git tree %s: %w", id, err)
	}
	if depth > objects.MaxDepth {
		return pair{}, fmt.Errorf("git tree %s: it is more than %d directories deep", id, objects.MaxDepth)
	}
	entries := make([]objects.Entry, 0, len(listed))
	var annex []objects.Entry
	regular := true
	names := make(map[string]bool, len(listed))
	for i, g := range listed {
		e, nested, err := im.entry(ctx, g, depth)
		if err != nil {
			return pair{}, err
		}
		if !nested.IsZero() {
			annex = append(annex, named(annexNested, i, objects.DirEntry(nested, objects.ModeMask)))
		}
		regular = regular && g.mode == objects.GitMode(e) && (i == 0 || compareEntries(listed[i-1], g) < 0)
		switch {
		case e.Type == objects.Dir && e.ID == objects.EmptyTree():
			regular = false
			annex = append(annex, named(annexContent, i, e))
		case objects.CheckName(e.Name) != nil || names[e.Name] || !exportable(e) || e.Type == objects.Symlink && (e.Size == 0 || e.Size > objects.MaxTarget):
			regular = false
			if !slices.Contains(im.Dropped, e.Name) {
				im.Dropped = append(im.Dropped, e.Name)
			}
			if e.Type != objects.Dir && e.Type != objects.Gitlink {
				e = objects.FileEntry(e.Blob(), 0o644)
			}
			annex = append(annex, named(annexContent, i, e))
		default:
			entries = append(entries, e)
			names[e.Name] = true
		}
	}
	objects.SortEntries(entries)
	p := pair{git: id, imports: true, exports: regular && len(annex) == 0}
	if p.snap, err = objects.WriteTree(im.Store, entries); err != nil {
		return pair{}, err
	}
	if !p.exports {
		if p.annex, err = im.writeAnnex(data, annex); err != nil {
			return pair{}, err
		}
	}
	im.IDs.add(p)
	return p, nil
}

func named(prefix string, i int, e objects.Entry) objects.Entry {
	e.Name = prefix + strconv.Itoa(i)
	return e
}

func (im *Importer) writeAnnex(data []byte, entries []objects.Entry) (objects.ID, error) {
	blob, err := objects.WriteBytes(im.Store, data)
	if err != nil {
		return objects.ID{}, err
	}
	self := objects.FileEntry(blob, 0o644)
	self.Name = annexBytes
	entries = append(entries, self)
	objects.SortEntries(entries)
	return objects.WriteTree(im.Store, entries)
}

// entry reads a mode as git does, whatever its spelling.
func (im *Importer) entry(ctx context.Context, g treeEntry, depth int) (e objects.Entry, annex objects.ID, err error) {
	mode, err := strconv.ParseUint(g.mode, 8, 32)
	if err != nil {
		return e, annex, fmt.Errorf("%q has the mode %.20q, which is no octal number", g.name, g.mode)
	}
	var blob objects.Blob
	switch mode & 0o170000 {
	case 0o040000:
		var p pair
		p, err = im.tree(ctx, g.id, depth+1)
		e = objects.DirEntry(p.snap, objects.ModeMask)
		annex = p.annex
	case 0o100000:
		blob, err = im.blob(ctx, g.id)
		e = objects.FileEntry(blob, objects.Mode(mode&0o777).ExecutableOnly(objects.File))
	case 0o120000:
		blob, err = im.blob(ctx, g.id)
		e = objects.SymlinkEntry(blob)
	default:
		e = gitlinkTo(g.id)
	}
	e.Name = g.name
	return e, annex, err
}

func gitlinkTo(commit Hash) objects.Entry {
	e := objects.Entry{Type: objects.Gitlink, Size: int64(len(commit))}
	copy(e.ID[:], commit[:])
	return e
}
