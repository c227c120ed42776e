package gitbridge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// Target is an object that a label or tag can name.
type Target struct {
	Kind objects.Kind
	ID   objects.ID
}

// lightweight is the Origin of a tag object that stands for a plain git tag on a tree or blob.
const lightweight = "lightweight"

// Importer brings git objects into a store.
type Importer struct {
	Source  *Repository
	Store   objects.ReadWriter
	History merge.History // reads commits of Store
	IDs     *IDMap
	Staging Staging // What an export from here would use, by which its commits are recognised.
	// Cut is the commits that imports have had to make without all their parents.
	Cut []objects.ID
	// Graft is told of a commit that lacks parents, with itself as the replacement, and later of each copy of it that has more.
	Graft func(cut, replacement objects.ID) error
	// Done hears of each commit, at a moment when all that has been written is whole.
	Done     func() error
	Progress func(bytes int64)

	// Dropped lists the names that no snapshot can hold. They are kept only for export.
	Dropped []string

	started  bool
	grafted  map[Hash]objects.ID
	shallow  []Hash
	stripper stripper
	reverse  *Exporter
}

func (im *Importer) start() (err error) {
	if im.started {
		return nil
	}
	im.started = true
	im.grafted = map[Hash]objects.ID{}
	im.stripper = stripper{store: im.Store, ids: im.IDs, done: map[objects.ID]objects.ID{}}
	for _, id := range im.Cut {
		c, err := im.History(id)
		if err != nil {
			return err
		}
		im.grafted[hashOf(plumbing.CommitObject, originOf(c.Origin, c.Message).bytes())] = id
	}
	im.shallow, err = im.Source.shallow()
	return err
}

func originOf(o objects.Origin, message string) textObject { return textObject{o.Data, message} }

func (im *Importer) known(id Hash, kind objects.Kind) (pair, bool) {
	return im.IDs.byGit(id, func(p pair) bool {
		if kind == objects.KindChunk {
			kind = objects.Blob{Size: p.size}.Kind()
		}
		has, _ := im.Store.Has(kind, p.snap) // If it cannot tell, converting it again will say why.
		return has || p.snap == objects.EmptyTree()
	})
}

// Import converts what a git ref names, and all that it leads to.
func (im *Importer) Import(ctx context.Context, id Hash) (Target, error) {
	if err := im.start(); err != nil {
		return Target{}, err
	}
	if p, ok := im.known(id, objects.KindCommit); ok {
		if isCommit, _ := im.Store.Has(objects.KindCommit, p.snap); isCommit { // A tag may name a known tree or blob.
			return Target{objects.KindCommit, p.snap}, nil
		}
	}
	tag, err := im.object(ctx, id, 0)
	if err != nil || tag.Kind == objects.KindCommit || tag.Kind == objects.KindTag {
		return Target{tag.Kind, tag.Target}, err
	}
	tag.Origin.Data = lightweight
	wrapper, err := objects.WriteTag(im.Store, tag)
	return Target{objects.KindTag, wrapper}, err
}

// object converts an object of any type, and returns it as the target of a tag.
func (im *Importer) object(ctx context.Context, id Hash, depth int) (objects.Tag, error) {
	kind, err := im.Source.typeOf(id)
	if err != nil {
		return objects.Tag{}, err
	}
	switch kind {
	case plumbing.CommitObject:
		commit, err := im.commit(ctx, id)
		return objects.Tag{Kind: objects.KindCommit, Target: commit}, err
	case plumbing.TreeObject:
		p, err := im.tree(ctx, id, 0)
		return objects.Tag{Kind: objects.KindTree, Target: p.snap, Origin: objects.Origin{Annex: p.annex}}, err
	case plumbing.BlobObject:
		blob, err := im.blob(ctx, id)
		return objects.Tag{Kind: blob.Kind(), Target: blob.ID, Size: blob.Size}, err
	}
	data, err := im.Source.read(id, plumbing.TagObject)
	if err != nil {
		return objects.Tag{}, err
	}
	if depth > objects.MaxDepth {
		return objects.Tag{}, fmt.Errorf("git tag %s is more than %d tags deep", id, objects.MaxDepth)
	}
	o := parseObject(string(data))
	tag, err := im.object(ctx, plumbing.NewHash(o.field("object")), depth+1)
	if err != nil {
		return tag, err
	}
	tag.Name = o.field("tag")
	tag.Tagger = parseSignature(o.field("tagger"))
	tag.Message = o.message
	tag.Origin.Data = o.header
	written, err := objects.WriteTag(im.Store, tag)
	return objects.Tag{Kind: objects.KindTag, Target: written}, err
}

