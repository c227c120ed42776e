package repo

import (
	"cmp"
	"context"
	"hash/crc32"
	"path"
	"slices"

	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// marker finds the objects that the roots lead to. What it has marked it never visits again.
type marker struct {
	ctx     context.Context
	store   *Store
	expiry  refs.Expiry // for a dry run, which has not applied it
	lenient bool        // an object that cannot be read is passed over

	live    pack.Live
	owners  map[string]uint32 // numbers the names at the top of the tree, from 1
	expired int
}

func (s *Store) newMarker(ctx context.Context) *marker {
	return &marker{ctx: ctx, store: s, live: pack.Live{}, owners: map[string]uint32{}}
}

// catchUp marks what is reachable now. Snapshots are walked newest first, so that
// the versions of a path are numbered in order.
func (m *marker) catchUp() error {
	all, expired, err := m.store.roots(m.ctx, m.expiry)
	m.expired = expired
	if err != nil {
		return err
	}
	type dated struct {
		generation uint64
		content    []objects.Part
		current    bool
	}
	var found []dated
	isCurrent := map[ID]bool{}
	for _, r := range all {
		if r.current {
			isCurrent[r.ID] = true
		}
	}
	slices.Reverse(all)
	for stack := all; len(stack) > 0; {
		r := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if r.Kind != objects.KindCommit && r.Kind != objects.KindTag {
			found = append(found, dated{0, []objects.Part{r.Part}, r.current})
			continue
		}
		parts, err := m.visit(r.Part, pack.Use{Recent: isCurrent[r.ID]})
		if err != nil {
			return err
		}
		here := dated{current: isCurrent[r.ID]}
		for _, p := range slices.Backward(parts) {
			if p.Kind == objects.KindCommit || p.Kind == objects.KindTag {
				stack = append(stack, root{Part: p})
			} else {
				here.content = append(here.content, p)
			}
		}
		if len(here.content) > 0 {
			c, _ := objects.ReadCommit(m.store.packs, r.ID) // A tag has no generation.
			here.generation = c.Generation
			found = append(found, here)
			m.store.options.Progress(Progress{Task: "marking", Commits: 1})
		}
	}
	slices.SortStableFunc(found, func(a, b dated) int { return cmp.Compare(b.generation, a.generation) })
	for _, current := range [...]bool{true, false} {
		for _, d := range found {
			for i := 0; d.current == current && i < len(d.content); i++ {
				if err := m.content(d.content[i], "", pack.Use{Recent: current}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// content marks a part of something that is at dir and is used as above.
func (m *marker) content(p objects.Part, dir string, above pack.Use) error {
	if _, marked := m.live[p.ID]; marked {
		return nil
	}
	if p.Name != "" {
		if dir == "" {
			m.owners[p.Name] = cmp.Or(m.owners[p.Name], uint32(len(m.owners)+1))
			above.Owner = m.owners[p.Name]
		}
		dir = objects.Join(dir, p.Name)
		// A file that has moved, or has a twin elsewhere, usually keeps its name.
		sum := func(s string) uint64 { return uint64(crc32.ChecksumIEEE([]byte(s))) }
		above.Path = sum(path.Ext(p.Name))<<48 | sum(p.Name)>>8<<24 | sum(dir)>>8
	}
	parts, err := m.visit(p, above)
	for i := 0; i < len(parts) && err == nil; i++ {
		err = m.content(parts[i], dir, above)
	}
	return err
}

// visit marks one object, and returns its parts unless it was marked before.
func (m *marker) visit(p objects.Part, use pack.Use) (parts []objects.Part, err error) {
	if _, marked := m.live[p.ID]; marked {
		return nil, nil
	}
	use.Kind, use.Order, use.Size = p.Kind, uint32(len(m.live)), uint32(p.Size)
	if p.Kind != objects.KindChunk {
		data, err := m.store.packs.Get(p.Kind, p.ID)
		use.Size = uint32(len(data))
		if err == nil {
			parts, err = objects.Parts(p.Kind, p.ID, data)
		}
		if isDamage(err) && m.lenient {
			return nil, nil
		} else if err = cmp.Or(err, m.ctx.Err()); err != nil {
			return nil, err
		}
	}
	m.live[p.ID] = use
	return parts, nil
}

func isDamage(err error) bool {
	return is[*objects.MissingError](err) || is[*objects.CorruptError](err)
}
