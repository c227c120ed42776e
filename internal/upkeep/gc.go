package upkeep

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/history"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/shelf"
	"github.com/snap/snap/internal/tracking"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/reflog"
	"github.com/snap/snap/refs"
)

// GCOptions tunes [Keeper.GC]. Package repo repeats it, and describes its fields.
type GCOptions struct {
	DryRun    bool
	Retention *time.Duration
	All       bool
	Force     bool
}

// Collected is what a gc did, or would do. Package repo repeats it, and describes its fields.
type Collected struct {
	Before, After               int64
	Objects                     int
	Expired                     int
	PrivateBefore, PrivateAfter int64
	PrivateExpired              int
}

// gc is one collection.
type gc struct {
	Keeper
	GCOptions
	retention    time.Duration
	leaveNothing bool // As in [pack.Listing].
	result       Collected
}

// GC expires old log entries, deletes what nothing then leads to, and compresses history.
func (k Keeper) GC(ctx context.Context, o GCOptions) (Collected, error) {
	g := &gc{Keeper: k, GCOptions: o, retention: *cmp.Or(o.Retention, &k.Retention)}
	trimmed := k.TrimCheckpoints(ctx, o) // It comes first, so that the snapshots which only they kept can go.
	err := g.run(ctx)
	g.result.PrivateBefore = trimmed.Before
	g.result.PrivateAfter = trimmed.After
	g.result.PrivateExpired = trimmed.Expired
	switch {
	case fault.Is[*reflog.DamagedError](err):
		err = fault.New(fault.ErrDamaged, "gc stopped, since %v", err).Try(nextstep.Repair)
	case graph.IsDamage(err):
		err = fault.New(fault.ErrDamaged, "gc stopped, since %v", err).Try(nextstep.CheckOrForceGC)
	}
	return g.result, err
}

// TrimCheckpoints is the part of a gc that concerns the private store. Its failure is only warned of.
func (k Keeper) TrimCheckpoints(ctx context.Context, o GCOptions) checkpoint.Trimmed {
	if k.Checkpoints == nil {
		return checkpoint.Trimmed{}
	}
	retention := min(*cmp.Or(o.Retention, &k.Retention), k.Checkpoints.Settings.Retention)
	trimmed, err := k.Checkpoints.Trim(ctx, checkpoint.TrimOptions{Retention: retention, All: o.All, DryRun: o.DryRun})
	if err != nil && ctx.Err() == nil {
		k.Ledger.Report.Suggest(nextstep.Do(nextstep.CheckStore), "old checkpoints could not be dropped: %v", err)
	}
	return trimmed
}

func (g *gc) expiry() refs.Expiry {
	return refs.Expiry{Until: g.Ledger.Now().Add(-g.retention), Spare: []refs.Ref{refs.Grafts}}
}

func (g *gc) run(ctx context.Context) error {
	l := g.Ledger
	needed, err := tracking.StillNeeded(ctx, l)
	if err != nil {
		return err
	}
	x := g.expiry()
	x.Spare = append(x.Spare, needed...)
	if g.DryRun {
		s, err := g.survey(ctx, x, nil)
		if err != nil {
			return err
		}
		s.marker.live.Close()
		g.result = Collected{Before: s.size, After: s.size - s.Collectable, Objects: s.Objects, Expired: s.marker.expired}
		return nil
	}

	lock, err := l.Packs.Upkeep(ctx)
	if err != nil {
		return ledger.CannotWrite(err)
	}
	defer lock.Release()
	g.sweep()
	// The commit of a record that was lost must be found before anything is swept.
	if err := g.lostRecords(); err != nil {
		return err
	}
	if err := g.eachLog((*reflog.Log).Check); err != nil {
		return err
	}
	start, err := l.Objects(ctx).List()
	if err != nil {
		return err
	}
	g.result.Before = start.Size()
	if err := l.Packs.IndexLoosePacks(ctx); err != nil {
		return err
	}

	if err := g.expireEvenIfFull(ctx, x); err != nil {
		return err
	}
	if err := g.expireExecutions(ctx, x); err != nil {
		return err
	}
	l.Folder.Disk.Point("gc-expired")
	if g.All && g.retention == 0 {
		if err := g.removeTraces(ctx); err != nil {
			return err
		}
	}
	if err := g.collect(ctx, true); err != nil {
		return err
	}
	if err := l.Packs.Reindex(ctx); err != nil {
		return err
	}
	l.Folder.FillReserve()
	end, err := l.Objects(ctx).List()
	g.result.After = end.Size()
	return err
}

// survey is the packs, weighed against what is live.
type survey struct {
	pack.Survey
	marker *marker
	size   int64 // of all the packs
}

