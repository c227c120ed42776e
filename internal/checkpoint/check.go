package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/reflog"
)

// Checked is the outcome of [Store.Check], in words.
type Checked struct{ Problems, Repairs []string }

// Check looks for damage. With full it rehashes every object. With repair it keeps what is whole, and expires the rest.
func (s *Store) Check(ctx context.Context, full, repair bool) (Checked, error) {
	var r Checked
	if !s.Exists() {
		return r, nil
	}
	if repair && errors.Is(s.checkFormat(), fault.ErrDamaged) {
		if err := s.writeIdentity(); err != nil {
			return r, err
		}
		r.Repairs = append(r.Repairs, "wrote the checkpoints' format file again")
	}
	if err := s.openPacks(); err != nil {
		r.Problems = append(r.Problems, "the checkpoints cannot be opened: "+err.Error())
		return r, nil //nolint:nilerr // It is a finding.
	}
	lock, err := s.packs.Upkeep(ctx)
	if err != nil && (repair || !fault.IsReadOnly(err)) {
		return r, err
	}
	defer lock.Release()

	if err := s.checkLog(ctx, &r, repair); err != nil {
		return Checked{}, err
	}
	logIsSound := len(r.Problems) == 0
	if err := s.checkPacks(ctx, &r, full, repair); err != nil {
		return Checked{}, err
	}
	if !logIsSound {
		return r, nil
	}
	err = s.checkActions(ctx, &r, repair)
	return r, err
}

func (s *Store) checkLog(ctx context.Context, r *Checked, repair bool) error {
	valid := func(record []byte) error {
		if _, err := decodeAction(record); err != nil {
			return &reflog.DamagedError{Path: s.log.Path(), Reason: err.Error()}
		}
		return nil
	}
	err := s.log.Check(valid)
	if !fault.Is[*reflog.DamagedError](err) {
		return err
	}
	if !repair {
		r.Problems = append(r.Problems, err.Error())
		return nil
	}
	kept, err := s.log.Repair(ctx, s.Folder.Damaged(), valid)
	if err != nil {
		return err
	}
	r.Repairs = append(r.Repairs, "kept "+words.Count(kept, "record")+" of the log of checkpoints")
	return os.RemoveAll(s.Folder.Damaged()) // Nothing would ever expire what was set aside.
}

func (s *Store) checkPacks(ctx context.Context, r *Checked, full, repair bool) error {
	damage, err := s.packs.Verify(ctx, full || repair, s.Report.Bytes("checking"))
	if err != nil {
		return err
	}
	for _, d := range damage {
		if !repair {
			r.Problems = append(r.Problems, fmt.Sprintf("the checkpoints' pack %s is damaged: %v", d.Name, d.Reason))
			continue
		}
		kept, err := s.packs.Salvage(ctx, d.Name, s.Folder.Damaged())
		if err != nil {
			return err
		}
		r.Repairs = append(r.Repairs, fmt.Sprintf("kept %s of the checkpoints' pack %s", words.Count(kept, "object"), d.Name))
		if err := os.RemoveAll(s.Folder.Damaged()); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) checkActions(ctx context.Context, r *Checked, repair bool) error {
	actions, err := s.Select("", func(Action) bool { return true })
	if err != nil {
		return err
	}
	a := audit{ctx: ctx, objects: s.packs.Reader(ctx), whole: map[objects.ID]bool{}}
	broken := map[string]bool{}
	for _, action := range actions {
		for _, c := range action.Checkpoints() {
			whole, err := a.isWhole(objects.Part{Kind: objects.KindTree, ID: c.Tree})
			if err != nil {
				return err
			}
			if !whole {
				broken[action.ID] = true
			}
		}
	}

	stillBroken := len(broken) > 0 && !repair
	if stillBroken {
		r.Problems = append(r.Problems, "the checkpoints of "+words.Count(len(broken), "action")+" have lost some files")
	}
	if repair && len(broken) > 0 {
		if err := s.expire(ctx, choice{expiring: broken}); err != nil {
			return err
		}
		r.Repairs = append(r.Repairs, "dropped the damaged checkpoints of "+words.Count(len(broken), "action"))
	}
	_ = s.packs.MarkLost(ctx, stillBroken) // It only tells the next checkpoint to store its files again.
	return nil
}

// audit remembers which objects are there with all their parts.
type audit struct {
	ctx     context.Context
	objects objects.Reader
	whole   map[objects.ID]bool
}

func (a audit) isWhole(root objects.Part) (bool, error) {
	enter := func(p objects.Part) ([]objects.Part, error) {
		if _, seen := a.whole[p.ID]; seen {
			return nil, nil
		}
		if p.Kind == objects.KindChunk {
			found, _ := a.objects.Has(p.Kind, p.ID) // One that a damaged index may hold is as good as lost.
			a.whole[p.ID] = found
			return nil, nil
		}
		_, parts, err := graph.ReadParts(a.objects, p)
		if err != nil && !graph.IsDamage(err) {
			return nil, err
		}
		a.whole[p.ID] = err == nil
		return parts, a.ctx.Err()
	}
	leave := func(p objects.Part, parts []objects.Part) {
		a.whole[p.ID] = !slices.ContainsFunc(parts, func(part objects.Part) bool { return !a.whole[part.ID] })
	}
	err := graph.Traverse(root, enter, leave)
	return a.whole[root.ID], err
}
