package upkeep

import (
	"context"
	"syscall"

	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/pack"
)

// Usage is where a store's bytes go. Package repo repeats it, and describes its fields.
type Usage struct {
	Current, History, Unreachable int64
	Staged, Caches, Other         int64
	Collectable                   int64
	Paths                         map[string]int64
}

// Usage measures the store. It changes nothing.
func (k Keeper) Usage(ctx context.Context) (Usage, error) {
	g := &gc{Keeper: k, GCOptions: GCOptions{Force: true}, retention: k.Retention}
	owned := map[uint32]int64{}
	s, err := g.survey(ctx, g.expiry(), func(use pack.Use, stored int64) { owned[use.Owner] += stored })
	if err != nil {
		return Usage{}, err
	}
	s.marker.live.Close()
	u := Usage{Current: s.Recent, History: s.History, Unreachable: s.Dead, Collectable: s.Collectable, Paths: map[string]int64{}}
	u.Other = s.size - u.Current - u.History - u.Unreachable
	for name, owner := range s.marker.owners {
		u.Paths[name] = owned[owner]
	}
	for _, f := range k.Ledger.Folder.Files() {
		info, err := f.Info()
		if err != nil {
			continue
		}
		switch f.Class {
		case layout.Pack: // The survey has counted it.
		case layout.Staged: // It has holes where it is unchanged.
			u.Staged += min(info.Size(), 512*info.Sys().(*syscall.Stat_t).Blocks)
		case layout.Cache:
			u.Caches += info.Size()
		default:
			u.Other += info.Size()
		}
	}
	return u, nil
}
