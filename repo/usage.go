package repo

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/snap/snap/internal/pack"
)

// Usage is where a store's bytes go. The first six parts add up to Total.
type Usage struct {
	Current     int64 // the snapshots that labels and workspaces are at
	History     int64 // all else that gc would keep
	Unreachable int64
	Staged      int64 // changes in mounts
	Caches      int64
	Other       int64 // logs, settings, and what a repair set aside
	Total       int64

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
func (s *Store) Usage(ctx context.Context) (u Usage, err error) {
	owned := map[uint32]int64{}
	m, c, sv, err := s.survey(ctx, s.expiry(nil), GCOptions{Force: true}, func(use pack.Use, stored int64) { owned[use.Owner] += stored })
	if err != nil {
		return u, err
	}
	u = Usage{Current: sv.Recent, History: sv.History, Unreachable: sv.Dead, Collectable: sv.Collectable}
	u.Other = c.Before - u.Current - u.History - u.Unreachable
	s.eachFile(func(rel string, e fs.DirEntry) {
		info, err := e.Info()
		switch {
		case err != nil, strings.HasPrefix(rel, "packs/"):
		case strings.Contains(rel, "/stage/"):
			u.Staged += min(info.Size(), 512*info.Sys().(*syscall.Stat_t).Blocks) // A staged file has holes where it is unchanged.
		case strings.HasPrefix(rel, "cache/"), strings.HasSuffix(rel, "/statcache"):
			u.Caches += info.Size()
		default:
			u.Other += info.Size()
		}
	})
	u.Total = u.Current + u.History + u.Unreachable + u.Staged + u.Caches + u.Other
	for name, owner := range m.owners {
		u.Paths = append(u.Paths, PathUsage{name, owned[owner]})
	}
	slices.SortFunc(u.Paths, func(a, b PathUsage) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), strings.Compare(a.Path, b.Path))
	})
	return u, nil
}
