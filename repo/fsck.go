package repo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/stage"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/reflog"
	"github.com/snap/snap/refs"
)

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

const repairHint = "`snap fsck --repair` keeps what is whole in it"

// Check looks for damage. That there is some is no error: the report lists it.
func (s *Store) Check(ctx context.Context, o CheckOptions) (r Checked, err error) {
	lock, err := s.packs.Upkeep(ctx)
	if err != nil && (o.Repair || !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EROFS)) {
		return r, fmt.Errorf("cannot write to the store: %w", err)
	}
	defer lock.Release()
	if o.Repair {
		if err := s.ownUpkeep("fsck --repair"); err != nil {
			return r, err
		}
		if r.Repairs, err = s.repair(ctx); err != nil {
			return r, err
		}
	}
	err = s.eachLog(func(log *reflog.Log, valid func([]byte) error) error {
		if err := log.Check(valid); is[*reflog.DamagedError](err) {
			r.Faults = append(r.Faults, Fault{Problem: err.Error(), Hint: repairHint})
		} else if err != nil {
			return err
		}
		return ctx.Err()
	})
	if err != nil {
		return r, err
	}
	if err := s.lostRecords(); err != nil {
		r.Faults = append(r.Faults, Fault{Problem: err.Error(), Hint: repairHint})
	}
	if err := s.checkJournals(&r); err != nil {
		return r, err
	}
	rootsKnown := r.OK()
	damage, err := s.packs.Verify(ctx, o.Full && !o.Repair, s.bytesProgress("checking"))
	if err != nil {
		return r, err
	}
	for _, d := range damage {
		r.Faults = append(r.Faults, Fault{Problem: fmt.Sprintf("the pack %s is damaged: %v", d.Name, d.Reason), Hint: repairHint})
	}
	all, _, err := s.roots(ctx, refs.Expiry{})
	if err != nil && !rootsKnown {
		return r, nil // History can be checked once the logs have been repaired.
	} else if err != nil {
		return r, err
	}
	found, err := s.audit(ctx, all, o.Full)
	if err == nil && o.Repair && len(found.Faults) > 0 {
		before := len(found.Faults)
		s.heal(ctx)
		found, err = s.audit(ctx, all, o.Full)
		if len(found.Faults) < before {
			r.Repairs = append(r.Repairs, "took "+words.Count(before-len(found.Faults), "lost object")+" from the working files")
		}
	}
	if err != nil {
		return r, err
	}
	r.Commits, r.Objects, r.Faults = found.Commits, found.Objects, slices.Concat(r.Faults, found.Faults)
	_ = s.packs.SetLost(!found.OK()) // It only tells writers what to store again, and there may be none.
	return r, nil
}

// lostRecords reports a ref's log that was cut, and has been written to since.
func (s *Store) lostRecords() (err error) {
	s.eachFile(func(rel string, _ fs.DirEntry) {
		if strings.HasPrefix(rel, "refs/") && reflog.IsLoss(rel) {
			err = &reflog.DamagedError{Path: filepath.Join(s.path, rel), Reason: "it is what was left of records that were cut off"}
		}
	})
	return err
}

func (s *Store) checkJournals(r *Checked) error {
	dirs, err := s.everyDir()
	for _, d := range dirs {
		if _, err := stage.Roots(d.file("stage")); err != nil {
			r.Faults = append(r.Faults, Fault{Problem: err.Error(), Hint: "copy out what you need, and move that folder away"})
		}
	}
	return err
}

// eachLog visits every log in the store's folder, with the judge of its records.
func (s *Store) eachLog(visit func(log *reflog.Log, valid func(record []byte) error) error) error {
	judged := func(log *reflog.Log, decode func([]byte) error) error {
		return visit(log, func(record []byte) error {
			if err := decode(record); err != nil {
				return &reflog.DamagedError{Path: log.Path(), Reason: err.Error()}
			}
			return nil
		})
	}
	err := refs.NewFolder(disk.Disk{}, filepath.Join(s.path, "refs"), nil).EachLog(visit)
	if err == nil {
		err = judged(s.spanLog(), func(record []byte) error {
			_, err := decodeSpanRecord(record)
			return err
		})
	}
	dirs, listErr := s.everyDir()
	for _, d := range dirs {
		if err == nil {
			err = judged(d.stateLog(), func(record []byte) error { return json.Unmarshal(record, new(dirState)) })
		}
	}
	return errors.Join(err, listErr)
}