// recognise finds the store's own commit behind one that it exported. The header
// is only a claim, so it counts if exporting that object gives this id.
func (im *Importer) recognise(ctx context.Context, id Hash, o textObject) (objects.ID, bool) {
	own, ok := o.own()
	has, _ := im.Store.Has(objects.KindCommit, own)
	return own, ok && has && im.ExportsAs(ctx, Target{objects.KindCommit, own}, id)
}

// IsImportedTag reports whether a tag object of the store's came from the git object with that id. The cache has no tags, and this spares asking git.
func (im *Importer) IsImportedTag(own Target, id Hash) bool {
	if own.Kind != objects.KindTag {
		return false
	}
	tag, err := objects.ReadTag(im.Store, own.ID)
	return err == nil && hashOf(plumbing.TagObject, originOf(tag.Origin, tag.Message).bytes()) == id
}

// ExportsAs reports whether exporting one of the store's objects gives that git id. It writes nothing to git.
func (im *Importer) ExportsAs(ctx context.Context, own Target, id Hash) bool {
	if im.reverse == nil {
		im.reverse = &Exporter{Store: im.Store, History: im.History, IDs: im.IDs, Dest: im.Source, DryRun: true, Staging: im.Staging}
	}
	exported, err := im.reverse.Export(ctx, own)
	return err == nil && exported == id
}

// visit is a commit whose parents are being imported.
type visit struct {
	id      Hash
	object  textObject
	waiting []Hash
	parents []objects.ID
}

// commit keeps its own stack, since a history can be a million commits deep.
func (im *Importer) commit(ctx context.Context, tip Hash) (objects.ID, error) {
	stack := []*visit{{waiting: []Hash{tip}}} // The first visit is no commit. It only collects tip, as its one parent.
	for {
		top := stack[len(stack)-1]
		if err := ctx.Err(); err != nil {
			return objects.ID{}, err
		}
		if len(stack) == 1 && len(top.waiting) == 0 {
			return top.parents[0], nil
		}
		var result objects.ID
		var err error
		if len(top.waiting) == 0 {
			stack = stack[:len(stack)-1]
			result, err = im.write(ctx, top)
		} else {
			var next *visit
			result, next, err = im.begin(ctx, top.waiting[0])
			if next != nil {
				stack = append(stack, next)
				continue
			}
		}
		if err != nil {
			return objects.ID{}, err
		}
		top = stack[len(stack)-1]
		top.waiting = top.waiting[1:]
		top.parents = append(top.parents, result)
	}
}

// begin returns a commit that needs no importing, or else the visit that will import it.
func (im *Importer) begin(ctx context.Context, id Hash) (objects.ID, *visit, error) {
	if cut, ok := im.grafted[id]; ok {
		return cut, nil, nil
	}
	if p, ok := im.known(id, objects.KindCommit); ok {
		return p.snap, nil, nil
	}
	data, err := im.Source.read(id, plumbing.CommitObject)
	if err != nil {
		return objects.ID{}, nil, err
	}
	o := parseObject(string(data))
	if own, ok := im.recognise(ctx, id, o); ok {
		im.IDs.add(pair{git: id, snap: own, imports: true, exports: true})
		return own, nil, nil
	}
	v := &visit{id: id, object: o, waiting: o.parents()}
	if slices.Contains(im.shallow, id) {
		v.waiting = slices.DeleteFunc(v.waiting, func(parent Hash) bool { return !im.available(parent) })
	}
	return objects.ID{}, v, nil
}

// available reports whether a commit beyond a shallow boundary can be had after all.
func (im *Importer) available(id Hash) bool {
	_, imported := im.known(id, objects.KindCommit)
	_, grafted := im.grafted[id]
	return imported || grafted || im.Source.Has(id) && slices.Contains(im.shallow, id)
}

