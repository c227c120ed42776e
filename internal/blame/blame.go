// Package blame finds the commit that wrote each line of a file.
//
// It hands each line from child to parent, across renames and merges, for as long as a parent has it.
package blame

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"
	"unsafe"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// Line is a line of a file, and where it was written.
type Line struct {
	Text   string        // With its line end, if it has one.
	Commit *graph.Commit // nil if the line is not committed
	Path   string        // The file's name in that commit.
	Number int           // The line's number there, from 1.
}

// Result is the blame of a file.
type Result struct {
	text    string
	origins []origin // One for each line.
	writers []writer
}

// origin is an index in the writers, and the line's index in that one's version.
type origin struct{ writer, at int32 }

type writer struct {
	commit *graph.Commit
	path   string
}

// Len is the number of lines.
func (r Result) Len() int { return len(r.origins) }

// Lines yields them in order.
func (r Result) Lines() iter.Seq[Line] {
	return func(yield func(Line) bool) {
		origins := r.origins
		for text := range strings.Lines(r.text) {
			w := r.writers[origins[0].writer]
			if !yield(Line{Text: text, Commit: w.commit, Path: w.path, Number: int(origins[0].at) + 1}) {
				return
			}
			origins = origins[1:]
		}
	}
}

// Uncommitted is a working file that differs from its base.
type Uncommitted struct {
	Entry   objects.Entry
	Parents []objects.ID // The commits that the next one will have as parents.
	Open    merge.Opener
	// Changes compares the working files with a commit.
	Changes func(commit objects.ID) ([]objects.Change, error)
}

// History is what a blame reads.
type History struct {
	Graph graph.Graph
	Warn  func(string)
	// Imported finds the commits that have a git id. It may be nil.
	Imported func(gitID string) []objects.ID
}

// Committed blames the file at path in a commit.
func Committed(ctx context.Context, h History, commit objects.ID, path string) (Result, error) {
	g := h.Graph
	b := &blame{graph: g, warn: h.Warn, imported: h.Imported, open: merge.StoreOpener(g.Objects())}
	start, err := b.version(commit, path)
	if err != nil {
		return Result{}, err
	}
	if !start.entry.Exists() {
		return Result{}, fault.New(fault.ErrNotFound, "%q is not in %s", path, commit.Short()).Try(nextstep.FindMovedFile)
	}
	return b.run(ctx, start)
}

// Working blames the working file at path.
func Working(ctx context.Context, h History, file Uncommitted, path string) (Result, error) {
	b := &blame{graph: h.Graph, warn: h.Warn, imported: h.Imported, open: file.Open, workingChanges: file.Changes}
	start := &suspect{path: path, entry: file.Entry}
	start.commit.Parents = file.Parents
	return b.run(ctx, start)
}

// blame is the state of one search.
type blame struct {
	graph          graph.Graph
	warn           func(string)
	imported       func(gitID string) []objects.ID
	open           merge.Opener
	workingChanges func(commit objects.ID) ([]objects.Change, error)

	queue  []*suspect // By generation, so that a commit's children have all been examined before it.
	result Result
}

// suspect is one version of the file, and the lines that have been traced as far as it.
type suspect struct {
	commit graph.Commit // the files of a working directory have no objects.ID
	files  objects.ID
	path   string
	entry  objects.Entry
	text   []byte // nil until needed
	lines  []traced
}

// traced is a line's index in the result, and in a suspect.
type traced struct{ final, at int32 }

func (b *blame) run(ctx context.Context, start *suspect) (Result, error) {
	if err := b.load(start); err != nil {
		return Result{}, err
	}
	b.queue = []*suspect{start}
	for len(b.queue) > 0 {
		if err := ctx.Err(); err != nil {
			return Result{}, err
		}
		next := b.queue[len(b.queue)-1]
		b.queue = slices.Delete(b.queue, len(b.queue)-1, len(b.queue)) // That lets go of its text.
		if err := b.examine(next); err != nil {
			return Result{}, err
		}
	}
	return b.result, nil
}

func (b *blame) version(commit objects.ID, path string) (*suspect, error) {
	c, err := b.graph.Commit(commit)
	if err != nil {
		return nil, err
	}
	snapshot, err := objects.ReadSnapshot(b.graph.Objects(), c.Snapshot)
	if err != nil {
		return nil, err
	}
	e, err := objects.Lookup(b.graph.Objects(), snapshot.Files, path)
	return &suspect{commit: c, files: snapshot.Files, path: path, entry: e}, err
}

func hasLines(e objects.Entry) bool { return e.Type == objects.File || e.Type == objects.Symlink }

// load reads the version that was asked about, all of whose lines are still to be traced.
func (b *blame) load(v *suspect) error {
	refuse := func(format string, args ...any) error {
		return fault.New(fault.ErrInvalid, format, args...).Try(nextstep.ExplainFile)
	}
	if !hasLines(v.entry) {
		return refuse("%q is a %s, so it has no lines", cmp.Or(v.path, "."), v.entry.Type)
	}
	if v.entry.Size > merge.MaxTextSize {
		return refuse("%q is larger than %d MiB, the most that is compared by line", v.path, merge.MaxTextSize>>20)
	}
	data, isText, err := b.open.ReadText(v.path, v.entry, !v.commit.ID.IsZero())
	if err != nil {
		return err
	}
	if !isText {
		return refuse("%q is binary, so it has no lines", v.path)
	}
	v.text = data
	b.result.text = unsafe.String(unsafe.SliceData(data), len(data)) // Nothing changes it, and it may be large.
	v.lines = make([]traced, 0, bytes.Count(data, []byte{'\n'})+1)
	for range bytes.Lines(data) {
		i := int32(len(v.lines))
		v.lines = append(v.lines, traced{final: i, at: i})
	}
	b.result.origins = make([]origin, len(v.lines))
	return nil
}

