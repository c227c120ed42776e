package repo

import (
	"cmp"
	"context"
	"slices"

	"github.com/snap/snap/objects"
)

// listedUses bounds the commits and paths that one fault names, and the losses that one tree does.
const listedUses = 1000

// loss is an object that cannot be had, at a path beneath some other.
type loss struct {
	fault int // its place in the report
	path  string
}

// auditor walks history, and traces each lost object up to the commits that use it.
type auditor struct {
	Checked
	ctx   context.Context
	store *Store
	below map[ID][]loss
	named map[loss]bool
	err   error // a failure that is not damage
}

// audit checks that all which the roots lead to is there. If strict, it also checks
// that each snapshot is in its one canonical form.
func (s *Store) audit(ctx context.Context, all roots, strict bool) (Checked, error) {
	a := &auditor{ctx: ctx, store: s, below: map[ID][]loss{}, named: map[loss]bool{}}
	for _, r := range all {
		for stack := []objects.Part{r.Part}; len(stack) > 0 && a.err == nil; {
			p := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			if p.Kind != objects.KindCommit && p.Kind != objects.KindTag {
				a.blame(Revision{}, a.content(p))
			} else if _, seen := a.below[p.ID]; !seen {
				stack = append(stack, a.history(p, strict)...)
			}
		}
	}
	a.Objects = len(a.below)
	return a.Checked, a.err
}

// history checks a commit or tag, and returns the commits and tags beneath it.
func (a *auditor) history(p objects.Part, strict bool) (next []objects.Part) {
	parts, lost := a.parts(p)
	a.below[p.ID] = nil
	for _, part := range slices.Backward(parts) {
		if part.Kind == objects.KindCommit || part.Kind == objects.KindTag {
			next = append(next, part)
		} else {
			lost = append(lost, a.content(part)...)
		}
	}
	at := Revision{}
	if p.Kind == objects.KindCommit {
		c, _ := objects.ReadCommit(a.store.packs, p.ID) // Its loss is listed already.
		at, a.Commits = Revision{p.ID, c.Snapshot}, a.Commits+1
		a.store.options.Progress(Progress{Task: "checking", Commits: 1})
		if strict && len(lost) == 0 {
			if err := checkCommit(a.store.packs, p.ID, c); err != nil && a.OK() { // After a loss, it only meets that again.
				lost = a.lose(p, err)
			}
		}
	}
	a.blame(at, lost)
	return next
}

// checkCommit fails unless c fits its parents, and all that it adds to the first is there and well formed.
func checkCommit(r objects.Reader, id ID, c objects.Commit) error {
	generation, first := uint64(1), Revision{}
	if c.Shallow {
		generation = objects.CutGeneration
	}
	for _, parentID := range slices.Backward(c.Parents) {
		parent, err := objects.ReadCommit(r, parentID)
		if err != nil {
			return err
		}
		generation, first = max(generation, parent.Generation+1), Revision{parentID, parent.Snapshot}
	}
	if c.Generation != generation {
		return &objects.CorruptError{Kind: objects.KindCommit, ID: id, Reason: "its generation does not follow from its parents'"}
	}
	from, to, err := snapshots(r, first, Revision{id, c.Snapshot})
	if err != nil {
		return err
	}
	return objects.CheckSnapshot(r, to, from)
}

// content returns the losses at and beneath p, with paths that start at p's name.
func (a *auditor) content(p objects.Part) []loss {
	lost, seen := a.below[p.ID]
	if !seen && a.err == nil {
		var parts []objects.Part
		parts, lost = a.parts(p)
		for _, part := range parts {
			lost = append(lost, a.content(part)...)
		}
		lost = lost[:min(len(lost), listedUses)]
		a.below[p.ID] = lost
	}
	if p.Name == "" || len(lost) == 0 {
		return slices.Clip(lost)
	}
	named := make([]loss, len(lost))
	for i, l := range lost {
		named[i] = (loss{l.fault, p.Name})
		if l.path != "" {
			named[i].path += "/" + l.path
		}
	}
	return named
}

func (a *auditor) parts(p objects.Part) (parts []objects.Part, lost []loss) {
	var data []byte
	var err error
	if p.Kind == objects.KindChunk {
		var has bool
		has, err = a.store.packs.Has(p.Kind, p.ID)
		if has {
			return nil, nil
		}
	}
	if err == nil {
		data, err = a.store.packs.Get(p.Kind, p.ID)
	}
	if err == nil {
		parts, err = objects.Parts(p.Kind, p.ID, data)
	}
	if err = cmp.Or(a.ctx.Err(), err); err != nil {
		return nil, a.lose(p, err)
	}
	return parts, nil
}

func (a *auditor) lose(p objects.Part, err error) []loss {
	if !isDamage(err) {
		a.err = err
		return nil
	}
	hint := "copy the packs of a backup or another clone into the store's folder packs"
	if p.Kind <= objects.KindTree {
		hint = "`snap fsck --repair` takes it from the working files if they have it; otherwise put a good copy anywhere in them and `snap commit`"
	}
	a.Faults = append(a.Faults, Fault{Problem: err.Error(), Hint: hint})
	return []loss{{fault: len(a.Faults) - 1}}
}

func (a *auditor) blame(commit Revision, lost []loss) {
	for _, l := range lost {
		f := &a.Faults[l.fault]
		if n := len(f.Commits); !commit.IsZero() && n < listedUses && (n == 0 || f.Commits[n-1] != commit) {
			f.Commits = append(f.Commits, commit)
		}
		if l.path != "" && len(f.Paths) < listedUses && !a.named[l] {
			f.Paths, a.named[l] = append(f.Paths, l.path), true
		}
	}
}
