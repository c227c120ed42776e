package purge

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/shelf"
	"github.com/snap/snap/internal/spill"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// pass is one rewriting of the store's history.
type pass struct {
	Store
	*rewriter
	target  Target
	roots   []objects.Part
	private map[objects.ID]bool // Whether each private file that has been read must go.
}

func (s Store) newPass(ctx context.Context, store objects.ReadWriter, t Target, r record) (*pass, error) {
	roots, err := s.Keeper.Roots(ctx)
	if err != nil {
		return nil, err
	}
	p := &pass{Store: s, target: t, roots: roots, private: map[objects.ID]bool{}}
	p.rewriter = &rewriter{
		record:    r,
		ctx:       ctx,
		objects:   store,
		needles:   newNeedles(t.Texts),
		clean:     spill.New(s.Ledger.Packs.Scratch()),
		isOwn:     func(objects.ID) bool { return false },
		snapshots: map[objects.ID]objects.ID{},
		files:     trees.PathSet{},
	}
	return p, nil
}

// rewrite writes the new objects. Nothing leads to them yet.
func (p *pass) rewrite() error {
	if err := p.findFiles(); err != nil {
		return err
	}
	for _, root := range p.roots {
		if err := p.root(root); err != nil {
			return err
		}
	}
	return nil
}

// findFiles adds to the record every version that the target's paths have had.
func (p *pass) findFiles() error {
	if p.target.Match == nil {
		return nil
	}
	last := objects.EmptyTree()
	return eachSnapshot(p.objects, p.roots, func(id objects.ID) error {
		s, err := objects.ReadSnapshot(p.objects, id)
		if err != nil {
			return err
		}
		defer func() { last = s.Files }()
		return objects.EachChange(p.objects, last, s.Files, p.target.Roots, func(c objects.Change) error {
			hasContent := c.To.Size > 0 && c.To.Type != objects.Gitlink
			if hasContent && p.target.Match(c.Path) {
				p.Deleted[c.To.ID] = true
				if !slices.Contains(p.Paths, rawjson.String(c.Path)) {
					p.Paths = append(p.Paths, rawjson.String(c.Path))
				}
			}
			return p.ctx.Err()
		})
	})
}

func eachSnapshot(r objects.Reader, roots []objects.Part, visit func(objects.ID) error) error {
	seen := map[objects.ID]bool{}
	enter := func(p objects.Part) ([]objects.Part, error) {
		if seen[p.ID] || p.Kind < objects.KindSnapshot {
			return nil, nil
		}
		seen[p.ID] = true
		if p.Kind == objects.KindSnapshot {
			return nil, visit(p.ID)
		}
		_, parts, err := graph.ReadParts(r, p)
		return parts, err
	}
	for _, root := range roots {
		if err := graph.Traverse(root, enter, nil); err != nil {
			return err
		}
	}
	return nil
}

// Removes implements [checkpoint.Purger].
func (p *pass) Removes(r objects.Reader, path string, content objects.Blob) (bool, error) {
	_, isEdited := p.Edited[content.ID]
	goes, isKnown := p.private[content.ID]
	isTargeted := path != "" && p.target.Match != nil && p.target.Match(path)
	switch {
	case content.Size == 0:
		return false, nil
	case p.Deleted[content.ID], isEdited, isTargeted:
		p.private[content.ID] = true
		return true, nil
	case isKnown || len(p.needles) == 0:
		return goes, nil
	}
	hits, err := p.needles.find(objects.OpenBlob(r, content))
	p.private[content.ID] = len(hits) > 0
	return len(hits) > 0, err
}

func (p *pass) plan() (plan Plan, err error) {
	plan = Plan{Files: p.files.Sorted(), Versions: len(p.Deleted) + len(p.Edited), Commits: p.commits, Pins: p.snapshots}
	for _, space := range [...]refs.Space{refs.Labels, refs.Tags} {
		heads, err := p.Ledger.Refs.List(p.ctx, space)
		if err != nil {
			return Plan{}, err
		}
		for _, e := range heads {
			if p.rewriter.target(e.To) != e.To {
				plan.Refs = append(plan.Refs, e.Ref)
			}
		}
	}
	// The first count finds the content, and the second its copies at paths that came earlier.
	for range 2 {
		if plan.Private, err = p.Keeper.Checkpoints.CountPurged(p.ctx, p); err != nil {
			return Plan{}, err
		}
	}
	return plan, nil
}

// publish makes the new objects and the record durable, if the policy lets each ref be moved by force.
func (p *pass) publish(b *pack.Batch, moving []refs.Ref) error {
	l := p.Ledger
	if p.isEmpty() {
		return nil
	}
	for _, ref := range moving {
		if err := l.Gate.MayMove(p.ctx, ledger.Request{Ref: ref, Access: ledger.Reset, Force: true}, objects.ID{}); err != nil {
			return err
		}
	}
	if err := b.Sync(); err != nil {
		return err
	}
	if err := p.Upgrade(p.ctx); err != nil {
		return err
	}
	earlier, err := recordNames(p.ctx, l.Shelf)
	if err != nil {
		return err
	}
	defer l.Folder.Disk.Point("purge-recorded")
	return p.begin(p.ctx, l.Shelf, newName(earlier))
}

// moveOver makes all that named the old objects name the new ones. It closes b.
func (p *pass) moveOver(b *pack.Batch) ([]worktree.Kept, error) {
	l := p.Ledger
	kept, err := worktree.FollowPurge(p.ctx, p.Env, b, p)
	if err != nil {
		return nil, err
	}
	l.Folder.Disk.Point("purge-states-mapped")
	if _, err := l.Refs.Expire(p.ctx, refs.Expiry{Map: p.logEntry}); err != nil {
		return nil, err
	}
	l.Grafts.Forget()
	l.Folder.Disk.Point("purge-logs-mapped")
	err = l.Spans.Log.Rewrite(p.ctx, func(records [][]byte) ([][]byte, error) {
		for i, record := range records {
			r, err := ledger.DecodeSpanRecord(record)
			if err != nil {
				return nil, err
			}
			records[i] = ledger.SpanRecord{Span: p.needles.redactSpan(r.Span), Commit: p.ID(r.Commit)}.Encode()
		}
		return records, nil
	})
	if err != nil {
		return nil, err
	}
	if err := p.dropExecutions(); err != nil {
		return nil, err
	}
	b.Close()
	err = p.Keeper.Checkpoints.Purge(p.ctx, p)
	l.Folder.Disk.Point("purge-checkpoints-mapped")
	return kept, err
}

// dropExecutions removes the records of the scripts that may have printed the content.
func (p *pass) dropExecutions() error {
	files := p.Ledger.Shelf
	items, err := files.List(p.ctx, shelf.Executions)
	if err != nil || len(items) == 0 {
		return err
	}
	for _, item := range items {
		text, err := files.Get(p.ctx, item.Name)
		if err == nil && (len(p.Deleted) > 0 || p.needles.inJSON().areIn(text)) { // Any part of a file may be the secret.
			err = files.Remove(p.ctx, item.Name)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
