package merge

import "github.com/snap/snap/objects"

// mergeLinks merges hard-link groups, and stores those that hold in files. Two
// paths are linked if both sides link them, or if one does and the base did not.
func mergeLinks(s objects.ReadWriter, files objects.ID, base, ours, theirs objects.Snapshot) (objects.ID, error) {
	if links, ok := pick(base.Links, ours.Links, theirs.Links); ok {
		for _, side := range [...]objects.Snapshot{ours, theirs} {
			if side.Links == links && (side.Files == files || links.IsZero()) {
				return links, nil
			}
		}
	}
	var all [3]objects.Links
	for i, snapshot := range [...]objects.Snapshot{base, ours, theirs} {
		var err error
		if all[i], err = objects.ReadLinks(s, snapshot); err != nil {
			return objects.ID{}, err
		}
	}
	inBase := partitionOf(all[0])
	inTheirs := partitionOf(all[2])
	merged := partition{}
	for _, group := range all[1] {
		first := map[string]string{} // of each of their groups, the first member that is in this one
		for _, path := range group {
			leader := inTheirs.leader(path)
			if first[leader] == "" {
				first[leader] = path
			}
			merged.join(first[leader], path)
		}
	}
	for _, group := range append(all[1], all[2]...) {
		for _, path := range group {
			if inBase.leader(path) != inBase.leader(group[0]) {
				merged.join(group...)
				break
			}
		}
	}
	return objects.WriteLinks(s, files, merged.groups())
}

// partition divides paths into groups. Each member points to one nearer the
// group's leader, which points to nothing.
type partition map[string]string

func partitionOf(groups objects.Links) partition {
	p := partition{}
	for _, group := range groups {
		p.join(group...)
	}
	return p
}

func (p partition) leader(path string) string {
	if next, ok := p[path]; ok {
		p[path] = p.leader(next)
		return p[path]
	}
	return path
}

func (p partition) join(paths ...string) {
	leader := p.leader(paths[0])
	for _, path := range paths[1:] {
		if other := p.leader(path); other != leader {
			p[other] = leader
		}
	}
}

// groups lists the groups in no particular order.
func (p partition) groups() objects.Links {
	members := map[string][]string{}
	for path := range p {
		leader := p.leader(path)
		members[leader] = append(members[leader], path)
	}
	var groups objects.Links
	for leader, rest := range members {
		groups = append(groups, append(rest, leader))
	}
	return groups
}
