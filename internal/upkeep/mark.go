package upkeep

import (
	"cmp"
	"context"
	"hash/crc32"
	"path"
	"slices"

	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/report"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// marker finds the objects that the roots lead to. What it has marked it never visits again.
type marker struct {
	ctx     context.Context
	keeper  Keeper
	objects objects.Reader
	expiry  refs.Expiry // For a dry run, which has not applied it.
	lenient bool        // An object that cannot be read is passed over.

	live    pack.Live
	owners  map[string]uint32 // Numbers the names at the top of the tree, from 1.
	expired int
}

// newMarker returns a marker, whose live set the caller must close.
func (k Keeper) newMarker(ctx context.Context, x refs.Expiry, lenient bool) *marker {
	return &marker{ctx: ctx, keeper: k, objects: k.Ledger.Objects(ctx).Held(), expiry: x, lenient: lenient, live: k.Ledger.Packs.NewLive(), owners: map[string]uint32{}}
}

// version is content that a commit, a tag or a workspace holds.
type version struct {
	content    []objects.Part
	generation uint64
	current    bool
}

// catchUp marks what is reachable now. Current snapshots are walked first, and then the
// rest from the newest, so that the versions of a path are numbered in order.
func (m *marker) catchUp() error {
	all, expired, err := m.keeper.roots(m.ctx, m.expiry)
	if err != nil {
		return err
	}
	m.expired = expired
	versions, err := m.markHistory(all)
	if err != nil {
		return err
	}
	slices.SortStableFunc(versions, func(a, b version) int { return cmp.Compare(b.generation, a.generation) })
	for _, current := range [...]bool{true, false} {
		for _, v := range versions {
			if v.current != current {
				continue
			}
			for _, p := range v.content {
				if err := m.markContent(p, current); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// markHistory marks commits and tags, and lists the content that is still to be marked.
func (m *marker) markHistory(all rootList) ([]version, error) {
	isCurrent := map[objects.ID]bool{}
	for _, r := range all {
		if r.current {
			isCurrent[r.ID] = true
		}
	}
	var versions []version
	enter := func(p objects.Part) (earlier []objects.Part, err error) {
		if marked, err := m.live.Has(p.ID); marked || err != nil {
			return nil, err
		}
		v := version{current: isCurrent[p.ID]}
		parts, err := m.mark(p, pack.Use{Recent: v.current})
		if err != nil {
			return nil, err
		}
		for _, part := range parts {
			if graph.IsHistory(part) {
				earlier = append(earlier, part)
			} else {
				v.content = append(v.content, part)
			}
		}
		if len(v.content) > 0 {
			c, _ := objects.ReadCommit(m.objects, p.ID) // A tag has no generation.
			v.generation = c.Generation
			versions = append(versions, v)
			m.keeper.Ledger.Report.Progress(report.Progress{Task: "marking", Commits: 1})
		}
		return earlier, nil
	}
	for _, r := range all {
		if !graph.IsHistory(r.Part) {
			versions = append(versions, version{content: []objects.Part{r.Part}, current: r.current})
			continue
		}
		if err := graph.Traverse(r.Part, enter, nil); err != nil {
			return nil, err
		}
	}
	return versions, nil
}

// place is where in a snapshot an object is used.
type place struct {
	path string
	use  pack.Use
}

func (m *marker) markContent(root objects.Part, recent bool) error {
	above := []place{{use: pack.Use{Recent: recent}}}
	enter := func(p objects.Part) ([]objects.Part, error) {
		if marked, err := m.live.Has(p.ID); marked || err != nil {
			return nil, err
		}
		here := m.placeOf(p.Name, above[len(above)-1])
		parts, err := m.mark(p, here.use)
		if len(parts) > 0 {
			above = append(above, here)
		}
		return parts, err
	}
	return graph.Traverse(root, enter, func(objects.Part, []objects.Part) { above = above[:len(above)-1] })
}

// placeOf is the place of a part that has a name, or none, inside its parent.
func (m *marker) placeOf(name string, parent place) place {
	if name == "" {
		return parent
	}
	here := place{path: objects.Join(parent.path, name), use: parent.use}
	if parent.path == "" {
		if m.owners[name] == 0 {
			m.owners[name] = uint32(len(m.owners) + 1)
		}
		here.use.Owner = m.owners[name]
	}
	// A file that has moved, or has a copy elsewhere, usually keeps its name.
	sum := func(s string) uint64 { return uint64(crc32.ChecksumIEEE([]byte(s))) }
	here.use.Path = sum(path.Ext(name))<<48 | sum(name)>>8<<24 | sum(here.path)>>8
	return here
}

// mark marks one object that was not, and returns its parts.
func (m *marker) mark(p objects.Part, use pack.Use) ([]objects.Part, error) {
	use.Kind = p.Kind
	use.Size = uint32(p.Size)
	if p.Kind == objects.KindChunk {
		return nil, m.live.Add(p.ID, use)
	}
	if err := m.ctx.Err(); err != nil {
		return nil, err
	}
	data, parts, err := graph.ReadParts(m.objects, p)
	if graph.IsDamage(err) && m.lenient || m.keeper.Ledger.Packs.IsPromised(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	use.Size = uint32(len(data))
	return parts, m.live.Add(p.ID, use)
}
