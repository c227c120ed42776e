package upkeep

import (
	"context"
	"path"
	"slices"

	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/report"
	"github.com/snap/snap/internal/spill"
	"github.com/snap/snap/objects"
)

// listedUses bounds the commits and paths that one problem names, and the losses that one tree does.
const listedUses = 1000

// loss is an object that cannot be had, at a path beneath some other.
type loss struct {
	problem int // Its place in the report.
	path    string
}

// auditor walks history, and traces each lost object up to the commits that use it.
type auditor struct {
	Checked
	ctx     context.Context
	objects objects.Reader
	report  report.Reporter
	strict  bool // Each snapshot must also be in its one canonical form.

	askRemote bool // What a lazy clone lacks must be on its remote.

	packs   *pack.Store
	visited *spill.Table
	below   map[objects.ID][]loss // The losses at and beneath each object that has any.
	named   map[loss]bool
}

// audit checks that all which the roots lead to is there.
func (k Keeper) audit(ctx context.Context, all rootList, strict bool) (Checked, error) {
	a := &auditor{ctx: ctx, objects: k.Ledger.Objects(ctx).Held(), report: k.Ledger.Report, packs: k.Ledger.Packs}
	a.strict = strict && !a.packs.IsLazy()
	a.askRemote = strict
	a.visited = spill.New(a.packs.Scratch())
	defer a.visited.Close()
	a.below = map[objects.ID][]loss{}
	a.named = map[loss]bool{}
	for _, r := range all {
		if graph.IsHistory(r.Part) {
			if err := graph.Traverse(r.Part, a.checkHistory, nil); err != nil {
				return Checked{}, err
			}
			continue
		}
		lost, err := a.checkContent(r.Part)
		if err != nil {
			return Checked{}, err
		}
		a.attribute(objects.Revision{}, lost)
	}
	a.Objects = a.visited.Len()
	return a.Checked, nil
}

// firstVisit reports whether an object is yet to be checked, which from now on it is not.
func (a *auditor) firstVisit(id objects.ID) (bool, error) {
	if _, seen, err := a.visited.Get(id); seen || err != nil {
		return false, err
	}
	return true, a.visited.Set(id, spill.Value{})
}

func (a *auditor) noteLosses(id objects.ID, lost []loss) {
	if len(lost) > 0 {
		a.below[id] = lost[:min(len(lost), listedUses)]
	}
}

// checkHistory checks a commit or tag with its content, and returns the commits and tags beneath it.
func (a *auditor) checkHistory(p objects.Part) (earlier []objects.Part, err error) {
	if first, err := a.firstVisit(p.ID); !first || err != nil {
		return nil, err
	}
	parts, lost, err := a.read(p)
	if err != nil {
		return nil, err
	}
	for _, part := range parts {
		if graph.IsHistory(part) {
			earlier = append(earlier, part)
			continue
		}
		beneath, err := a.checkContent(part)
		if err != nil {
			return nil, err
		}
		lost = append(lost, beneath...)
	}
	if p.Kind != objects.KindCommit {
		a.attribute(objects.Revision{}, lost)
		return earlier, nil
	}

	a.Commits++
	a.report.Progress(report.Progress{Task: "checking", Commits: 1})
	c, _ := objects.ReadCommit(a.objects, p.ID) // Its loss is listed already.
	if a.strict && len(a.Problems) == 0 {       // After a loss, this check would only meet that again.
		lost, err = a.lossOf(p, graph.CheckCommit(a.objects, p.ID, c))
		if err != nil {
			return nil, err
		}
	}
	a.attribute(objects.Revision{Commit: p.ID, CA: c.Snapshot}, lost)
	return earlier, nil
}

// checkContent returns the losses at and beneath root, with paths that start at its name.
func (a *auditor) checkContent(root objects.Part) ([]loss, error) {
	enter := func(p objects.Part) (parts []objects.Part, err error) {
		if first, err := a.firstVisit(p.ID); !first || err != nil {
			return nil, err
		}
		parts, lost, err := a.read(p)
		a.noteLosses(p.ID, lost)
		return parts, err
	}
	leave := func(p objects.Part, parts []objects.Part) {
		var lost []loss
		for _, part := range parts {
			lost = append(lost, a.lossesOf(part)...)
		}
		a.noteLosses(p.ID, lost)
	}
	err := graph.Traverse(root, enter, leave)
	return a.lossesOf(root), err
}

// lossesOf puts a part's name in front of the paths of the losses beneath it.
func (a *auditor) lossesOf(p objects.Part) []loss {
	lost := slices.Clone(a.below[p.ID])
	for i := range lost {
		lost[i].path = path.Join(p.Name, lost[i].path)
	}
	return lost
}

// read returns an object's parts, or its loss. The error is a failure that is not damage.
func (a *auditor) read(p objects.Part) ([]objects.Part, []loss, error) {
	if p.Kind == objects.KindChunk {
		if has, _ := a.objects.Has(p.Kind, p.ID); has {
			return nil, nil, nil
		}
	}
	if err := a.ctx.Err(); err != nil {
		return nil, nil, err
	}
	_, parts, err := graph.ReadParts(a.objects, p)
	if a.packs.IsPromised(err) {
		if !a.askRemote {
			return nil, nil, nil
		}
		if there, err := a.packs.Reader(a.ctx).Trusting().Has(p.Kind, p.ID); there || err != nil {
			return nil, nil, err
		}
	}
	lost, err := a.lossOf(p, err)
	return parts, lost, err
}

// lossOf adds damage to the report. It returns any other error as it is.
func (a *auditor) lossOf(p objects.Part, err error) ([]loss, error) {
	if !graph.IsDamage(err) {
		return nil, err
	}
	step := nextstep.Say("copy the packs of a backup or another clone into the store's folder packs")
	if p.Kind <= objects.KindTree {
		step = nextstep.Do(nextstep.RepairFromFiles)
	}
	a.Problems = append(a.Problems, Problem{Text: err.Error(), Next: step})
	return []loss{{problem: len(a.Problems) - 1}}, nil
}

// attribute notes that a commit, which may be zero, uses what is lost.
func (a *auditor) attribute(commit objects.Revision, lost []loss) {
	for _, l := range lost {
		p := &a.Problems[l.problem]
		if n := len(p.Commits); !commit.IsZero() && n < listedUses && (n == 0 || p.Commits[n-1] != commit) {
			p.Commits = append(p.Commits, commit)
		}
		if l.path != "" && len(p.Paths) < listedUses && !a.named[l] {
			p.Paths = append(p.Paths, l.path)
			a.named[l] = true
		}
	}
}
