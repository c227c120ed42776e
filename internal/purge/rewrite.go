package purge

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/lazy"
	"github.com/snap/snap/internal/spill"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// rewriter makes the new history. Its record grows as it goes.
type rewriter struct {
	record
	ctx     context.Context
	objects objects.ReadWriter
	needles needles
	clean   *spill.Table // the objects that stay as they are

	// In a lazy clone, content is not read unless it is held, and the remote's record says what became of the rest.
	held objects.Reader // nil for any other store
	// isOwn reports whether a clone made a snapshot itself. Its other versions of the record's paths go too.
	isOwn func(snapshot objects.ID) bool

	commits   []Change
	snapshots map[objects.ID]objects.ID
	files     trees.PathSet // where content was met that had to go
}

// Change is a revision, and the one that takes its place.
type Change struct{ Old, New objects.Revision }

// lookUp returns what is already known to stand for an object.
func (w *rewriter) lookUp(kind objects.Kind, id objects.ID) (now objects.ID, known bool, err error) {
	if now, changed := w.Mapped[id]; changed {
		return now, true, nil
	}
	if id.IsZero() || objects.Implicit(id) {
		return id, true, nil
	}
	if _, isClean, err := w.clean.Get(id); isClean || err != nil {
		return id, true, err
	}
	if w.held != nil && kind < objects.KindCommit {
		has, err := w.held.Has(kind, id)
		return id, !has, err
	}
	return id, false, w.ctx.Err()
}

func (w *rewriter) note(old, now objects.ID) (objects.ID, error) {
	if old == now {
		return now, w.clean.Set(old, spill.Value{})
	}
	w.Mapped[old] = now
	return now, nil
}

// blob returns the content that stands for a file's, or reports that the file goes.
func (w *rewriter) blob(old objects.Blob) (now objects.Blob, goes bool, err error) {
	if w.Deleted[old.ID] && old.Size > 0 {
		return objects.Blob{}, true, nil
	}
	if edited, isKnown := w.Edited[old.ID]; isKnown {
		return edited, false, nil
	}
	if len(w.needles) == 0 {
		return old, false, nil
	}
	if _, known, err := w.lookUp(old.Kind(), old.ID); known || err != nil {
		return old, false, err
	}
	content := objects.OpenBlob(w.objects, old)
	hits, err := w.needles.find(content)
	if err != nil {
		return old, false, err
	}
	if len(hits) == 0 {
		return old, false, w.clean.Set(old.ID, spill.Value{})
	}
	w.witness(witness{Kind: old.Kind(), ID: old.ID, Size: old.Size}, content, hits)
	now, err = objects.WriteBlob(w.objects, redacted(content, hits))
	w.Edited[old.ID] = now
	return now, false, err
}

// witness notes the first place of each string in an object.
func (w *rewriter) witness(in witness, content *io.SectionReader, hits []hit) {
	seen := map[string]bool{}
	for _, h := range hits {
		text := make([]byte, h.length)
		if read, _ := content.ReadAt(text, h.offset); read == h.length && !seen[string(text)] {
			seen[string(text)] = true
			in.Offset, in.Length = h.offset, h.length
			w.Witnesses = append(w.Witnesses, in)
		}
	}
}

func (w *rewriter) tree(path string, id objects.ID) (objects.ID, error) {
	if now, known, err := w.lookUp(objects.KindTree, id); known || err != nil {
		return now, err
	}
	entries, err := objects.ReadTree(w.objects, id)
	if err != nil {
		return id, err
	}
	var kept []objects.Entry
	for _, e := range entries {
		e, err := w.entry(objects.Join(path, e.Name), e)
		if err != nil {
			return id, err
		}
		if e.Exists() {
			kept = append(kept, e)
		}
	}
	if slices.Equal(kept, entries) {
		return w.note(id, id)
	}
	now, err := objects.WriteTree(w.objects, kept)
	if err != nil {
		return id, err
	}
	return w.note(id, now)
}