// examine passes v's lines to its parents, and blames v for the rest. As in git, a parent
// with the same content takes them all, and otherwise earlier parents choose first.
func (b *blame) examine(v *suspect) error {
	parents, err := b.parents(v)
	if err != nil {
		return err
	}
	inGit, err := b.versionInGit(v)
	if err != nil {
		return err
	}
	if inGit != nil {
		parents = append(parents, inGit)
	}
	for _, p := range parents {
		if err := b.read(v); err != nil {
			return err
		}
		if err := b.read(p); err != nil {
			return err
		}
		if p.entry.ID == v.entry.ID {
			p.lines = v.lines
			v.lines = nil
		} else {
			p.lines, v.lines = splitTraced(v.lines, merge.DiffText(p.text, v.text))
		}
		b.enqueue(p)
		if len(v.lines) == 0 {
			return nil
		}
	}
	var commit *graph.Commit
	if !v.commit.ID.IsZero() {
		commit = new(v.commit)
	}
	for _, l := range v.lines {
		b.result.origins[l.final] = origin{writer: int32(len(b.result.writers)), at: l.at}
	}
	b.result.writers = append(b.result.writers, writer{commit: commit, path: v.path})
	return nil
}

// versionInGit finds the file in the git commit that one of git's own changes led to, if that has been imported.
// It has the writers of the lines that git brought in.
func (b *blame) versionInGit(v *suspect) (*suspect, error) {
	head := ledger.GitWorkOf(v.commit.Commit).Head
	if b.imported == nil || head == "" {
		return nil, nil
	}
	for _, id := range b.imported(head) {
		p, err := b.version(id, v.path)
		if err != nil || hasLines(p.entry) {
			return p, err
		}
	}
	return nil, nil
}

// parents finds the file in each of v's parents, or only in the first where it is the same.
func (b *blame) parents(v *suspect) ([]*suspect, error) {
	ids := v.commit.Parents
	if ledger.IsGits(v.commit.Commit) { // git's history must not claim the lines that runs wrote and then committed there.
		ids = ids[:min(len(ids), 1)]
	}
	var found []*suspect
	for _, id := range ids {
		p, err := b.version(id, v.path)
		if err != nil {
			return nil, err
		}
		if p.entry.ID == v.entry.ID {
			return onlyParent(v, p), nil
		}
		found = append(found, p)
	}
	for _, p := range found {
		if hasLines(p.entry) {
			continue
		}
		if err := b.findOldName(v, p); err != nil {
			return nil, err
		}
		if p.entry.ID == v.entry.ID {
			return onlyParent(v, p), nil
		}
	}
	return slices.DeleteFunc(found, func(p *suspect) bool { return !hasLines(p.entry) }), nil
}

// onlyParent returns the parent that has the same content as v, which need not be read again.
func onlyParent(v, parent *suspect) []*suspect {
	parent.text = v.text
	return []*suspect{parent}
}

// findOldName points parent at the file that v was renamed from, if there is one.
func (b *blame) findOldName(v, parent *suspect) error {
	changes, err := b.changesFrom(parent, v)
	if err != nil {
		return err
	}
	for _, c := range changes {
		if c.Path == v.path && c.OldPath != "" {
			parent.path = c.OldPath
			parent.entry = c.From
		}
	}
	return nil
}

func (b *blame) changesFrom(parent, v *suspect) ([]objects.Change, error) {
	if v.commit.ID.IsZero() {
		return b.workingChanges(parent.commit.ID)
	}
	changes, err := objects.Diff(b.graph.Objects(), parent.files, v.files)
	if err != nil {
		return nil, err
	}
	// Only this file is looking for a source.
	changes = slices.DeleteFunc(changes, func(c objects.Change) bool { return c.To.Exists() && c.Path != v.path })
	return merge.RenamesOrWarn(changes, merge.StoreOpener(b.graph.Objects()), b.warn)
}

// read fills in v's text. A binary version has no lines to pass on.
func (b *blame) read(v *suspect) error {
	if v.text != nil {
		return nil
	}
	data, _, err := b.open.ReadText(v.path, v.entry, true)
	v.text = data
	if data == nil {
		v.text = []byte{}
	}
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

// splitTraced separates the lines that no hunk touched, numbered as on the old side, from the others. It overwrites lines.
func splitTraced(lines []traced, hunks []merge.Hunk) (older, touched []traced) {
	older = lines[:0]
	for _, l := range lines {
		at := int(l.at)
		// i counts the hunks that start at or before the line.
		i, _ := slices.BinarySearchFunc(hunks, at+1, func(h merge.Hunk, at int) int { return cmp.Compare(h.B, at) })
		if i > 0 {
			h := hunks[i-1]
			if at < h.B+h.BLen {
				touched = append(touched, l)
				continue
			}
			l.at += int32(h.A + h.ALen - h.B - h.BLen)
		}
		older = append(older, l)
	}
	return older, touched
}
