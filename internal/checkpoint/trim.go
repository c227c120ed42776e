package checkpoint

import (
	"context"
	"errors"
	"time"

	"github.com/snap/snap/internal/disk"
)

// trimSlack is how long past its time a checkpoint may stay, so that not every action has to trim.
const trimSlack = time.Hour

// TrimIfDue is [Store.Trim] if the store is past its bounds, and otherwise reads only the log's last record.
func (s *Store) TrimIfDue(ctx context.Context) error {
	return s.trimIf(ctx, func(last Action) bool {
		return s.holdsOld(last) || s.packBytes() > max(s.Budget(), last.TrimAt)
	})
}

// TrimIfOld is [Store.TrimIfDue] for a caller that has added nothing. It opens no pack unless it trims.
func (s *Store) TrimIfOld(ctx context.Context) error { return s.trimIf(ctx, s.holdsOld) }

func (s *Store) holdsOld(last Action) bool {
	return !last.Oldest.IsZero() && s.Now().Sub(last.Oldest)-trimSlack > s.Settings.Retention
}

func (s *Store) trimIf(ctx context.Context, isDue func(last Action) bool) error {
	if s.Folder.Path == "" {
		return nil
	}
	record, err := s.log.Last()
	if err != nil || record == nil {
		return err
	}
	last, err := decodeAction(record)
	if err != nil || !isDue(last) {
		return err
	}
	_, err = s.Trim(ctx, TrimOptions{Retention: s.Settings.Retention, SpareNewest: true})
	return err
}

// TrimOptions tunes [Store.Trim].
type TrimOptions struct {
	Retention   time.Duration
	SpareNewest bool // The newest run stays whatever its age.
	All         bool // Leave no waste in the packs. With no retention, leave no name of what expired either.
	DryRun      bool
}

func (o TrimOptions) removesTraces() bool { return o.All && o.Retention == 0 }

// Trimmed is what a trim did, or would do.
type Trimmed struct {
	Before, After int64 // The size of the packs.
	Expired       int   // actions
}

// Trim drops the checkpoints that are too old, and then the oldest until the rest fit in the budget. Those of
// an open action stay, with any that it is undoing, and so do those of the newest run unless they are too old.
// The caller must have no [Writer] open.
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
		s.sweepLeftovers()
		s.sweepOrphans()
	}

	result := Trimmed{Before: s.packBytes()}
	chosen, err := s.choose(ctx, o)
	if err != nil {
		return Trimmed{}, err
	}
	result.Expired = len(chosen.expiring)
	result.After = min(chosen.kept, result.Before)
	if o.DryRun {
		return result, nil
	}

	if err := s.expireEvenIfFull(ctx, chosen); err != nil {
		return Trimmed{}, err
	}
	s.Folder.Disk.Point("checkpoints-expired")
	if err := s.expirePrompts(ctx, o.Retention); err != nil && !disk.IsFull(err) { // The next trim has room.
		return Trimmed{}, err
	}
	if err := s.collect(ctx, collectOptions{repack: true, all: o.All}); err != nil {
		return Trimmed{}, err
	}
	result.After = s.packBytes()
	s.Folder.FillReserve()
	if o.removesTraces() {
		if err := s.dropCaches(); err != nil {
			return Trimmed{}, err
		}
	}
	return result, s.dropIdleWorkspaces()
}

// expireEvenIfFull finds the room that rewriting the log needs: in the reserve, the caches, and packs that are dead already.
func (s *Store) expireEvenIfFull(ctx context.Context, c choice) error {
	if err := s.expire(ctx, c); !disk.IsFull(err) {
		return err
	}
	if err := errors.Join(s.Folder.SpendReserve(), s.dropCaches()); err != nil {
		return err
	}
	if err := s.collect(ctx, collectOptions{}); err != nil {
		return err
	}
	return s.expire(ctx, c)
}
