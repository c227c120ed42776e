package repo

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/purge"
	"github.com/snap/snap/internal/upkeep"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/worktree"
)

// keeper returns the store's keeper, whose checkpoints the caller must close.
func (s *Store) keeper() upkeep.Keeper {
	return upkeep.Keeper{Ledger: s.ledger, Checkpoints: s.env.Checkpoints(), Retention: s.env.Settings.Retention}
}

// GCOptions tunes [Store.GC].
type GCOptions struct {
	DryRun    bool
	Retention *time.Duration // instead of the setting gc.retention
	// All rewrites every pack. Otherwise a large one may keep a twentieth of waste.
	// With no retention, it also removes every other trace of what is deleted.
	All bool
	// Force goes on though history is damaged, and deletes what only a lost object led to.
	Force bool
}

// Collected is what [Store.GC] did, or would do.
type Collected struct {
	// Before and After are the size of the packs. A dry run cannot tell what
	// compressing history would save, so its After is an upper estimate.
	Before, After int64
	Objects       int // that were dropped
	Expired       int // log entries
	// The same for the private store, in which Expired counts actions.
	PrivateBefore, PrivateAfter int64
	PrivateExpired              int
}

// GC forgets the log entries that are older than the retention window, deletes what
// nothing then leads to, and compresses history. Readers and writers may work beside
// it. Before it deletes anything it waits for every open [Workspace] to be closed.
// Through a server's URL it trims only the checkpoints, which are on this machine, and refuses the rest.
func (s *Store) GC(ctx context.Context, o GCOptions) (Collected, error) {
	if o.Retention != nil && *o.Retention < 0 {
		return Collected{}, fault.New(ErrInvalid, "the retention window cannot be negative").Advise("0 keeps no old entry")
	}
	k := s.keeper()
	defer k.Checkpoints.Close()
	if refusal := s.storage.RequireOwnUpkeep("gc"); refusal != nil {
		trimmed := k.TrimCheckpoints(ctx, upkeep.GCOptions(o))
		if trimmed.Expired > 0 && !o.DryRun {
			s.ledger.Report.Notef("expired the checkpoints of %s, which are on this machine", words.Count(trimmed.Expired, "action"))
		}
		return Collected{PrivateBefore: trimmed.Before, PrivateAfter: trimmed.After, PrivateExpired: trimmed.Expired}, refusal
	}
	var err error
	if k.Retention, err = s.retention(ctx, o.Retention); err != nil {
		return Collected{}, err
	}
	c, err := k.GC(ctx, upkeep.GCOptions(o))
	if err == nil && !o.DryRun {
		s.tendOldVersions(ctx, o.All && *cmp.Or(o.Retention, &k.Retention) == 0)
	}
	return Collected(c), err
}

// tendOldVersions deletes what a bucket with versioning has kept, or else says that it stays.
func (s *Store) tendOldVersions(ctx context.Context, remove bool) {
	b := s.storage.Bucket
	if b == nil || !b.IsVersioned() {
		return
	}
	if remove {
		if err := b.RemoveOldVersions(ctx); err != nil {
			s.ledger.Report.Warnf("the bucket keeps old versions, which still hold what was deleted, and they could not be removed: %v", err)
		}
		return
	}
	old, err := b.OldVersions(ctx)
	switch {
	case err != nil:
		s.ledger.Report.Warnf("the bucket has versioning, so what gc deleted stays there as old versions, which could not be counted: %v", err)
	case old.Count > 0:
		s.ledger.Report.Suggest(nextstep.Do(nextstep.ExpireOldVersions), "the bucket has versioning, so %s (%s) stay there, as the backup that it is meant to be",
			words.Count(old.Count, "old version"), humanize.IBytes(uint64(old.Bytes)))
	}
}

// CheckOptions tunes [Store.Check].
type CheckOptions struct {
	Full bool // rehash every object, rather than only check that it is there
	// Repair rebuilds the caches, keeps what is whole in damaged packs and logs, and takes
	// lost content from the working directories. Damaged files go to the store's folder "damaged".
	Repair bool
}

