package gitbridge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// Exporter turns a store's objects into git's. The ids that it gives depend on those objects alone.
type Exporter struct {
	Store   objects.Reader
	History merge.History
	IDs     *IDMap
	// Dest receives what it lacks, once [Exporter.Flush] is called. With none, only ids are worked out.
	Dest *Repository
	// Done, if set, hears of each commit, at a moment when all that has been written is whole.
	Done     func() error
	Progress func(bytes int64)

	pack    *packWriter
	present map[Hash]bool // in Dest or on its way there
	cut     []Hash        // exported commits whose parents are missing
	trees   *treeCache
}

func (ex *Exporter) has(id Hash) bool {
	if ex.Dest == nil || ex.present[id] {
		return true
	}
	has := ex.Dest.Has(id)
	if has {
		ex.markPresent(id)
	}
	return has
}

func (ex *Exporter) markPresent(id Hash) {
	if ex.present == nil {
		ex.present = map[Hash]bool{}
	}
	ex.present[id] = true
}

// exported returns the git id of an object that needs no exporting.
func (ex *Exporter) exported(id objects.ID) (Hash, bool) {
	p, ok := ex.IDs.bySnap(id)
	return p.git, ok && ex.has(p.git)
}

// Export converts what a label or tag names, and all that it leads to.
func (ex *Exporter) Export(ctx context.Context, t Target) (Hash, error) {
	if t.Kind == objects.KindCommit {
		return ex.commit(ctx, t.ID)
	}
	tag, err := objects.ReadTag(ex.Store, t.ID)
	if err != nil {
		return Hash{}, err
	}
	var target Hash
	kind := plumbing.TagObject
	switch tag.Kind {
	case objects.KindCommit:
		kind = plumbing.CommitObject
		fallthrough
	case objects.KindTag:
		target, err = ex.Export(ctx, Target{tag.Kind, tag.Target})
	case objects.KindTree:
		kind = plumbing.TreeObject
		target, err = ex.root(ctx, tag.Target, objects.EmptyTree(), tag.Origin.Annex)
	case objects.KindChunk, objects.KindList:
		kind = plumbing.BlobObject
		target, err = ex.blob(ctx, objects.Blob{ID: tag.Target, Size: tag.Size}, objects.Entry{})
	default:
		err = fmt.Errorf("git cannot tag a %s", tag.Kind)
	}
	if err != nil || tag.Origin.Data == lightweight {
		return target, err
	}
	o := originOf(tag.Origin, tag.Message)
	if o.header == "" {
		o = textObject{
			fmt.Sprintf("object %s\ntype %s\ntag %s\ntagger %s\n\n", target, kind, strings.Join(strings.Fields(tag.Name), "-"), formatSignature(tag.Tagger)),
			formatMessage(tag.Message),
		}
	}
	return ex.put(plumbing.TagObject, o.bytes(), nil)
}

// Holds reports whether Dest has a commit, or will once it is flushed.
func (ex *Exporter) Holds(ctx context.Context, commit objects.ID) (bool, error) {
	dry := Exporter{Store: ex.Store, History: ex.History, IDs: ex.IDs}
	id, err := dry.commit(ctx, commit)
	return err == nil && ex.has(id), err
}

// Whole reports whether what has been exported can be flushed: no object was broken off.
func (ex *Exporter) Whole() bool { return ex.pack == nil || !ex.pack.writing }

// commit keeps its own stack, since a history can be a million commits deep.
func (ex *Exporter) commit(ctx context.Context, tip objects.ID) (Hash, error) {
	for stack := []objects.ID{tip}; len(stack) > 0; {
		id := stack[len(stack)-1]
		if _, ok := ex.exported(id); ok {
			stack = stack[:len(stack)-1]
			continue
		}
		if err := ctx.Err(); err != nil {
			return Hash{}, err
		}
		c, err := ex.History(id)
		if err != nil {
			return Hash{}, err
		}
		if c.Origin.Data != "" {
			if git := hashOf(plumbing.CommitObject, originOf(c.Origin, c.Message).bytes()); ex.has(git) {
				ex.IDs.add(pair{git: git, snap: id, exports: true})
				continue
			}
		}
		var parents []Hash
		for _, parent := range slices.Backward(c.Parents) {
			if git, ok := ex.exported(parent); ok {
				parents = slices.Insert(parents, 0, git)
			} else {
				stack = append(stack, parent)
			}
		}
		if len(parents) == len(c.Parents) {
			if err := ex.write(ctx, id, c, parents); err != nil {
				return Hash{}, fmt.Errorf("exporting commit %s: %w", id.Short(), err)
			}
		}
	}
	git, _ := ex.exported(tip)
	return git, nil
}

func (ex *Exporter) filesOf(commit objects.Commit) (objects.ID, error) {
	snapshot, err := objects.ReadSnapshot(ex.Store, commit.Snapshot)
	return snapshot.Files, err
}

// filesBefore returns the tree of a commit's first parent, or the empty tree.
func (ex *Exporter) filesBefore(c objects.Commit) (objects.ID, error) {
	if len(c.Parents) == 0 {
		return objects.EmptyTree(), nil
	}
	parent, err := ex.History(c.Parents[0])
	if err != nil {
		return objects.ID{}, err
	}
	return ex.filesOf(parent)
}

func (ex *Exporter) write(ctx context.Context, id objects.ID, c objects.Commit, parents []Hash) error {
	files, err := ex.filesOf(c)
	if err != nil {
		return err
	}
	before, err := ex.filesBefore(c)
	if err != nil {
		return err
	}
	tree, err := ex.root(ctx, files, before, c.Origin.Annex)
	if err != nil {
		return err
	}
	o := originOf(c.Origin, c.Message)
	if o.header == "" {
		o = nativeCommit(id, c, tree, parents)
	} else if plumbing.NewHash(o.field("tree")) != tree {
		return fmt.Errorf("its files make the git tree %s, and it was imported with %s", tree, o.field("tree"))
	}
	git, err := ex.put(plumbing.CommitObject, o.bytes(), nil)
	if err != nil {
		return err
	}
	ex.IDs.add(pair{git: git, snap: id, exports: true})
	if slices.ContainsFunc(o.parents(), func(parent Hash) bool { return !ex.has(parent) }) {
		ex.cut = append(ex.cut, git)
	}
	if ex.Done == nil {
		return nil
	}
	return ex.Done()
}

func nativeCommit(id objects.ID, c objects.Commit, tree Hash, parents []Hash) textObject {
	var header strings.Builder
	fmt.Fprintf(&header, "tree %s\n", tree)
	for _, parent := range parents {
		fmt.Fprintf(&header, "parent %s\n", parent)
	}
	fmt.Fprintf(&header, "author %s\ncommitter %s\n%s %s", formatSignature(c.Author), formatSignature(c.Committer), ownHeader, id)
	message := formatMessage(c.Message)
	if c.Span != nil {
		header.WriteString(" span")
		message += formatTrailers(*c.Span)
	}
	return textObject{header.String() + "\n\n", message}
}

// Flush puts what has been exported into Dest, durably.
func (ex *Exporter) Flush() error {
	if ex.pack == nil {
		return nil
	}
	defer ex.Close()
	if err := ex.Dest.addShallow(ex.cut); err != nil {
		return err
	}
	ex.cut = nil
	if err := ex.pack.install(); err != nil {
		return err
	}
	ex.Dest.storages[0].Reindex()
	return nil
}

// Close drops what has not been flushed.
func (ex *Exporter) Close() {
	if ex.pack != nil {
		ex.pack.discard()
		ex.pack = nil
	}
}
