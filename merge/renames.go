package merge

import (
	"path"
	"slices"

	"github.com/snap/snap/objects"
)

// Renames pairs deletions with additions, and returns changes with each pair
// folded into one Change, in the addition's place and with OldPath set.
//
// Equal files and symlinks pair first, however many there are. Then files pair
// that keep a unique name and are at least 75% alike by [Similarity], and then
// any that are at least 50% alike, the most alike first. Empty files never pair.
//
// The search by content has limits, and what it does not reach stays a deletion
// and an addition.
func Renames(changes []objects.Change, open Opener) ([]objects.Change, error) {
	return RenamesOrWarn(changes, open, nil)
}

// RenamesOrWarn is [Renames], and tells warn if a limit may have hidden a rename.
func RenamesOrWarn(changes []objects.Change, open Opener, warn func(string)) ([]objects.Change, error) {
	return findRenames(changes, open, func(string) bool { return true }, warn)
}

// findRenames is Renames, comparing the content of only the wanted deletions.
func findRenames(changes []objects.Change, open Opener, wanted func(path string) bool, warn func(string)) ([]objects.Change, error) {
	p := pairing{changes: slices.Clone(changes), moved: map[int]bool{}}
	p.exact(path.Base)
	p.exact(func(string) string { return "" })
	if err := p.similar(open, wanted, warn); err != nil {
		return nil, err
	}
	out := p.changes[:0]
	for i, c := range p.changes {
		if !p.moved[i] {
			out = append(out, c)
		}
	}
	return out, nil
}

// pairing is a list of changes while its renames are being found.
type pairing struct {
	changes []objects.Change
	moved   map[int]bool // the deletions that have been paired
}

func renamable(e objects.Entry) bool {
	return (e.Type == objects.File || e.Type == objects.Symlink) && e.Size > 0
}

func (p *pairing) isSource(i int) bool {
	return renamable(p.changes[i].From) && !p.changes[i].To.Exists() && !p.moved[i]
}

func (p *pairing) isTarget(i int) bool {
	return renamable(p.changes[i].To) && !p.changes[i].From.Exists()
}

func (p *pairing) pair(source, target int) {
	p.changes[target].OldPath, p.changes[target].From = p.changes[source].Path, p.changes[source].From
	p.moved[source] = true
}

// exact pairs, in order, entries of equal content whose paths have the same tag.
func (p *pairing) exact(tag func(path string) string) {
	type key struct {
		id  objects.ID
		typ objects.Type
		tag string
	}
	sources := map[key][]int{}
	for i, c := range p.changes {
		if p.isSource(i) {
			k := key{id: c.From.ID, typ: c.From.Type, tag: tag(c.Path)}
			sources[k] = append(sources[k], i)
		}
	}
	for i, c := range p.changes {
		k := key{id: c.To.ID, typ: c.To.Type, tag: tag(c.Path)}
		if p.isTarget(i) && len(sources[k]) > 0 {
			p.pair(sources[k][0], i)
			sources[k] = sources[k][1:]
		}
	}
}
