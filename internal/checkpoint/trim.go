package checkpoint

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/objects"
)

const (
	// trimSlack is how long past its time a checkpoint may stay, so that not every action has to trim.
	trimSlack = time.Hour
	// summaryLife is how long an action is remembered, so that its undo can say what it could not do.
	summaryLife = 90 * 24 * time.Hour
)

// TrimIfDue is [Store.Trim] if the store is past its bounds, and otherwise takes constant time.
func (s *Store) TrimIfDue(ctx context.Context) error {
	record, err := s.log.Last()
	if err != nil || record == nil {
		return err
	}
	last, err := decodeAction(record)
	if err != nil {
		return err
	}
	isOld := !last.Oldest.IsZero() && s.Now().Sub(last.Oldest) > s.Settings.Retention+trimSlack
	if !isOld && s.packBytes() <= s.Budget() {
		return nil
	}
	_, err = s.Trim(ctx, TrimOptions{Retention: s.Settings.Retention, SpareNewest: true})
	return err
}

// TrimOptions tunes [Store.Trim].
type TrimOptions struct {
	Retention   time.Duration
	SpareNewest bool // The newest run stays whatever its age.
	All         bool // Leave no waste in the packs, and no summary of what expired.
	DryRun      bool
}

// Trimmed is what a trim did, or would do.
type Trimmed struct {
	Before, After int64 // The size of the packs.
	Expired       int   // actions
}

// Trim drops the checkpoints that are too old, and then the oldest until the rest fit in the budget. Those of
// an open action stay, and so do those of the newest run unless they are too old. The caller must have no [Writer] open.
func (s *Store) Trim(ctx context.Context, o TrimOptions) (Trimmed, error) {
	if !s.Exists() {
		return Trimmed{}, nil
	}
	if err := s.openPacks(); err != nil {
		return Trimmed{}, err
	}
	if !o.DryRun {
		lock, err := s.packs.Upkeep(ctx)
		if err != nil {
			return Trimmed{}, err
		}
		defer lock.Release()
		s.packs.Sweep()
		s.sweepOrphans()
	}

	result := Trimmed{Before: s.packBytes()}
	expiring, kept, err := s.chooseExpiring(ctx, o)
	if err != nil {
		return Trimmed{}, err
	}
	result.Expired = len(expiring)
	result.After = min(kept, result.Before)
	if o.DryRun {
		return result, nil
	}

	if err := s.expire(ctx, expiring, o.All); err != nil {
		return Trimmed{}, err
	}
	s.Folder.Disk.Point("checkpoints-expired")
	if err := s.collect(ctx, o.All); err != nil {
		return Trimmed{}, err
	}
	result.After = s.packBytes()
	if o.All && result.After == 0 {
		return result, s.dropCaches()
	}
	return result, nil
}

// chooseExpiring returns the ids of the actions to expire, and the stored bytes of the rest.
func (s *Store) chooseExpiring(ctx context.Context, o TrimOptions) (expiring map[string]bool, kept int64, err error) {
	actions, err := s.Select("", func(a Action) bool { return !a.Expired })
	if err != nil {
		return nil, 0, err
	}
	expiring = map[string]bool{}
	var spared, others []Action
	isNewest := newestRun(actions)
	hasLater := map[string]bool{}
	for _, a := range actions {
		age := s.Now().Sub(a.At)
		isRunning := a.IsOpen() && !hasLater[a.Workspace] && age < summaryLife
		hasLater[a.Workspace] = hasLater[a.Workspace] || a.Kind != Displaced
		isOld := age >= o.Retention
		switch {
		case isRunning, isNewest[a.ID] && (o.SpareNewest || !isOld):
			spared = append(spared, a)
		case isOld:
			expiring[a.ID] = true
		default:
			others = append(others, a)
		}
	}

	ordered := slices.Concat(spared, others)
	sizes, err := s.weigh(ctx, ordered)
	if err != nil {
		return nil, 0, err
	}
	// Some room is left over, so that the next action need not trim again.
	target := s.Budget() / 10 * 9
	isFull := false
	for i, a := range ordered {
		isFull = isFull || i >= len(spared) && kept+sizes[i] > target
		if isFull {
			expiring[a.ID] = true
		} else {
			kept += sizes[i]
		}
	}
	return expiring, kept, nil
}

// newestRun is the ids of the actions of the newest run, and of all that came after it.
func newestRun(actions []Action) map[string]bool {
	ids := map[string]bool{}
	var run string
	for _, a := range actions {
		if run == "" || a.run() == run {
			ids[a.ID] = true
		}
		run = cmp.Or(run, a.run())
	}
	return ids
}