func (im *Importer) write(ctx context.Context, v *visit) (id objects.ID, err error) {
	o := v.object
	root, err := im.tree(ctx, plumbing.NewHash(o.field("tree")), 0)
	if errors.Is(err, fault.ErrFormat) {
		return id, err // It is about the whole repository, not this commit.
	}
	if err != nil {
		return id, fmt.Errorf("git commit %s: %w", v.id, err)
	}
	snapshot, err := im.withExtras(objects.Snapshot{Files: root.snap, Keys: objects.EmptyTree()}, v.parents)
	if err != nil {
		return id, err
	}
	c := objects.Commit{
		Parents: v.parents, Shallow: len(v.parents) < len(o.parents()), Author: parseSignature(o.field("author")), Committer: parseSignature(o.field("committer")),
		Message: o.message, Span: o.span(), Origin: objects.Origin{Data: o.header, Annex: root.annex},
	}
	if c.Snapshot, err = objects.WriteSnapshot(im.Store, snapshot); err != nil {
		return id, err
	}
	if id, err = objects.WriteCommit(im.Store, c); err != nil {
		return id, err
	}
	if c.Shallow {
		im.grafted[v.id] = id
		im.Cut = append(im.Cut, id)
		if err := im.Graft(id, id); err != nil {
			return id, err
		}
	}
	im.IDs.add(pair{git: v.id, snap: id, imports: true, exports: true})
	return id, im.Done()
}

// Join gives the commits that lack parents those that can now be had. A commit's
// id cannot change, so its parents are recorded in a replacement for it.
func (im *Importer) Join(ctx context.Context) error {
	if err := im.start(); err != nil {
		return err
	}
	for i := 0; i < len(im.Cut); i++ { // Importing parents may cut further back.
		c, err := im.History(im.Cut[i])
		if err != nil {
			return err
		}
		if !c.Shallow {
			continue
		}
		o := originOf(c.Origin, c.Message)
		git := hashOf(plumbing.CommitObject, o.bytes())
		whole := im.Source.Has(git) && !slices.Contains(im.shallow, git)
		wanted := slices.DeleteFunc(o.parents(), func(parent Hash) bool { return !whole && !im.available(parent) })
		if len(wanted) <= len(c.Parents) {
			continue
		}
		c.Parents = nil
		c.Shallow = len(wanted) < len(o.parents())
		for _, parent := range wanted {
			id, err := im.commit(ctx, parent)
			if err != nil {
				return err
			}
			c.Parents = append(c.Parents, id)
		}
		replacement, err := objects.WriteCommit(im.Store, c)
		if err != nil {
			return err
		}
		if err := im.Graft(im.Cut[i], replacement); err != nil {
			return err
		}
	}
	return nil
}

// withExtras gives a git commit the keys, empty directories, modes and hard links
// of its parents, which git never saw and so cannot have meant to remove.
func (im *Importer) withExtras(plain objects.Snapshot, parents []objects.ID) (objects.Snapshot, error) {
	var sides []objects.Snapshot
	extras := false
	for _, parent := range parents {
		c, err := im.History(parent)
		if err != nil {
			return plain, err
		}
		side, err := objects.ReadSnapshot(im.Store, c.Snapshot)
		if err != nil {
			return plain, err
		}
		stripped, err := im.stripped(side)
		if err != nil {
			return plain, err
		}
		sides = append(sides, side)
		extras = extras || stripped != side
	}
	if !extras {
		return plain, nil
	}
	inherited := sides[0]
	for i, side := range sides[1:] {
		base, err := merge.BaseSnapshot(im.Store, im.History, parents[0], parents[i+1])
		if err != nil {
			return plain, err
		}
		merged, err := merge.Snapshots(im.Store, base, inherited, side, merge.Options{Prefer: merge.Ours})
		if err != nil {
			return plain, err
		}
		inherited = merged.Snapshot
	}
	base, err := im.stripped(inherited)
	if err != nil {
		return plain, err
	}
	merged, err := merge.Snapshots(im.Store, &base, inherited, plain, merge.Options{Prefer: merge.Theirs})
	if err != nil {
		return plain, err
	}
	// Whatever happens, the files must be git's.
	if check, err := im.stripped(merged.Snapshot); err != nil || check != plain {
		plain.Keys = inherited.Keys
		return plain, err
	}
	return merged.Snapshot, nil
}

func (im *Importer) stripped(s objects.Snapshot) (objects.Snapshot, error) {
	files, err := im.stripper.strip(s.Files)
	return objects.Snapshot{Files: files, Keys: objects.EmptyTree()}, err
}