// entry returns nothing for a file that goes, and for a directory that held nothing else.
func (w *rewriter) entry(path string, e objects.Entry) (objects.Entry, error) {
	switch e.Type {
	case objects.Dir:
		now, err := w.tree(path, e.ID)
		if now != e.ID && now == objects.EmptyTree() {
			return objects.Entry{}, err
		}
		e.ID = now
		return e, err
	case objects.File, objects.Symlink:
		now, goes, err := w.blob(e.Blob())
		if now != e.Blob() {
			w.files.Add(path)
		}
		if goes {
			return objects.Entry{}, err
		}
		e.ID, e.Size = now.ID, now.Size
		return e, err
	}
	return e, nil
}

func (w *rewriter) snapshot(id objects.ID) (objects.ID, error) {
	if now, known, err := w.lookUp(objects.KindSnapshot, id); known || err != nil {
		return now, err
	}
	old, err := objects.ReadSnapshot(w.objects, id)
	if err != nil {
		return id, err
	}
	s, err := w.content(old)
	if err == nil && w.isOwn(id) {
		s, err = w.withoutPaths(s)
	}
	if err != nil {
		return id, err
	}
	if s == old {
		return w.note(id, id)
	}
	now, err := objects.WriteSnapshot(w.objects, s)
	if err != nil {
		return id, err
	}
	w.snapshots[id] = now
	return w.note(id, now)
}

func (w *rewriter) content(old objects.Snapshot) (s objects.Snapshot, err error) {
	s = old
	if s.Keys, err = w.tree(".snap/keys", old.Keys); err != nil {
		return s, err
	}
	if s.Files, err = w.tree("", old.Files); err != nil || s.Files == old.Files {
		return s, err
	}
	links, err := trees.ReadLinkGroups(w.objects, old)
	if err != nil {
		return s, err
	}
	s.Links, err = links.Write(w.objects, s.Files)
	return s, err
}

func (w *rewriter) withoutPaths(s objects.Snapshot) (objects.Snapshot, error) {
	var present []string
	for _, path := range w.Paths {
		e, err := objects.Lookup(w.objects, s.Files, string(path))
		if err != nil {
			return s, err
		}
		if e.Type != objects.Dir && e.Size > 0 {
			present = append(present, string(path))
		}
	}
	if len(present) == 0 {
		return s, nil
	}
	return trees.Splice(w.objects, s, objects.EmptySnapshot(), present)
}

// root rewrites an object and all that it leads to.
func (w *rewriter) root(p objects.Part) error {
	var failure error
	enter := func(p objects.Part) ([]objects.Part, error) {
		if _, known, err := w.lookUp(p.Kind, p.ID); known || err != nil || failure != nil {
			return nil, errors.Join(failure, err)
		}
		if !graph.IsHistory(p) {
			_, err := w.part(p)
			return nil, err
		}
		_, parts, err := graph.ReadParts(w.objects, p)
		return append(parts, objects.Part{}), err // One with no parts must be left too.
	}
	leave := func(p objects.Part, _ []objects.Part) {
		if failure == nil {
			failure = w.history(p)
		}
	}
	if err := graph.Traverse(p, enter, leave); err != nil {
		return err
	}
	return failure
}

// part returns what stands for some content, or for a commit or tag that has been done.
func (w *rewriter) part(p objects.Part) (objects.Part, error) {
	var err error
	switch p.Kind {
	case objects.KindChunk, objects.KindList:
		now, goes, err := w.blob(objects.Blob{ID: p.ID, Size: p.Size})
		if goes { // A tag must name something.
			now, err = objects.WriteBytes(w.objects, nil)
		}
		return objects.Part{Kind: now.Kind(), ID: now.ID, Size: now.Size}, err
	case objects.KindTree:
		p.ID, err = w.tree(p.Name, p.ID)
	case objects.KindSnapshot:
		p.ID, err = w.snapshot(p.ID)
	default:
		p.ID = w.ID(p.ID)
	}
	return p, err
}

// ID returns what stands for a tree, snapshot, commit or tag that has been done.
func (w *rewriter) ID(id objects.ID) objects.ID { return cmp.Or(w.Mapped[id], id) }

