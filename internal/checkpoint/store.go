package checkpoint

import (
	"context"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"time"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/report"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/reflog"
)

// Config is what a store needs of its surroundings.
type Config struct {
	Folder   layout.Store
	Owner    string // The folder of the main store.
	Settings config.Private
	Report   report.Reporter
	Now      func() time.Time
}

// Store is the checkpoints of one main store. Its folder need not exist. It is not safe for concurrent use.
type Store struct {
	Config
	log   *reflog.Log
	packs *pack.Store // nil until they are needed
}

// Open returns the store, and touches no file. The caller must close it.
func Open(c Config) *Store {
	folder := c.Folder
	return &Store{Config: c, log: reflog.New(folder.Disk, folder.Actions(), folder.Lock(layout.SpansLock), c.Report.Warn)}
}

// Close releases the open packs.
func (s *Store) Close() {
	if s.packs != nil {
		s.packs.Close()
	}
}

// Exists reports whether a checkpoint was ever begun, even if the store has since lost its format file.
func (s *Store) Exists() bool {
	if s.Folder.Path == "" {
		return false
	}
	_, err := os.Stat(s.Folder.Packs())
	return err == nil || !s.Folder.IsMissing()
}

// checkFormat takes a format file that is missing or garbled for damage.
func (s *Store) checkFormat() error {
	err := s.Folder.CheckFormat()
	isLost := errors.Is(err, fault.ErrNotFound) && s.Exists()
	isGarbled := errors.Is(err, fault.ErrFormat) && !s.Folder.IsNewer()
	if isLost || isGarbled {
		return fault.New(fault.ErrDamaged, "the checkpoints' file %s is missing or damaged", s.Folder.Format()).Try(nextstep.Repair)
	}
	return err
}

func (s *Store) openPacks() error {
	if s.packs != nil {
		return nil
	}
	if err := s.checkFormat(); err != nil {
		return err
	}
	packs, err := pack.Open(s.Folder)
	if err != nil {
		return err
	}
	s.packs = packs
	return nil
}

// create makes the store if there is none. Either way it closes the folder to other users.
func (s *Store) create() error {
	d := s.Folder.Disk
	if err := d.MkdirPrivate(filepath.Dir(s.Folder.Path)); err != nil {
		return err
	}
	if err := d.MkdirPrivate(s.Folder.Path); err != nil {
		return err
	}
	if s.Exists() {
		return nil
	}
	s.sweepOrphans()
	s.Folder.FillReserve()
	return s.writeIdentity()
}

// writeIdentity writes the files that make the folder a private store.
func (s *Store) writeIdentity() error {
	if err := s.Folder.Disk.WriteFile(s.Folder.Owner(), []byte(s.Owner)); err != nil {
		return err
	}
	return s.Folder.WriteFormat()
}

// Actions streams the actions of a workspace, or of all for "", newest first.
func (s *Store) Actions(workspace string) iter.Seq2[Action, error] {
	return func(yield func(Action, error) bool) {
		if s.Folder.Path == "" {
			return
		}
		seen := map[string]bool{}
		for record, err := range s.log.Backward() {
			var a Action
			if err == nil {
				a, err = decodeAction(record)
			}
			if err != nil {
				yield(Action{}, err)
				return
			}
			isLatest := !seen[a.ID]
			seen[a.ID] = true
			if isLatest && (workspace == "" || a.Workspace == workspace) && !yield(a, nil) {
				return
			}
		}
	}
}

// Find returns the newest action of a workspace that matches, or the zero Action.
func (s *Store) Find(workspace string, matches func(Action) bool) (Action, error) {
	for a, err := range s.Actions(workspace) {
		if err != nil || matches(a) {
			return a, err
		}
	}
	return Action{}, nil
}

// Select lists the actions of a workspace that match, newest first.
func (s *Store) Select(workspace string, matches func(Action) bool) ([]Action, error) {
	var found []Action
	for a, err := range s.Actions(workspace) {
		if err != nil {
			return nil, err
		}
		if matches(a) {
			found = append(found, a)
		}
	}
	return found, nil
}

// Snapshots lists the CA ids that checkpoints need of the main store, unless they are from before since.
func (s *Store) Snapshots(since time.Time) ([]objects.ID, error) {
	actions, err := s.Select("", func(a Action) bool { return a.IsOpen() || a.At.After(since) })
	var ids []objects.ID
	for _, a := range actions {
		for _, c := range a.Checkpoints() {
			ids = append(ids, c.Snapshot)
		}
	}
	return ids, err
}

// Reader reads the checkpoints' objects, and those of main.
func (s *Store) Reader(ctx context.Context, main objects.Reader) (objects.Reader, error) {
	if err := s.openPacks(); err != nil {
		return nil, err
	}
	return bothStores{privateReader: s.packs.Reader(ctx), main: main}, nil
}

// privateReader is a reader or a batch of the private store.
type privateReader interface {
	objects.Reader
	Position(objects.Kind, objects.ID) uint64
	IsRemote() bool
}

// bothStores reads from the main store what the private one lacks.
type bothStores struct {
	privateReader
	main objects.Reader
}

func (b bothStores) Has(kind objects.Kind, id objects.ID) (bool, error) {
	if found, _ := b.privateReader.Has(kind, id); found {
		return true, nil
	}
	return b.main.Has(kind, id)
}

func (b bothStores) Get(kind objects.Kind, id objects.ID) ([]byte, error) {
	if found, _ := b.privateReader.Has(kind, id); found {
		return b.privateReader.Get(kind, id)
	}
	return b.main.Get(kind, id)
}

// Size is the bytes that the store takes on disk.
func (s *Store) Size() int64 {
	if !s.Exists() {
		return 0
	}
	var total int64
	for _, f := range s.Folder.Files() {
		if info, err := f.Info(); err == nil {
			total += info.Size()
		}
	}
	return total
}
