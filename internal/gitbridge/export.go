package gitbridge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// Exporter turns a store's objects into git's. The ids that it gives depend on those objects and on its Staging alone.
type Exporter struct {
	Store   objects.Reader
	History merge.History
	IDs     *IDMap
	Staging Staging
	// Dest receives what it lacks, once [Exporter.Flush] is called. A commit that it holds keeps the id that it has there.
	Dest *Repository
	// DryRun only works out ids. Dest may then be nil.
	DryRun bool
	// Done, if set, hears of each commit, at a moment when all that has been written is whole.
	Done     func() error
	Progress func(bytes int64)

	// Ignored has the paths that were left out because git ignores them.
	Ignored trees.PathSet

	pack      *packWriter
	present   map[Hash]bool // in Dest or on its way there
	commits   map[objects.ID]exportedCommit
	converted map[Hash][]treeEntry // The trees that Staging has had a part in.
	cut       []Hash               // exported commits whose parents are missing
	trees     *treeCache
	largeIDs  []string // The git-lfs objects that new pointers name.
	dry       *Exporter

	leanedOnDest bool // Something was not written because Dest had it.
	// sound is set by [Exporter.Distrust]. It has the objects of Dest that are known to have all their parts.
	sound map[Hash]bool
}

// exportedCommit is a commit that needs no more work.
type exportedCommit struct {
	git  Hash
	tree Hash // Set if this exporter has made it.
}

// has reports whether an object need not be written.
func (ex *Exporter) has(id Hash) bool {
	if ex.DryRun || ex.present[id] {
		return true
	}
	has := ex.Dest.Has(id)
	if has {
		ex.markPresent(id)
		ex.leanedOnDest = true
	}
	return has
}

// hasWhole is has for a commit or tree with all that it leads to.
func (ex *Exporter) hasWhole(id Hash) bool {
	if ex.sound != nil {
		return ex.sound[id]
	}
	return ex.has(id)
}

func (ex *Exporter) markSound(id Hash) {
	if ex.sound != nil {
		ex.sound[id] = true
	}
}

func (ex *Exporter) markPresent(id Hash) {
	if ex.present == nil {
		ex.present = map[Hash]bool{}
	}
	ex.present[id] = true
}

// exportedCommit finds a commit that needs no exporting.
func (ex *Exporter) exportedCommit(id objects.ID) (exportedCommit, bool) {
	if c, ok := ex.commits[id]; ok || ex.Dest == nil {
		return c, ok
	}
	// It may have had other ids, under other filters or ignore rules.
	for _, git := range ex.IDs.everyExport(id) {
		if ex.hasWhole(git) && (!ex.DryRun || ex.Dest.Has(git)) {
			return ex.remember(id, exportedCommit{git: git}), true
		}
	}
	return exportedCommit{}, false
}

func (ex *Exporter) remember(id objects.ID, c exportedCommit) exportedCommit {
	if ex.commits == nil {
		ex.commits = map[objects.ID]exportedCommit{}
	}
	ex.commits[id] = c
	return c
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
	if _, ok := ex.exportedCommit(commit); ok {
		return true, nil
	}
	if ex.dry == nil {
		ex.dry = &Exporter{Store: ex.Store, History: ex.History, IDs: ex.IDs, Staging: ex.Staging, Dest: ex.Dest, DryRun: true}
	}
	id, err := ex.dry.commit(ctx, commit)
	return err == nil && ex.has(id), err
}

// Whole reports whether what has been exported can be flushed: no object was broken off.
func (ex *Exporter) Whole() bool { return ex.pack == nil || !ex.pack.writing }

// commit keeps its own stack, since a history can be a million commits deep.
func (ex *Exporter) commit(ctx context.Context, tip objects.ID) (Hash, error) {
	for stack := []objects.ID{tip}; len(stack) > 0; {
		id := stack[len(stack)-1]
		if _, ok := ex.exportedCommit(id); ok {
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
			if git := hashOf(plumbing.CommitObject, originOf(c.Origin, c.Message).bytes()); ex.hasWhole(git) {
				ex.remember(id, exportedCommit{git: git})
				ex.IDs.add(pair{git: git, snap: id, exports: true})
				continue
			}
		}
		var parents []exportedCommit
		for _, parent := range slices.Backward(c.Parents) {
			if exported, ok := ex.exportedCommit(parent); ok {
				parents = slices.Insert(parents, 0, exported)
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
	return ex.commits[tip].git, nil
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

// treeOf exports a commit's files. An imported one gets the tree that it had in git.
func (ex *Exporter) treeOf(ctx context.Context, c objects.Commit, parents []exportedCommit) (Hash, error) {
	files, err := ex.filesOf(c)
	if err != nil {
		return Hash{}, err
	}
	before, err := ex.filesBefore(c)
	if err != nil {
		return Hash{}, err
	}
	if c.Origin.Data == "" {
		return ex.stagedTree(ctx, files, before, c.Parents, parents)
	}
	tree, err := ex.root(ctx, files, before, c.Origin.Annex)
	if want := originOf(c.Origin, c.Message).field("tree"); err == nil && ParseHash(want) != tree {
		return Hash{}, fmt.Errorf("its files make the git tree %s, and it was imported with %s", tree, want)
	}
	return tree, err
}

func (ex *Exporter) write(ctx context.Context, id objects.ID, c objects.Commit, parents []exportedCommit) error {
	tree, err := ex.treeOf(ctx, c, parents)
	if err != nil {
		return err
	}
	o := originOf(c.Origin, c.Message)
	if o.header == "" {
		o = nativeCommit(id, c, tree, parents)
	}
	git, err := ex.put(plumbing.CommitObject, o.bytes(), nil)
	if err != nil {
		return err
	}
	ex.remember(id, exportedCommit{git: git, tree: tree})
	ex.IDs.add(pair{git: git, snap: id, exports: true})
	if !c.Shallow {
		ex.markSound(git)
	}
	if slices.ContainsFunc(o.parents(), func(parent Hash) bool { return !ex.has(parent) }) {
		ex.cut = append(ex.cut, git)
	}
	if ex.Done == nil {
		return nil
	}
	return ex.Done()
}

func nativeCommit(id objects.ID, c objects.Commit, tree Hash, parents []exportedCommit) textObject {
	var header strings.Builder
	fmt.Fprintf(&header, "tree %s\n", tree)
	for _, parent := range parents {
		fmt.Fprintf(&header, "parent %s\n", parent.git)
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
	if err := ex.Dest.editShallow(ex.cut, func(Hash) bool { return false }); err != nil {
		return err
	}
	ex.cut = nil
	return ex.pack.install()
}

// Close drops what has not been flushed.
func (ex *Exporter) Close() {
	if ex.pack != nil {
		ex.pack.discard()
		ex.pack = nil
	}
}