// history rewrites a commit or a tag whose parts have been done.
func (w *rewriter) history(p objects.Part) error {
	data, parts, err := graph.ReadParts(w.objects, p)
	if err != nil {
		return err
	}
	content := sectionOf(string(data))
	hits, _ := w.needles.find(content) // Memory can always be read.
	changes := len(hits) > 0
	for _, part := range parts {
		now, err := w.part(part)
		if err != nil {
			return err
		}
		changes = changes || now.ID != part.ID
	}
	now := p.ID
	if changes && p.Kind == objects.KindCommit {
		now, err = w.commit(p.ID)
	} else if changes {
		now, err = w.tag(p.ID)
	}
	if err != nil {
		return err
	}
	if now != p.ID {
		w.witness(witness{Kind: p.Kind, ID: p.ID}, content, hits)
		w.Refused = append(w.Refused, p.ID)
	}
	_, err = w.note(p.ID, now)
	return err
}

// commit keeps the span, the people and the times. It drops what would rebuild git's own commit, which this one no longer is.
func (w *rewriter) commit(id objects.ID) (objects.ID, error) {
	c, err := objects.ReadCommit(w.objects, id)
	if err != nil {
		return id, err
	}
	old := objects.Revision{Commit: id, CA: c.Snapshot}
	c.Snapshot = w.ID(c.Snapshot)
	for i, parent := range c.Parents {
		c.Parents[i] = w.ID(parent)
	}
	c.Message = w.needles.redact(c.Message)
	c.Author = w.signature(c.Author)
	c.Committer = w.signature(c.Committer)
	if c.Span != nil {
		c.Span = new(w.needles.redactSpan(*c.Span))
	}
	c.Origin = objects.Origin{}
	now, err := objects.WriteCommit(w.objects, c)
	w.commits = append(w.commits, Change{Old: old, New: objects.Revision{Commit: now, CA: c.Snapshot}})
	return now, err
}

func (w *rewriter) signature(s objects.Signature) objects.Signature {
	s.Name = w.needles.redact(s.Name)
	s.Email = w.needles.redact(s.Email)
	return s
}

func (w *rewriter) tag(id objects.ID) (objects.ID, error) {
	t, err := objects.ReadTag(w.objects, id)
	if err != nil {
		return id, err
	}
	target, err := w.part(objects.Part{Kind: t.Kind, ID: t.Target, Size: t.Size})
	if err != nil {
		return id, err
	}
	t.Kind, t.Target, t.Size = target.Kind, target.ID, target.Size
	t.Message = w.needles.redact(t.Message)
	t.Tagger = w.signature(t.Tagger)
	t.Origin = objects.Origin{}
	return objects.WriteTag(w.objects, t)
}

func (w *rewriter) target(t refs.Target) refs.Target {
	return refs.Target{Kind: t.Kind, ID: w.ID(t.ID), Snapshot: w.ID(t.Snapshot)}
}

var (
	wholeID = lazy.Regexp(`\b[0-9a-f]{64}\b`)
	// jsonString matches a string, with the colon that makes it a key.
	jsonString = lazy.Regexp(`"(?:[^"\\]|\\.)*":?`)
)

func (w *rewriter) mapIDs(text string) string {
	return wholeID().ReplaceAllStringFunc(text, func(hex string) string {
		id, _ := objects.ParseID(hex) // It has the form of one.
		return w.ID(id).String()
	})
}

// logEntry is a move as the new history has it. A graft names a commit in its message.
func (w *rewriter) logEntry(e refs.Entry) refs.Entry {
	e.From, e.To = w.target(e.From), w.target(e.To)
	e.Message = w.needles.redact(w.mapIDs(e.Message))
	e.Message = e.Message[:min(len(e.Message), refs.MaxMessage)]
	return e
}

// JSON changes the ids and the text in the values of a compact document.
func (w *rewriter) JSON(document []byte) []byte {
	spelt := w.needles.inJSON()
	return jsonString().ReplaceAllFunc(document, func(token []byte) []byte {
		if token[len(token)-1] == ':' {
			return token
		}
		return []byte(`"` + spelt.redact(w.mapIDs(string(token[1:len(token)-1]))) + `"`)
	})
}