// Checked is the outcome of [Store.Check].
type Checked struct {
	Commits, Objects int      // that were reached
	Faults           []Fault  // that remain
	Repairs          []string // that were made, in words
}

// OK reports whether the store is now sound.
func (r Checked) OK() bool { return len(r.Faults) == 0 }

// Fault is one damaged file of the store, or one object that history needs and cannot have.
type Fault struct {
	Problem string
	Hint    string // as from [Hint]
	// Commits and Paths are where a lost object is used, up to a thousand of each.
	Commits []Revision
	Paths   []string
}

// Check looks for damage. That there is some is no error: the report lists it.
// Through a server's URL a repair mends only the checkpoints, and refuses the rest.
func (s *Store) Check(ctx context.Context, o CheckOptions) (Checked, error) {
	k := s.keeper()
	defer k.Checkpoints.Close()
	if refusal := s.storage.RequireOwnUpkeep("fsck --repair"); refusal != nil && o.Repair {
		private, err := k.Checkpoints.Check(ctx, o.Full, o.Repair)
		return Checked{Repairs: private.Repairs}, errors.Join(refusal, err)
	}
	refill := func() { worktree.StoreWorkingFiles(ctx, s.env) }
	r, err := k.Check(ctx, upkeep.CheckOptions{Full: o.Full, Repair: o.Repair, Refill: refill})
	if err == nil && !s.storage.Served && s.storage.MayHavePurges() {
		var isUnfinished bool
		if isUnfinished, err = purge.IsUnfinished(ctx, s.ledger.Shelf); isUnfinished {
			r.Problems = append(r.Problems, upkeep.Problem{Text: "a purge was cut short, so its content may still be here", Next: nextstep.Do(nextstep.FinishPurge)})
		}
	}
	faults := convertAll(r.Problems, func(p upkeep.Problem) Fault {
		return Fault{Problem: p.Text, Hint: s.ledger.Report.Wording.Of(p.Next), Commits: p.Commits, Paths: p.Paths}
	})
	return Checked{Commits: r.Commits, Objects: r.Objects, Faults: faults, Repairs: r.Repairs}, err
}

// Usage is where a store's bytes go. The first six parts add up to Total.
type Usage struct {
	Current     int64 // the snapshots that labels and workspaces are at
	History     int64 // all else that gc would keep
	Unreachable int64
	Staged      int64 // changes in mounts
	Caches      int64
	Other       int64 // logs, settings, and what a repair set aside
	Total       int64

	Private     int64 // the checkpoints, which are in a store of their own and no part of Total
	Collectable int64 // the part of Unreachable that gc would free now
	// Paths divides Current and History among the names at the top of the tree, largest
	// first. Content that two share is counted for one.
	Paths []PathUsage
}

// PathUsage is the stored bytes of all versions of a file or directory.
type PathUsage struct {
	Path  string
	Bytes int64
}

// Usage measures the store. It changes nothing.
func (s *Store) Usage(ctx context.Context) (Usage, error) {
	k := s.keeper()
	defer k.Checkpoints.Close()
	var err error
	if k.Retention, err = s.retention(ctx, nil); err != nil {
		return Usage{}, err
	}
	m, err := k.Usage(ctx)
	if err != nil {
		return Usage{}, err
	}
	u := Usage{
		Current:     m.Current,
		History:     m.History,
		Unreachable: m.Unreachable,
		Staged:      m.Staged,
		Caches:      m.Caches,
		Other:       m.Other,
		Total:       m.Current + m.History + m.Unreachable + m.Staged + m.Caches + m.Other,
		Collectable: m.Collectable,
		Private:     k.Checkpoints.Size(),
	}
	for path, bytes := range m.Paths {
		u.Paths = append(u.Paths, PathUsage{Path: path, Bytes: bytes})
	}
	slices.SortFunc(u.Paths, func(a, b PathUsage) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), strings.Compare(a.Path, b.Path))
	})
	return u, nil
}