// survey marks what would be live after x. count, if not nil, hears of each live object's stored size.
// The caller closes the marker's live set.
func (g *gc) survey(ctx context.Context, x refs.Expiry, count func(pack.Use, int64)) (survey, error) {
	packs, err := g.Ledger.Objects(ctx).List()
	if err != nil {
		return survey{}, err
	}
	// A bucket cannot tell an upload under way from garbage. Deleting one is safe, but would waste it.
	if grace := min(24*time.Hour, g.retention); g.Ledger.Packs.IsRemote() && grace > 0 {
		packs.Spare = g.Ledger.Now().Add(-grace)
	}
	packs.LeaveNothing = g.leaveNothing
	s := survey{marker: g.newMarker(ctx, x, g.Force), size: packs.Size()}
	if count == nil {
		count = func(pack.Use, int64) {}
	}
	err = s.marker.catchUp()
	if err == nil {
		s.Survey, err = packs.Survey(ctx, s.marker.live, g.All, count)
	}
	if err != nil {
		s.marker.live.Close()
	}
	return s, err
}

// collectAttempts bounds how often a gc starts again because another overtook it.
const collectAttempts = 20

// collect deletes what nothing leads to. In a bucket, another gc may expire a root that this one has
// read, and delete what it led to. That looks like damage, but comes with a sweep, and starting again clears it.
func (g *gc) collect(ctx context.Context, repack bool) error {
	packs := g.Ledger.Objects(ctx)
	var lastMissing objects.ID
	for range collectAttempts {
		before, err := packs.Sweeps()
		if err != nil {
			return err
		}
		failure := g.collectOnce(ctx, repack)
		missing, ok := errors.AsType[*objects.MissingError](failure)
		if !ok || missing.ID == lastMissing {
			return failure
		}
		lastMissing = missing.ID
		after, err := packs.Sweeps()
		if err != nil || after == before {
			return failure
		}
	}
	return fault.New(fault.ErrBusy, "other machines kept collecting the store during this gc").Advise("nothing is lost; run it again once they have finished")
}

func (g *gc) collectOnce(ctx context.Context, repack bool) error {
	l := g.Ledger
	s, err := g.survey(ctx, refs.Expiry{}, nil)
	if err != nil {
		return err
	}
	defer s.marker.live.Close()
	isLive := func(id objects.ID) bool {
		live, _ := s.marker.live.Has(id) // An id that is forgotten in error is only worked out again.
		return live || objects.Implicit(id)
	}
	collector := pack.Collector{
		Store:    l.Packs,
		Live:     s.marker.live,
		CatchUp:  s.marker.catchUp,
		Lenient:  g.Force,
		Progress: l.Report.Bytes("packing"),
		Forget:   func() error { return g.Ledger.GitIDs().Prune(isLive) },
		Waiting:  sync.OnceFunc(func() { l.Report.Warn("gc is waiting for a write to the store to end") }),
	}
	defer func() { g.result.Objects += collector.Dropped }()
	if err := collector.FreeDead(ctx, &s.Survey); err != nil || !repack {
		return err
	}
	return collector.Repack(ctx, &s.Survey)
}

// expireEvenIfFull finds the little room that rewriting a log needs: in the reserve, and in packs that are dead already.
func (g *gc) expireEvenIfFull(ctx context.Context, x refs.Expiry) error {
	if err := g.expire(ctx, x); !disk.IsFull(err) {
		return err
	}
	if err := g.Ledger.Folder.SpendReserve(); err != nil {
		return err
	}
	if err := g.collect(ctx, false); err != nil {
		return err
	}
	return g.expire(ctx, x)
}

// expire rewrites the logs, and drops the index that was made from them.
func (g *gc) expire(ctx context.Context, x refs.Expiry) error {
	l := g.Ledger
	moves, err := l.Refs.Expire(ctx, x)
	if err != nil {
		return err
	}
	spans := 0
	noneExpire := errors.New("no span expires")
	err = l.Spans.Log.Rewrite(ctx, func(records [][]byte) ([][]byte, error) {
		left := slices.DeleteFunc(records, func(record []byte) bool {
			r, err := ledger.DecodeSpanRecord(record)
			return err == nil && !outlives(r, x)
		})
		spans = len(records) - len(left)
		if spans == 0 {
			return nil, noneExpire
		}
		return left, nil
	})
	if err != nil && !errors.Is(err, noneExpire) {
		return err
	}
	g.result.Expired += moves + spans
	// A gc that was killed may have expired entries and not got this far, so this does not depend on the count.
	horizon, err := l.Refs.Horizon(ctx)
	if err != nil || horizon.IsZero() && spans == 0 {
		return err
	}
	return history.Discard(ctx, l.Folder.Cache())
}

// expireExecutions removes the records by which one server on a bucket answers for another's executions.
func (g *gc) expireExecutions(ctx context.Context, x refs.Expiry) error {
	items, err := g.Ledger.Shelf.List(ctx, shelf.Executions)
	for _, item := range items {
		if err == nil && (g.retention == 0 || !item.Made.After(x.Until)) {
			err = g.Ledger.Shelf.Remove(ctx, item.Name)
		}
	}
	return err
}

// sweep removes what killed processes were writing.
func (k Keeper) sweep() {
	for _, f := range k.Ledger.Folder.Files() {
		if f.Class == layout.Temporary {
			disk.Sweep(f.Path)
		}
	}
}
