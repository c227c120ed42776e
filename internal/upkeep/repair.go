package upkeep

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/history"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/reflog"
	"github.com/snap/snap/refs"
)

// repairer is one repair. It deletes nothing but caches: a damaged file goes to the folder aside.
type repairer struct {
	Keeper
	aside string
	done  []string
}

// repair leaves only whole packs and logs, and says what it did.
func (k Keeper) repair(ctx context.Context) ([]string, error) {
	name := k.Ledger.Now().UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:4])
	r := &repairer{Keeper: k, aside: filepath.Join(k.Ledger.Folder.Damaged(), name)}
	err := r.run(ctx)
	return r.done, err
}

func (r *repairer) note(format string, args ...any) {
	r.done = append(r.done, fmt.Sprintf(format, args...))
}

func (r *repairer) run(ctx context.Context) error {
	r.sweep()
	if err := r.repairIndex(ctx); err != nil {
		return err
	}
	if err := r.repairPacks(ctx); err != nil {
		return err
	}
	if err := r.repairLogs(ctx); err != nil {
		return err
	}
	return r.dropCaches(ctx)
}

func (r *repairer) repairIndex(ctx context.Context) error {
	damaged, err := r.Ledger.Packs.IndexIsDamaged(ctx)
	if err != nil {
		return err
	}
	if damaged {
		r.note("rebuilt the index across the packs")
	}
	return r.Ledger.Packs.Reindex(ctx)
}

func (r *repairer) repairPacks(ctx context.Context) error {
	packs := r.Ledger.Packs
	damage, err := packs.Verify(ctx, true, r.Ledger.Report.Bytes("checking"))
	if err != nil {
		return err
	}
	for _, d := range damage {
		kept, err := packs.Salvage(ctx, d.Name, r.aside)
		if err != nil {
			return err
		}
		r.note("salvaged %s from the pack %s, which is now in %s", words.Count(kept, "object"), d.Name, r.aside)
	}
	return nil
}

func (r *repairer) repairLogs(ctx context.Context) error {
	repaired := false
	err := r.eachLog(func(log *reflog.Log, valid func([]byte) error) error {
		if err := log.Check(valid); !fault.Is[*reflog.DamagedError](err) {
			return err
		}
		kept, err := log.Repair(ctx, r.aside, valid)
		r.note("kept %s of the log %s; a copy of it is in %s", words.Count(kept, "whole record"), log.Path(), r.aside)
		repaired = true
		return err
	})
	if err != nil {
		return err
	}
	folder := r.Ledger.Folder
	tails := slices.DeleteFunc(folder.Files(), func(f layout.File) bool { return !reflog.IsLoss(f.Path) || f.Class == layout.SetAside })
	if !repaired && len(tails) == 0 {
		return nil
	}
	if err := r.recoverCommits(ctx); err != nil {
		return err
	}
	for _, f := range tails {
		if err := folder.Disk.MkdirAll(r.aside); err != nil {
			return err
		}
		if err := folder.Disk.Rename(f.Path, filepath.Join(r.aside, f.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (r *repairer) dropCaches(ctx context.Context) error {
	folder := r.Ledger.Folder
	workspaces, err := folder.Workspaces()
	if err != nil {
		return err
	}
	for _, w := range workspaces {
		if err := w.DropCaches(); err != nil {
			return err
		}
	}
	r.Ledger.Grafts.Forget()
	if err := history.Discard(ctx, folder.Cache()); err != nil {
		return err
	}
	return r.Ledger.GitIDs().Prune(func(objects.ID) bool { return false })
}

// recoverCommits logs each whole commit that nothing leads to, since a lost record may have named it.
func (r *repairer) recoverCommits(ctx context.Context) error {
	l := r.Ledger
	b, err := l.Begin(ctx)
	if err != nil {
		return err
	}
	defer b.Close()
	m := r.newMarker(ctx, refs.Expiry{}, true)
	defer m.live.Close()
	if m.catchUp() != nil {
		return ctx.Err() // The check that follows says what is wrong with the roots.
	}
	var strays []graph.Commit
	for _, id := range l.Objects(ctx).All(objects.KindCommit) {
		live, err := m.live.Has(id)
		if err != nil {
			return err
		}
		if live {
			continue
		}
		if c, err := l.Graph(ctx).Commit(id); err == nil {
			strays = append(strays, c)
		}
	}
	slices.SortStableFunc(strays, func(a, b graph.Commit) int { return cmp.Compare(b.Generation, a.Generation) })

	covered := map[objects.ID]bool{}
	for _, c := range strays {
		if !covered[c.ID] {
			if l.RequireWhole(ctx, objects.Revision{}, ledger.Resolved{Revision: c.Revision()}) != nil {
				continue
			}
			title := words.Title(c.Message)
			if err := l.Keep(ctx, b, "recovered: "+title, c.Revision()); err != nil {
				return err
			}
			step := l.Report.Wording.Of(nextstep.Do(nextstep.LabelRecovered, c.ID.Short()))
			r.note("logged the commit %s (%s), which no log named; %s", c.ID.Short(), title, step)
		}
		for _, parent := range c.Parents {
			covered[parent] = true
		}
	}
	return nil
}
