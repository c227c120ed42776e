package objects

import (
	"encoding/binary"
	"math"
	"math/bits"
	"sync"

	"github.com/zeebo/blake3"
)

// A directory of up to maxWhole entries is one leaf. A larger one is cut into
// leaves after each name of rank 1 or more, those leaves are gathered into
// branches after each name of rank 2 or more, and so on up to a single root.
// The shape therefore depends on the names alone, never on the order of edits.
const (
	maxWhole     = 512
	rankBits     = 7    // one name in 128 has each further rank
	maxNodeLen   = 2048 // a forced cut, for names chosen to have no rank
	maxTreeLevel = 16
)

func rank(name string) int {
	sum := blake3.Sum256([]byte(name))
	return bits.LeadingZeros64(binary.BigEndian.Uint64(sum[:])) / rankBits
}

// endsNode reports whether a node of a split directory ends after its nth item.
func endsNode(name string, level, n int) bool { return n == maxNodeLen || rank(name) > level }

// treeNode is a leaf of entries at level 0, and a branch of children above it.
type treeNode struct {
	level    int
	entries  []Entry
	children []child
}

// child describes a node to its parent.
type child struct {
	last  string // the greatest name beneath it
	count int64  // the entries beneath it
	id    ID
}

// EmptyTree is the id of a directory with no entries. Reading it needs no store.
func EmptyTree() ID { return emptyTree() }

var emptyTree = sync.OnceValue(func() ID { return Sum(KindTree, treeNode{}.encode()) })

func (n treeNode) len() int { return len(n.entries) + len(n.children) }

func (n treeNode) name(i int) string {
	if n.level == 0 {
		return n.entries[i].Name
	}
	return n.children[i].last
}

func (n treeNode) describe(id ID) child {
	c := child{count: int64(len(n.entries)), id: id}
	for _, sub := range n.children {
		c.count += sub.count
	}
	if n.len() > 0 {
		c.last = n.name(n.len() - 1)
	}
	return c
}

func (n treeNode) encode() []byte {
	b := appendUint(make([]byte, 0, 1+64*n.len()), n.level)
	for _, e := range n.entries {
		b = appendUint(appendUint(appendString(b, e.Name), e.Type), e.Mode)
		b = append(appendUint(b, e.Size), e.ID[:]...)
	}
	for _, c := range n.children {
		b = append(appendUint(appendString(b, c.last), c.count), c.id[:]...)
	}
	return b
}

func decodeTreeNode(d *decoder) treeNode {
	n := treeNode{level: int(d.UintUpTo(maxTreeLevel))}
	if n.level == 0 {
		n.entries = make([]Entry, 0, min(d.Len()/44+1, maxNodeLen))
	}
	for i := 0; d.More(); i++ {
		if n.level == 0 {
			e := Entry{Name: d.string(), Type: Type(d.UintUpTo(255)), Mode: Mode(d.UintUpTo(0o777)), Size: d.size(), ID: d.id()}
			if err := e.check(); err != nil {
				d.Fail("%v", err)
			}
			n.entries = append(n.entries, e)
		} else {
			n.children = append(n.children, child{last: d.string(), count: int64(d.UintUpTo(math.MaxInt64 / maxNodeLen)), id: d.id()})
		}
		if i > 0 && n.name(i) <= n.name(i-1) {
			d.Fail("the name %q is repeated or out of order", n.name(i))
		}
		if i == maxNodeLen {
			d.Fail("it has too many entries")
		}
	}
	return n
}

// runsPastBoundary reports whether n should have ended before its last item.
func (n treeNode) runsPastBoundary() bool {
	for i := range n.len() - 1 {
		if endsNode(n.name(i), n.level, i+1) {
			return true
		}
	}
	return false
}

// place is what a node's ancestors say about it.
type place struct {
	child
	level int    // anyLevel for a directory's root
	after string // every name beneath it is greater
	final bool   // no node of its level follows it
}

func rootPlace(id ID) place { return place{child: child{id: id}, level: anyLevel, final: true} }

// placeOf is the place of the ith child of n, which stands at p.
func (n treeNode) placeOf(p place, i int) place {
	sub := place{child: n.children[i], level: n.level - 1, after: p.after, final: p.final && i == len(n.children)-1}
	if i > 0 {
		sub.after = n.children[i-1].last
	}
	return sub
}

// loadNode reads a node, and refuses it unless it is the only one that could stand at p.
func loadNode(r Reader, p place) (treeNode, error) {
	if p.level == anyLevel && p.id == EmptyTree() {
		return treeNode{}, nil
	}
	n, err := load(r, KindTree, p.id, decodeTreeNode)
	if err != nil {
		return treeNode{}, err
	}
	var fits bool
	switch self := n.describe(p.id); {
	case p.level != anyLevel:
		fits = n.level == p.level && self == p.child && n.len() > 0 && n.name(0) > p.after &&
			!n.runsPastBoundary() && (p.final || endsNode(self.last, n.level, n.len()))
	case n.level == 0 && n.len() <= maxWhole:
		fits = true
	default:
		fits = self.count > maxWhole && n.len() > 1 && !n.runsPastBoundary()
	}
	if !fits {
		return treeNode{}, &CorruptError{Kind: KindTree, ID: p.id, Reason: "the directory is not split where its names say"}
	}
	return n, nil
}
