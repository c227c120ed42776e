package checkpoint

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/reflog"
)

// sweepLeftovers deletes what killed writers left, and the ends that were cut from the log. Both may name private files.
func (s *Store) sweepLeftovers() {
	for _, f := range s.Folder.Files() {
		switch {
		case f.Class == layout.Temporary:
			disk.Sweep(f.Path)
		case f.Class == layout.SetAside, reflog.IsTorn(f.Path), reflog.IsLoss(f.Path):
			_ = s.Folder.Disk.Remove(f.Path) // The next trim tries again.
		}
	}
}

// dropCaches deletes the stat caches, which have the names and ids of private files.
func (s *Store) dropCaches() error {
	workspaces, err := s.Folder.Workspaces()
	if err != nil {
		return err
	}
	for _, w := range workspaces {
		for _, f := range (layout.Store{Path: w.Path}).Files() {
			if filepath.Ext(f.Path) != ".lock" {
				err = errors.Join(err, w.Disk.Remove(f.Path))
			}
		}
	}
	return err
}

// dropIdleWorkspaces deletes the folders of the workspaces that have no checkpoint left.
func (s *Store) dropIdleWorkspaces() error {
	workspaces, err := s.Folder.Workspaces()
	if err != nil {
		return err
	}
	actions, err := s.Select("", func(a Action) bool { return !a.Expired })
	if err != nil {
		return err
	}
	for _, w := range workspaces {
		if !slices.ContainsFunc(actions, func(a Action) bool { return a.Workspace == w.ID }) {
			_ = os.RemoveAll(w.Path) // It fails if a first checkpoint is being taken there, which then needs it.
		}
	}
	return nil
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
		info, err := os.Stat(other.Actions())
		if errors.Is(err, fs.ErrNotExist) {
			info, err = os.Stat(other.Owner())
		}
		if err == nil && s.Now().Sub(info.ModTime()) > orphanLife {
			_ = os.RemoveAll(other.Path) // The next trim tries again.
		}
	}
}
