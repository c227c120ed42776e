package gitbridge

import (
	"context"
	"io"
	"maps"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/snap/snap/internal/attributes"
	"github.com/snap/snap/internal/repeats"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/objects"
)

// A commit that was made in snap holds files as they were on disk, and git must get what `git add` would have stored.
// As in git's index, an entry that is as a parent had it keeps what git has for it there. Only the rest goes through Staging.

// version is one directory of a parent commit, in both systems.
type version struct {
	snap objects.ID
	git  Hash // Zero if it is plain: what exporting snap gives when nothing is converted or left out.
}

// listing is a version that has been read.
type listing struct {
	entries []objects.Entry
	isPlain bool
	git     map[string]treeEntry // nil if it is plain
}

// child returns the version of a subdirectory, which is empty if there is none.
func (l listing) child(name string) version {
	v := version{snap: objects.Search(l.entries, name).Subtree()}
	if l.isPlain {
		return v
	}
	v.git = emptyTree
	if l.git[name].mode == objects.GitModeDir {
		v.git = l.git[name].id
	}
	return v
}

// inGit reports whether git has something of that name.
func (l listing) inGit(name string) bool {
	_, isListed := l.git[name]
	return isListed || l.isPlain && objects.Search(l.entries, name).Exists()
}

// stager works out the git tree of one commit.
type stager struct {
	*Exporter
	ctx        context.Context
	attributes *attributes.Tree
	// revisit is set if the parents were exported earlier, when git may have ignored what it now tracks.
	revisit bool
}

// stagedTree exports the files of a commit that was made in snap. before is those of the first of its parents.
func (ex *Exporter) stagedTree(ctx context.Context, files, before objects.ID, parents []objects.ID, exported []exportedCommit) (Hash, error) {
	if err := repeats.CheckReceived(ex.Store, "it", repeats.Pair{From: before, To: files}); err != nil {
		return Hash{}, err
	}
	s := stager{Exporter: ex, ctx: ctx, attributes: attributes.OfTree(ex.Store, files)}
	versions := make([]version, len(parents))
	for i, parent := range parents {
		root, err := ex.rootOf(parent, exported[i])
		if err != nil {
			return Hash{}, err
		}
		versions[i] = root
		s.revisit = s.revisit || exported[i].tree.IsZero()
	}
	id, _, err := s.dir("", files, versions)
	return id, err
}

func (ex *Exporter) rootOf(commit objects.ID, exported exportedCommit) (version, error) {
	c, err := ex.History(commit)
	if err != nil {
		return version{}, err
	}
	files, err := ex.filesOf(c)
	if err != nil || c.Origin.Data != "" {
		return version{snap: files}, err
	}
	if !exported.tree.IsZero() {
		return version{snap: files, git: exported.tree}, nil
	}
	data, err := ex.Dest.read(exported.git, plumbing.CommitObject)
	return version{snap: files, git: ParseHash(parseObject(string(data)).field("tree"))}, err
}

func (ex *Exporter) isPlain(snap objects.ID, git Hash) bool {
	p, ok := ex.IDs.bySnap(snap)
	return git.IsZero() || ok && p.git == git || git == emptyTree && snap == objects.EmptyTree()
}

func (s stager) list(v version) (listing, error) {
	entries, err := objects.ReadTree(s.Store, v.snap)
	if err != nil || s.isPlain(v.snap, v.git) {
		return listing{entries: entries, isPlain: true}, err
	}
	listed, isKnown := s.converted[v.git]
	if !isKnown && v.git != emptyTree {
		data, err := s.Dest.read(v.git, plumbing.TreeObject)
		if err != nil {
			return listing{}, err
		}
		listed, err = parseTree(data)
		if err != nil {
			return listing{}, err
		}
	}
	l := listing{entries: entries, git: map[string]treeEntry{}}
	for _, g := range listed {
		l.git[g.name] = g
	}
	return l, nil
}

// dir exports a directory, given what each parent has in its place.
func (s stager) dir(path string, tree objects.ID, versions []version) (_ Hash, isPlain bool, _ error) {
	entries, err := objects.ReadTree(s.Store, tree)
	if err != nil {
		return Hash{}, false, err
	}
	parents := make([]listing, len(versions))
	for i, v := range versions {
		parents[i], err = s.list(v)
		if err != nil {
			return Hash{}, false, err
		}
	}

	listed, err := s.absent(path, entries, parents)
	if err != nil {
		return Hash{}, false, err
	}
	isPlain = len(listed) == 0
	for _, e := range entries {
		id, isEntryPlain, err := s.stage(objects.Join(path, e.Name), e, parents)
		if err != nil {
			return Hash{}, false, err
		}
		isPlain = isPlain && isEntryPlain
		if !id.IsZero() {
			listed = append(listed, treeEntry{mode: objects.GitMode(e), name: e.Name, id: id})
		}
	}

	before := objects.EmptyTree()
	if len(versions) > 0 {
		before = versions[0].snap
	}
	id, err := s.putTree(tree, before, listed)
	if err != nil {
		return Hash{}, false, err
	}
	s.markSound(id)
	if isPlain {
		s.IDs.add(pair{git: id, snap: tree, exports: true})
		return id, true, nil
	}
	if s.converted == nil {
		s.converted = map[Hash][]treeEntry{}
	}
	s.converted[id] = listed
	return id, false, nil
}

