package repo

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/gitbridge"
	"github.com/snap/snap/internal/history"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/reflog"
	"github.com/snap/snap/refs"
)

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
}

func (s *Store) expiry(retention *time.Duration) refs.Expiry {
	return refs.Expiry{Until: s.options.Now().Add(-*cmp.Or(retention, &s.settings.Retention)), Spare: []refs.Ref{graftLog}}
}

// GC forgets the log entries that are older than the retention window, deletes what
// nothing then leads to, and compresses history. Readers and writers may work beside
// it. Before it deletes anything it waits for every open [Workspace] to be closed.
func (s *Store) GC(ctx context.Context, o GCOptions) (c Collected, err error) {
	if o.Retention != nil && *o.Retention < 0 {
		return c, refuse(ErrInvalid, "the retention window cannot be negative").try("0 keeps no old entry")
	}
	if err := s.ownUpkeep("gc"); err != nil {
		return c, err
	}
	defer func() {
		if is[*reflog.DamagedError](err) {
			err = refuse(ErrDamaged, "gc stopped, since %v", err).try("%s", repairHint)
		} else if isDamage(err) {
			err = refuse(ErrDamaged, "gc stopped, since %v", err).try("`snap fsck` says what helps; `snap gc --force` goes on, and gives up on what is lost")
		}
	}()
	x := s.expiry(o.Retention)
	spared, err := s.trackingToSpare(ctx)
	if err != nil {
		return c, err
	}
	x.Spare = append(x.Spare, spared...)
	if o.DryRun {
		_, c, _, err = s.survey(ctx, x, o, func(pack.Use, int64) {})
		return c, err
	}
	lock, err := s.packs.Upkeep(ctx)
	if err != nil {
		return c, errCannotWrite(err)
	}
	defer lock.Release()
	s.sweep()
	// The commit of a record that was lost must be found before anything is swept.
	if err := cmp.Or(s.lostRecords(), s.eachLog((*reflog.Log).Check)); err != nil {
		return c, err
	}
	start, err := s.packs.List()
	if err != nil {
		return c, err
	}
	c.Before = start.Size()
	err = s.expire(ctx, x, &c)
	if disk.IsFull(err) {
		// Rewriting a log needs a little room, which the reserve and packs that are dead already may give.
		if err = cmp.Or(disk.Remove(reservePath(s.path)), s.collect(ctx, o, false, &c)); err == nil {
			err = s.expire(ctx, x, &c)
		}
	}
	if err != nil {
		return c, err
	}
	disk.Point("gc-expired")
	if o.All && *cmp.Or(o.Retention, &s.settings.Retention) == 0 {
		if err := s.removeTraces(ctx); err != nil {
			return c, err
		}
	}
	if err := s.collect(ctx, o, true, &c); err != nil {
		return c, err
	}
	reserve(s.path)
	end, err := s.packs.List()
	c.After = end.Size()
	return c, err
}

// survey marks what would be live after x, and weighs the packs against it.
func (s *Store) survey(ctx context.Context, x refs.Expiry, o GCOptions, count func(pack.Use, int64)) (m *marker, c Collected, sv pack.Survey, err error) {
	packs, err := s.packs.List()
	if err != nil {
		return nil, c, sv, err
	}
	// A bucket cannot tell an upload under way from garbage. Deleting one is safe, but would waste it.
	if grace := min(24*time.Hour, *cmp.Or(o.Retention, &s.settings.Retention)); s.packs.IsRemote() && grace > 0 {
		packs.Spare = s.options.Now().Add(-grace)
	}
	m = s.newMarker(ctx)
	m.expiry, m.lenient = x, o.Force
	if err = m.catchUp(); err == nil {
		sv, err = packs.Survey(ctx, m.live, o.All, count)
	}
	return m, Collected{packs.Size(), packs.Size() - sv.Collectable, sv.Objects, m.expired}, sv, err
}

// collectAttempts bounds how often a gc starts again because another overtook it.
const collectAttempts = 20

// collect deletes what nothing leads to. In a bucket, another gc may expire a root that this one has
// read, and delete what it led to. That looks like damage, but comes with a sweep, and starting again clears it.
func (s *Store) collect(ctx context.Context, o GCOptions, repack bool, c *Collected) error {
	var lastMissing ID
	for range collectAttempts {
		before, err := s.packs.Sweeps()
		if err != nil {
			return err
		}
		failure := s.collectOnce(ctx, o, repack, c)
		missing, ok := errors.AsType[*objects.MissingError](failure)
		if !ok || missing.ID == lastMissing {
			return failure
		}
		lastMissing = missing.ID
		after, err := s.packs.Sweeps()
		if err != nil || after == before {
			return failure
		}
	}
	return refuse(ErrBusy, "other machines kept collecting the store during this gc").try("nothing is lost; run it again once they have finished")
}

func (s *Store) collectOnce(ctx context.Context, o GCOptions, repack bool, c *Collected) error {
	m, _, sv, err := s.survey(ctx, refs.Expiry{}, o, func(pack.Use, int64) {})
	if err != nil {
		return err
	}
	collector := pack.Collector{
		Store: s.packs, Live: m.live, CatchUp: m.catchUp, Lenient: o.Force, Progress: s.bytesProgress("packing"),
		Forget: func() error {
			return gitbridge.Prune(s.gitIDsPath(), func(id ID) bool {
				_, live := m.live[id]
				return live || objects.Implicit(id)
			})
		},
		Waiting: sync.OnceFunc(func() { s.options.Warn("gc is waiting for a write to the store to end") }),
	}
	defer func() { c.Objects += collector.Dropped }()
	if err := collector.FreeDead(ctx, &sv); err != nil || !repack {
		return err
	}
	return collector.Repack(ctx, &sv)
}

// expire rewrites the logs, and drops the index that was made from them.
func (s *Store) expire(ctx context.Context, x refs.Expiry, c *Collected) error {
	moves, err := s.refs.Expire(ctx, x)
	spans, unchanged := 0, errors.New("no span expires")
	if err == nil {
		err = s.spanLog().Rewrite(ctx, func(records [][]byte) ([][]byte, error) {
			left := slices.DeleteFunc(records, func(record []byte) bool {
				r, err := decodeSpanRecord(record)
				return err == nil && !r.outlives(x)
			})
			spans = len(records) - len(left)
			if spans == 0 {
				return nil, unchanged
			}
			return left, nil
		})
	}
	if err != nil && !errors.Is(err, unchanged) {
		return err
	}
	c.Expired += moves + spans
	// A gc that was killed may have expired entries and not got this far, so this does not depend on the count.
	if horizon, err := s.refs.Horizon(ctx); err != nil || horizon.IsZero() && spans == 0 {
		return err
	}
	return history.Discard(ctx, filepath.Join(s.path, "cache"))
}

// sweep removes what killed processes were writing.
func (s *Store) sweep() {
	s.packs.Sweep()
	s.eachFile(func(rel string, _ fs.DirEntry) {
		if strings.HasSuffix(rel, disk.TempSuffix) && !strings.Contains(rel, "/stage/") && !strings.HasPrefix(rel, "cache/") {
			disk.Sweep(filepath.Join(s.path, rel))
		}
	})
}

// eachFile visits the files of the store's folder, passing over any that go meanwhile.
func (s *Store) eachFile(visit func(rel string, e fs.DirEntry)) {
	_ = filepath.WalkDir(s.path+"/", func(path string, e fs.DirEntry, err error) error {
		if rel, _ := filepath.Rel(s.path, path); err == nil && e.Type().IsRegular() {
			visit(rel, e)
		}
		return nil
	})
}
