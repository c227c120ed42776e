package transfer

import (
	"slices"

	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/objects"
)

// maxLists bounds how many chunk lists of one file are compared at once.
const maxLists = 512

// difference finds what a snapshot adds to older ones, which the destination holds or is about to.
// It reads only the objects that differ.
type difference struct {
	*copier
	held           map[objects.ID]bool // what the older directories that were read refer to
	added, removed []objects.Part      // names on one side only; they may be two ends of a move
}

func (c *copier) copySnapshot(id objects.ID, parents []objects.Part) error {
	d := &difference{copier: c, held: map[objects.ID]bool{}}
	if err := d.compare(objects.Part{Kind: objects.KindSnapshot, ID: id}, parents, 0); err != nil {
		return err
	}
	if len(d.added) == 0 {
		return nil
	}
	// What moved out of a directory that has gone need not travel again.
	opened := map[objects.ID]bool{}
	for _, gone := range d.removed {
		err := graph.Traverse(gone, func(p objects.Part) ([]objects.Part, error) {
			d.held[p.ID] = true
			if p.Kind != objects.KindTree || opened[p.ID] {
				return nil, nil
			}
			opened[p.ID] = true
			_, parts, err := c.parts(p)
			return parts, err
		}, nil)
		if err != nil {
			return err
		}
	}
	for _, p := range d.added {
		if err := c.copyExcept(p, d.held); err != nil {
			return err
		}
	}
	return nil
}

// compare copies what p, a snapshot, directory or file, adds to older versions of it.
func (d *difference) compare(p objects.Part, older []objects.Part, depth int) error {
	older = slices.DeleteFunc(slices.Clone(older), func(o objects.Part) bool { return o.Kind != p.Kind })
	switch {
	case d.copied[p.ID], d.held[p.ID], slices.ContainsFunc(older, func(o objects.Part) bool { return o.ID == p.ID }):
		return nil
	case depth > 2*objects.MaxDepth:
		return &objects.CorruptError{Kind: p.Kind, ID: p.ID, Reason: "it is nested too deeply"}
	case len(older) == 0 || p.Kind == objects.KindChunk:
		d.added = append(d.added, p)
		return nil
	}
	news, olds, err := d.descend(p, older, depth)
	if err != nil {
		return err
	}
	if p.Kind == objects.KindList {
		for _, chunk := range without(news, olds) {
			if err := d.copyAll(chunk); err != nil {
				return err
			}
		}
		return nil
	}
	byName := map[string][]objects.Part{}
	for _, o := range olds {
		d.held[o.ID] = true
		byName[o.Name] = append(byName[o.Name], o)
	}
	for _, n := range news {
		if err := d.compare(n, byName[n.Name], depth+1); err != nil {
			return err
		}
		delete(byName, n.Name)
	}
	for _, o := range olds {
		if byName[o.Name] != nil {
			d.removed = append(d.removed, o)
		}
	}
	return nil
}

// descend goes down the nodes of a split directory or a chunk list, a level at a time, dropping those
// that both sides have and copying the new ones. It returns what the lowest that differ refer to.
func (d *difference) descend(p objects.Part, older []objects.Part, depth int) (news, olds []objects.Part, err error) {
	roots := append([]objects.Part{p}, older...)
	heights := make([]int, len(roots))
	for i, root := range roots {
		heights[i], err = d.height(root)
		if err != nil {
			return nil, nil, err
		}
	}
	readOnly := func(p objects.Part) ([]objects.Part, error) {
		_, parts, err := d.parts(p)
		return parts, err
	}
	for level := slices.Max(heights); level >= 0; level-- {
		for i, root := range roots {
			switch {
			case heights[i] != level:
			case i == 0:
				news = append(news, root)
			default:
				olds = append(olds, root)
			}
		}
		news, olds = without(news, olds), without(olds, news)
		if p.Kind == objects.KindList && len(news)+len(olds) > maxLists {
			return nil, nil, d.compareInStep(p, news, olds, depth)
		}
		news, err = expand(news, d.copyOne)
		if err != nil {
			return nil, nil, err
		}
		olds, err = expand(olds, readOnly)
		if err != nil {
			return nil, nil, err
		}
	}
	return news, olds, nil
}

// compareInStep bounds the memory for a file that changed all over: each list meets only the older ones near its place.
func (d *difference) compareInStep(root objects.Part, news, olds []objects.Part, depth int) error {
	if !d.copied[root.ID] { // The older file is far larger, and the descent has not reached this one.
		return d.copyAll(root)
	}
	for i, list := range news {
		if len(olds) == 0 {
			if err := d.copyAll(list); err != nil {
				return err
			}
			continue
		}
		at := i * len(olds) / len(news)
		if err := d.compare(list, olds[max(at-1, 0):min(at+2, len(olds))], depth+1); err != nil {
			return err
		}
	}
	return nil
}

// height counts the levels of nodes beneath a directory's or a list's own.
func (d *difference) height(p objects.Part) (int, error) {
	for n := 0; ; n++ {
		_, parts, err := d.parts(p)
		if err != nil || len(parts) == 0 || parts[0].Kind != p.Kind || parts[0].Name != "" {
			return n, err
		}
		p = parts[0]
	}
}

func expand(nodes []objects.Part, read func(objects.Part) ([]objects.Part, error)) (below []objects.Part, err error) {
	for _, node := range nodes {
		parts, err := read(node)
		if err != nil {
			return nil, err
		}
		below = append(below, parts...)
	}
	return below, nil
}

// without lists, once each, the parts of a that are not in b.
func without(a, b []objects.Part) (rest []objects.Part) {
	skip := make(map[objects.ID]bool, len(b))
	for _, p := range b {
		skip[p.ID] = true
	}
	for _, p := range a {
		if !skip[p.ID] {
			rest = append(rest, p)
			skip[p.ID] = true
		}
	}
	return rest
}