// stage exports one entry. It gives no id for one that git is not to have.
func (s stager) stage(path string, e objects.Entry, parents []listing) (_ Hash, isPlain bool, _ error) {
	if !exportable(e) {
		return Hash{}, true, nil
	}
	var was objects.Entry
	for _, p := range slices.Backward(parents) {
		was = objects.Search(p.entries, e.Name)
		if was.Type != e.Type || was.ID != e.ID {
			continue
		}
		if p.isPlain {
			id, err := s.entry(s.ctx, e, was)
			return id, true, err
		}
		kept := p.git[e.Name].id
		isPlain := e.Type == objects.Gitlink || !kept.IsZero() && s.isPlain(e.ID, kept)
		if isPlain || !s.revisit || !kept.IsZero() && e.Type != objects.Dir {
			return kept, isPlain, nil
		}
	}

	if e.Type == objects.Dir {
		id, isPlain, err := s.dir(path, e.ID, childrenOf(parents, e.Name))
		return unlessEmpty(id), isPlain, err
	}
	isTracked := slices.ContainsFunc(parents, func(p listing) bool { return p.inGit(e.Name) })
	if !isTracked && s.Staging.LeavesOut(path) {
		if s.Ignored == nil {
			s.Ignored = trees.PathSet{}
		}
		s.Ignored.Add(path)
		return Hash{}, false, nil
	}
	if e.Type == objects.File {
		id, err := s.convert(path, e, parents)
		if err != nil || !id.IsZero() {
			return id, false, err
		}
	}
	id, err := s.entry(s.ctx, e, was)
	return id, true, err
}

func childrenOf(parents []listing, name string) []version {
	versions := make([]version, len(parents))
	for i, p := range parents {
		versions[i] = p.child(name)
	}
	return versions
}

// convert exports what git's filters make of a file. It gives no id if they leave it as it is.
func (s stager) convert(path string, e objects.Entry, parents []listing) (Hash, error) {
	filter, err := s.attributes.Value(path, "filter")
	if err != nil {
		return Hash{}, err
	}
	f := StagedFile{Path: path, Store: s.Store, Blob: e.Blob(), Filter: filter}
	for _, p := range parents {
		was := objects.Search(p.entries, e.Name)
		if was.Type == objects.File && (p.isPlain || s.isPlain(was.ID, p.git[e.Name].id)) {
			f.InGit = was.Blob()
		}
	}
	id, err := s.Staging.Convert(f, !s.DryRun)
	if err != nil || id.IsZero() || s.has(id) {
		return id, err
	}
	return id, s.copyBlob(s.Staging.Checkout.repo, id)
}

// copyBlob writes a blob that another repository has.
func (ex *Exporter) copyBlob(from *Repository, id Hash) error {
	c, err := from.open(id, plumbing.BlobObject)
	if err != nil {
		return err
	}
	defer c.close()
	if c.size <= maxPointerSize {
		data, err := io.ReadAll(c)
		if err == nil {
			_, err = ex.put(plumbing.BlobObject, data, nil)
		}
		return err
	}
	pack, err := ex.openPack(id)
	if err != nil {
		return err
	}
	return pack.add(id, plumbing.BlobObject, c.size, c)
}

// absent lists what git is to keep of a directory though the commit lacks it: what a sparse checkout leaves off the disk.
func (s stager) absent(path string, entries []objects.Entry, parents []listing) ([]treeEntry, error) {
	var kept []treeEntry
	decided := map[string]bool{}
	for _, p := range slices.Backward(parents) {
		for _, name := range p.names() {
			if decided[name] || objects.Search(entries, name).Exists() {
				continue
			}
			decided[name] = true
			g, err := s.absentEntry(objects.Join(path, name), name, p, parents)
			if err != nil {
				return nil, err
			}
			if !g.id.IsZero() {
				kept = append(kept, g)
			}
		}
	}
	return kept, nil
}

// names lists what git has of a directory.
func (l listing) names() []string {
	names := slices.Collect(maps.Keys(l.git))
	if l.isPlain {
		for _, e := range l.entries {
			names = append(names, e.Name)
		}
	}
	return names
}

func (s stager) absentEntry(path, name string, from listing, parents []listing) (g treeEntry, err error) {
	was := objects.Search(from.entries, name)
	if !was.Exists() { // It was off the disk already.
		return from.git[name], nil
	}
	isSparse, err := s.Staging.isSparse(path)
	switch {
	case err != nil || !exportable(was):
		return treeEntry{}, err
	case was.Type == objects.Dir && (isSparse || !from.isPlain):
		id, _, err := s.dir(path, objects.EmptyTree(), childrenOf(parents, name))
		return treeEntry{mode: objects.GitModeDir, name: name, id: unlessEmpty(id)}, err
	case !isSparse:
		return treeEntry{}, nil
	case !from.isPlain:
		return from.git[name], nil
	}
	id, err := s.entry(s.ctx, was, was)
	return treeEntry{mode: objects.GitMode(was), name: name, id: id}, err
}
