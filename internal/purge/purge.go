package purge

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/shelf"
	"github.com/snap/snap/internal/spill"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/upkeep"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Target is what to take out: the files that Match selects, wherever else their content stands too, and some strings.
type Target struct {
	Match func(path string) bool // nil for no files
	Roots []string               // Paths that hold all that it selects. With none, that may be anywhere.
	Texts []string
}

// Store is a store that is to be purged.
type Store struct {
	worktree.Env
	Keeper upkeep.Keeper
	// Upgrade keeps out the versions of snap that would not refuse what is purged.
	Upgrade func(context.Context) error
	// DropCopies deletes the copies that are outside the packs: those in caches, and a bucket's old versions.
	DropCopies func(context.Context) error
}

// Plan is what a purge changes.
type Plan struct {
	Files    []string // The paths at which the content was met.
	Versions int      // of files, in history
	Private  int      // versions of files in this machine's checkpoints
	Commits  []Change
	Pins     map[objects.ID]objects.ID // The CA ids that change.
	Refs     []refs.Ref                // The labels and tags that move.
	Resumes  bool                      // An earlier purge is unfinished.
}

// Done is the outcome of a purge.
type Done struct {
	Plan
	Kept     []worktree.Kept
	Searched int // objects
}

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
	switch goes, isKnown := p.private[content.ID]; {
	case content.Size == 0:
		return false, nil
	case p.Deleted[content.ID], isEdited, path != "" && p.target.Match != nil && p.target.Match(path):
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

// resume adds to t what the unfinished purges were taking out, and returns the content that they delete.
func (s Store) resume(ctx context.Context, t Target) (Target, record, error) {
	all := newRecord()
	names, err := unfinished(ctx, s.Ledger.Shelf)
	if err != nil {
		return t, all, err
	}
	for _, name := range names {
		r, err := readRecord(ctx, s.Ledger.Shelf, name)
		if errors.Is(err, fs.ErrNotExist) { // It was killed before it had changed anything.
			continue
		}
		if err != nil {
			return t, all, err
		}
		maps.Copy(all.Deleted, r.Deleted)
		all.Paths = append(all.Paths, r.Paths...)
		t.Texts = slices.Concat(t.Texts, r.texts(s.Ledger.Objects(ctx).Held()))
	}
	return t, all, nil
}

// Plan says what [Store.Purge] would change, and changes nothing.
func (s Store) Plan(ctx context.Context, t Target) (Plan, error) {
	for _, text := range t.Texts {
		if err := checkText(text); err != nil {
			return Plan{}, fault.Invalid(err)
		}
	}
	if err := worktree.RequireNoMounts(s.Env); err != nil {
		return Plan{}, err
	}
	t, r, err := s.resume(ctx, t)
	if err != nil {
		return Plan{}, err
	}
	p, err := s.newPass(ctx, objects.NewHasher(s.Ledger.Objects(ctx)), t, r)
	if err != nil {
		return Plan{}, err
	}
	defer p.clean.Close()
	if err := p.rewrite(); err != nil {
		return Plan{}, err
	}
	plan, err := p.plan()
	if err != nil {
		return Plan{}, err
	}
	plan.Resumes, err = IsUnfinished(ctx, s.Ledger.Shelf)
	return plan, err
}

// Purge takes the target out of the store, and proves it.
func (s Store) Purge(ctx context.Context, t Target) (done Done, err error) {
	const attempts = 3
	if err := worktree.RequireNoMounts(s.Env); err != nil {
		return Done{}, err
	}
	if err := s.Ledger.Gate.MayMove(ctx, ledger.Request{Ref: refs.Results, Access: ledger.Reset, Force: true}, objects.ID{}); err != nil {
		return Done{}, err
	}
	lock, err := s.lock(ctx)
	if err != nil {
		return Done{}, err
	}
	defer lock.Release()
	for attempt := 1; ; attempt++ {
		var gone map[objects.ID]bool
		t, gone, err = s.purgeOnce(ctx, t, &done)
		if err != nil {
			return done, err
		}
		if err := s.sweep(ctx); err != nil {
			return done, err
		}
		var found []string
		done.Searched, found, err = s.search(ctx, gone, newNeedles(t.Texts))
		switch {
		case err != nil:
			return done, err
		case len(found) == 0:
			return done, s.finish(ctx)
		case attempt == attempts:
			return done, fault.New(fault.ErrIncomplete, "history has been rewritten, but the content is still in %s", words.Some(found)).
				Advise("a purge changes no name of a file or label; purge such a file by its path, delete such a label, and run this again")
		}
	}
}

func (s Store) lock(ctx context.Context) (*disk.Lock, error) {
	folder := s.Ledger.Folder
	return folder.Disk.WaitExclusive(ctx, folder.Lock(layout.PurgeLock), "another purge of this store")
}

// purgeOnce takes the first two steps. It returns the whole target, and the ids that should now be unreachable.
func (s Store) purgeOnce(ctx context.Context, t Target, done *Done) (Target, map[objects.ID]bool, error) {
	l := s.Ledger
	t, r, err := s.resume(ctx, t)
	if err != nil {
		return t, nil, err
	}
	b, err := l.Begin(ctx)
	if err != nil {
		return t, nil, err
	}
	defer b.Close()
	p, err := s.newPass(ctx, b, t, r)
	if err != nil {
		return t, nil, err
	}
	defer p.clean.Close()
	if err := p.rewrite(); err != nil {
		return t, nil, err
	}
	plan, err := p.plan()
	if err != nil {
		return t, nil, err
	}
	if done.Pins == nil {
		done.Plan = plan
	}
	if err := p.publish(b, plan.Refs); err != nil {
		return t, nil, err
	}
	kept, err := p.moveOver(b)
	if err != nil {
		return t, nil, err
	}
	done.Kept = append(done.Kept, kept...)
	gone := map[objects.ID]bool{}
	p.addRefusedTo(gone)
	return t, gone, nil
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

// sweep is the third step.
func (s Store) sweep(ctx context.Context) error {
	if err := s.Keeper.Scrub(ctx); err != nil {
		return err
	}
	s.Ledger.Folder.Disk.Point("purge-collected")
	return nil
}

func (s Store) finish(ctx context.Context) error {
	if err := s.DropCopies(ctx); err != nil {
		return err
	}
	return s.Ledger.Shelf.Remove(ctx, shelf.Purging)
}