// weigh returns, for each action, the stored bytes that no action before it in the list has.
func (s *Store) weigh(ctx context.Context, actions []Action) ([]int64, error) {
	r := s.packs.Reader(ctx)
	live := pack.Live{}
	for i, a := range actions {
		if err := mark(ctx, r, live, a, uint32(i)); err != nil {
			return nil, err
		}
	}
	packs, err := r.List()
	if err != nil {
		return nil, err
	}
	sizes := make([]int64, len(actions))
	_, err = packs.Survey(ctx, live, false, func(use pack.Use, stored int64) { sizes[use.Owner] += stored })
	return sizes, err
}

// mark adds an action's objects to live. It passes over damage, which must not stop the store from shrinking.
func mark(ctx context.Context, r objects.Reader, live pack.Live, a Action, owner uint32) error {
	enter := func(p objects.Part) ([]objects.Part, error) {
		if _, marked := live[p.ID]; marked {
			return nil, nil
		}
		use := pack.Use{Kind: p.Kind, Order: uint32(len(live)), Size: uint32(p.Size), Owner: owner, Recent: true}
		if p.Kind == objects.KindChunk {
			live[p.ID] = use
			return nil, nil
		}
		data, parts, err := graph.ReadParts(r, p)
		if graph.IsDamage(err) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		use.Size = uint32(len(data))
		live[p.ID] = use
		return parts, ctx.Err()
	}
	for _, c := range a.Checkpoints() {
		if err := graph.Traverse(objects.Part{Kind: objects.KindTree, ID: c.Tree}, enter, nil); err != nil {
			return err
		}
	}
	return nil
}

// expire rewrites the log with one record for each action, and takes the checkpoints from those that expire.
func (s *Store) expire(ctx context.Context, expiring map[string]bool, dropSummaries bool) error {
	return s.log.Rewrite(ctx, func(records [][]byte) ([][]byte, error) {
		var actions []Action
		seen := map[string]bool{}
		for _, record := range slices.Backward(records) {
			a, err := decodeAction(record)
			if err != nil {
				return nil, err
			}
			if expiring[a.ID] {
				a.Expired = true
				a.Before = Checkpoint{}
				a.After = Checkpoint{}
				a.Args = nil
			}
			isForgotten := a.Expired && (dropSummaries || !a.Summary.Matters() || s.Now().Sub(a.At) > summaryLife)
			if !seen[a.ID] && !isForgotten {
				actions = append(actions, a)
			}
			seen[a.ID] = true
		}

		var kept [][]byte
		var oldest time.Time
		for _, a := range slices.Backward(actions) {
			// One that was spared though it is too old must not make each later action trim in vain.
			isDue := s.Now().Sub(a.At) > s.Settings.Retention
			if oldest.IsZero() && !a.Expired {
				oldest = a.At
				if isDue {
					oldest = s.Now().Add(-s.Settings.Retention)
				}
			}
			a.Oldest = oldest
			record, err := json.Marshal(a)
			if err != nil {
				return nil, err
			}
			kept = append(kept, record)
		}
		return kept, nil
	})
}

// collect deletes what no action leads to.
func (s *Store) collect(ctx context.Context, all bool) error {
	r := s.packs.Reader(ctx)
	packs, err := r.List()
	if err != nil {
		return err
	}
	live := pack.Live{}
	catchUp := func() error {
		for a, err := range s.Actions("") {
			if err != nil {
				return err
			}
			if err := mark(ctx, r, live, a, 0); err != nil {
				return err
			}
		}
		return nil
	}
	if err := catchUp(); err != nil {
		return err
	}
	survey, err := packs.Survey(ctx, live, all, func(pack.Use, int64) {})
	if err != nil {
		return err
	}
	collector := pack.Collector{
		Store:    s.packs,
		Live:     live,
		CatchUp:  catchUp,
		Forget:   func() error { return nil },
		Waiting:  func() {},
		Progress: s.Report.Bytes("trimming checkpoints"),
		Lenient:  true,
	}
	if err := collector.FreeDead(ctx, &survey); err != nil {
		return err
	}
	return collector.Repack(ctx, &survey)
}

// dropCaches deletes the stat caches, which have the names and ids of private files.
func (s *Store) dropCaches() error {
	workspaces, err := s.Folder.Workspaces()
	for _, w := range workspaces {
		err = errors.Join(err, os.RemoveAll(w.Path))
	}
	return err
}

// orphanLife is how long checkpoints outlast a main store that has been deleted, or whose disk is away.
const orphanLife = 30 * 24 * time.Hour

// sweepOrphans deletes the stores beside this one that nothing would ever trim.
func (s *Store) sweepOrphans() {
	parent := filepath.Dir(s.Folder.Path)
	entries, _ := os.ReadDir(parent) // The next trim tries again.
	for _, e := range entries {
		other := layout.Store{Path: filepath.Join(parent, e.Name())}
		owner, err := os.ReadFile(other.Owner())
		if err != nil || !(layout.Store{Path: string(owner)}).IsMissing() {
			continue
		}
		if info, err := os.Stat(other.Actions()); err == nil && s.Now().Sub(info.ModTime()) > orphanLife {
			_ = os.RemoveAll(other.Path) // The next trim tries again.
		}
	}
}
