package stage

import (
	"slices"
	"syscall"
	"testing"

	"github.com/snap/snap/test/assert"
)

// FuzzRecover adds a tail to a sound journal, both as it is and framed so that it
// gets past the checksums. A tree that opens must be one that can be used and opened again.
func FuzzRecover(f *testing.F) {
	seed := func(write func(*journal)) {
		var j journal
		write(&j)
		f.Add(slices.Clone(j.pending[frameHeader:]))
		f.Add(j.frame())
	}
	root := &node{Attr: Attr{Ino: RootIno}}
	for _, mode := range []uint32{syscall.S_IFREG, syscall.S_IFDIR, syscall.S_IFLNK} {
		for _, content := range []*staged{nil, {limit: 1, target: "x"}} {
			seed(func(j *journal) {
				n := &node{Attr: Attr{Ino: 9, Mode: mode | 0o755}, staged: content}
				j.node(n)
				j.edge(edge{root, "new"}, n.Ino)
			})
		}
	}
	seed(func(j *journal) { j.edge(edge{root, "loop"}, RootIno) })
	seed(func(j *journal) { j.edge(edge{root, "c"}, 0) })
	seed(func(j *journal) { j.block(&node{Attr: Attr{Ino: 2}}, 1<<60) })
	f.Fuzz(func(t *testing.T, tail []byte) {
		tree := open(t, "d/a", "c")
		create(t, tree, "staged", "bytes")
		framed := journal{pending: append(make([]byte, frameHeader), tail...)}
		for _, tail := range [][]byte{tail, framed.frame()} {
			again, err := recovered(t, tree, slices.Concat(journalOf(t, tree), tail))
			if err != nil {
				continue
			}
			_, _ = again.snapshot() // It may name objects that the store lacks, but must not panic.
			assert.NoError(t, again.Close())
			assert.NoError(t, assert.Must(Open(again.config))(t).Close())
		}
	})
}
