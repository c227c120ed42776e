package repo

import (
	"cmp"
	"context"
	"slices"

	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// BlameLine is a line of a file, and where it was written.
type BlameLine struct {
	Text   string  // with its line end, if it has one
	Commit *Commit // nil if the line is not committed
	Path   string  // the file's name in that commit
	Number int     // the line's number there, from 1
}

// Blame finds the commit that wrote each line of a file, across renames and merges.
// In a working directory, a rev of "" means the file as it is now. A file that is
// binary, or larger than 64 MiB, is [ErrInvalid].
func (s *Store) Blame(ctx context.Context, rev, path string) ([]BlameLine, error) {
	if err := checkPaths([]string{path}); err != nil {
		return nil, err
	}
	b := blame{store: s, open: merge.StoreOpener(s.packs)}
	start, err := b.start(ctx, rev, path)
	if err != nil {
		return nil, err
	}
	if err := b.load(start); err != nil {
		return nil, err
	}
	for b.queue = append(b.queue, start); len(b.queue) > 0; {
		next := b.queue[len(b.queue)-1]
		b.queue = b.queue[:len(b.queue)-1]
		if err := cmp.Or(ctx.Err(), b.examine(next)); err != nil {
			return nil, err
		}
	}
	return b.result, nil
}

// blame hands each line from child to parent, for as long as a parent has it.
type blame struct {
	store  *Store
	open   Opener
	queue  []*suspect // by generation, so that a commit's children have all been examined when its turn comes
	result []BlameLine
	// workingChanges compares the working files with a commit.
	workingChanges func(commit ID) ([]Change, error)
}

// suspect is one version of the file, and the lines that have been traced as far as it.
type suspect struct {
	commit Commit // the files of a working directory have no ID
	files  ID
	path   string
	entry  Entry
	text   [][]byte // nil until needed
	lines  []traced
}

// traced is a line's index in the result, and in a suspect.
type traced struct{ final, at int }

func (b *blame) start(ctx context.Context, rev, path string) (*suspect, error) {
	if rev == "" && b.store.dir != nil {
		if v, err := b.uncommitted(ctx, path); v != nil || err != nil {
			return v, err
		}
	}
	c, err := b.store.ReadCommit(ctx, rev)
	if err != nil {
		return nil, err
	}
	v, err := b.version(c.ID, path)
	if err == nil && !v.entry.Exists() {
		err = refuse(ErrNotFound, "%q is not in %s", path, c.ID.Short()).try("`snap explain` shows when a file was deleted or renamed")
	}
	return v, err
}

// uncommitted is the working file if it differs from its base, and otherwise nil.
func (b *blame) uncommitted(ctx context.Context, path string) (*suspect, error) {
	d := b.store.dir
	state, err := d.settled(ctx)
	if err != nil {
		return nil, err
	}
	st, err := d.Status(ctx, StatusOptions{Paths: []string{path}})
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(st.Changes, func(c Change) bool { return c.Path == path && c.To.Exists() })
	if i < 0 {
		return nil, nil
	}
	v := &suspect{path: path, entry: st.Changes[i].To}
	if !st.Base.IsZero() {
		v.commit.Parents = append(v.commit.Parents, st.Base.Commit)
	}
	if state.Merge != nil && !state.Merge.Theirs.Commit.IsZero() {
		v.commit.Parents = append(v.commit.Parents, state.Merge.Theirs.Commit)
	}
	b.open = st.Open
	b.workingChanges = func(parent ID) ([]Change, error) {
		st, err := d.Status(ctx, StatusOptions{Against: parent.String()})
		return st.Changes, err
	}
	return v, nil
}

func (b *blame) version(commit ID, path string) (*suspect, error) {
	c, err := b.store.commitAt(commit)
	if err != nil {
		return nil, err
	}
	snapshot, err := c.Revision().snapshot(b.store.packs)
	if err != nil {
		return nil, err
	}
	e, err := objects.Lookup(b.store.packs, snapshot.Files, path)
	return &suspect{commit: c, files: snapshot.Files, path: path, entry: e}, err
}

func hasLines(e Entry) bool { return e.Type == objects.File || e.Type == objects.Symlink }

// load reads the version that was asked about, all of whose lines are still to be traced.
func (b *blame) load(v *suspect) error {
	const instead = "`snap explain` lists the commits that wrote it"
	if !hasLines(v.entry) {
		return refuse(ErrInvalid, "%q is a %s, so it has no lines", cmp.Or(v.path, "."), v.entry.Type).try(instead)
	}
	if v.entry.Size > merge.MaxTextSize {
		return refuse(ErrInvalid, "%q is larger than %d MiB, the most that is compared by line", v.path, merge.MaxTextSize>>20).try(instead)
	}
	data, isText, err := b.open.ReadText(v.path, v.entry, !v.commit.ID.IsZero())
	if err != nil {
		return err
	} else if !isText {
		return refuse(ErrInvalid, "%q is binary, so it has no lines", v.path).try(instead)
	}
	v.text = merge.Lines(data)
	b.result, v.lines = make([]BlameLine, len(v.text)), make([]traced, len(v.text))
	for i, line := range v.text {
		b.result[i].Text, v.lines[i] = string(line), traced{i, i}
	}
	return nil
}

// examine passes v's lines to its parents, and blames v for the rest. As in git, a parent
// with the same content takes them all, and otherwise earlier parents choose first.
func (b *blame) examine(v *suspect) error {
	parents, err := b.parents(v)
	if err != nil {
		return err
	}
	for _, p := range parents {
		if err := cmp.Or(b.read(v), b.read(p)); err != nil {
			return err
		}
		if p.entry.ID == v.entry.ID {
			p.lines, v.lines = v.lines, nil
		} else {
			p.lines, v.lines = splitTraced(v.lines, merge.Diff(p.text, v.text))
		}
		b.enqueue(p)
		if len(v.lines) == 0 {
			return nil
		}
	}
	var commit *Commit
	if !v.commit.ID.IsZero() {
		commit = new(v.commit)
	}
	for _, l := range v.lines {
		line := &b.result[l.final]
		line.Commit, line.Path, line.Number = commit, v.path, l.at+1
	}
	return nil
}

// parents finds the file in each of v's parents, or only in the first where it is the same.
func (b *blame) parents(v *suspect) (found []*suspect, err error) {
	found = make([]*suspect, len(v.commit.Parents))
	for _, renamed := range [...]bool{false, true} {
		for i, id := range v.commit.Parents {
			if !renamed {
				found[i], err = b.version(id, v.path)
			} else if !hasLines(found[i].entry) {
				err = b.findOldName(v, found[i])
			}
			if err != nil {
				return nil, err
			}
			if found[i].entry.ID == v.entry.ID {
				found[i].text = v.text
				return found[i : i+1], nil
			}
		}
	}
	return slices.DeleteFunc(found, func(p *suspect) bool { return !hasLines(p.entry) }), nil
}

func (b *blame) findOldName(v, parent *suspect) (err error) {
	var changes []Change
	if v.commit.ID.IsZero() {
		changes, err = b.workingChanges(parent.commit.ID)
	} else if changes, err = objects.Diff(b.store.packs, parent.files, v.files); err == nil {
		// Only this file is looking for a source.
		changes = slices.DeleteFunc(changes, func(c Change) bool { return c.To.Exists() && c.Path != v.path })
		changes, err = merge.RenamesOrWarn(changes, merge.StoreOpener(b.store.packs), b.store.options.Warn)
	}
	for _, c := range changes {
		if c.Path == v.path && c.OldPath != "" {
			parent.path, parent.entry = c.OldPath, c.From
		}
	}
	return err
}

// read fills in v's text. A binary version has no lines to pass on.
func (b *blame) read(v *suspect) error {
	if v.text != nil {
		return nil
	}
	data, _, err := b.open.ReadText(v.path, v.entry, true)
	v.text = merge.Lines(data)
	return err
}

func (b *blame) enqueue(v *suspect) {
	if len(v.lines) == 0 {
		return
	}
	i, found := slices.BinarySearchFunc(b.queue, v, func(a, b *suspect) int {
		return cmp.Or(cmp.Compare(a.commit.Generation, b.commit.Generation), a.commit.ID.Compare(b.commit.ID), cmp.Compare(a.path, b.path))
	})
	if found {
		b.queue[i].lines = append(b.queue[i].lines, v.lines...)
	} else {
		b.queue = slices.Insert(b.queue, i, v)
	}
}

// splitTraced separates the lines that no hunk touched, numbered as on the old side, from the others.
func splitTraced(lines []traced, hunks []merge.Hunk) (older, touched []traced) {
	for _, l := range lines {
		// i counts the hunks that start at or before the line.
		i, _ := slices.BinarySearchFunc(hunks, l.at+1, func(h merge.Hunk, at int) int { return cmp.Compare(h.B, at) })
		if i > 0 {
			h := hunks[i-1]
			if l.at < h.B+h.BLen {
				touched = append(touched, l)
				continue
			}
			l.at += h.A + h.ALen - h.B - h.BLen
		}
		older = append(older, l)
	}
	return older, touched
}
