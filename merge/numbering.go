package merge

import (
	"bytes"
	"hash/maphash"
)

// numbering gives equal lines equal ids, from zero up. A map would copy each line, and take several times the room of the text.
type numbering struct {
	seed     maphash.Seed
	slots    []int32 // A hash table of ids, each plus one.
	versions []*version
	firsts   []int32 // For each id, its first line, counted through the versions in turn.
}

// newNumbering makes room for so many lines.
func newNumbering(lines int) *numbering {
	return &numbering{seed: maphash.MakeSeed(), slots: make([]int32, lines+lines/2+1), firsts: make([]int32, 0, lines/2)}
}

// add returns the ids of the lines of v that may differ.
func (n *numbering) add(v *version) []int32 {
	earlier := 0
	for _, other := range n.versions {
		earlier += other.lines.len()
	}
	n.versions = append(n.versions, v)
	ids := make([]int32, 0, v.to-v.from)
	for i := v.from; i < v.to; i++ {
		slot := n.slot(v.lines.at(i))
		if *slot == 0 {
			n.firsts = append(n.firsts, int32(earlier+i))
			*slot = int32(len(n.firsts))
		}
		ids = append(ids, *slot-1)
	}
	return ids
}

// slot returns the slot that has a line's id, or else the free one where that belongs.
func (n *numbering) slot(line []byte) *int32 {
	at := int(maphash.Bytes(n.seed, line) % uint64(len(n.slots)))
	for n.slots[at] != 0 && !bytes.Equal(n.line(n.slots[at]-1), line) {
		at = (at + 1) % len(n.slots)
	}
	return &n.slots[at]
}

func (n *numbering) line(id int32) []byte {
	i := int(n.firsts[id])
	versions := n.versions
	for ; i >= versions[0].lines.len(); versions = versions[1:] {
		i -= versions[0].lines.len()
	}
	return versions[0].lines.at(i)
}
