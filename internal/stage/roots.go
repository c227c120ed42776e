package stage

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/snap/snap/objects"
)

// Roots lists the stored objects that the tree in dir reads from. It may be open
// elsewhere: a tree comes to depend on another object only in Open, Apply and Settle,
// and each of those writes the journal before it returns.
func Roots(dir string) (roots []objects.Part, err error) {
	t := &Tree{config: Config{Dir: dir}}
	data, err := os.ReadFile(filepath.Join(dir, "journal"))
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	nodes, _, err := t.replayAll(data)
	if !t.unrecordedLinks.IsZero() {
		roots = append(roots, objects.Part{Kind: objects.KindLinks, ID: t.unrecordedLinks})
	}
	for _, n := range nodes {
		switch {
		case n.stored.ID.IsZero(), n.private, n.staged != nil && n.staged.limit == 0:
		case n.isDir():
			roots = append(roots, objects.Part{Kind: objects.KindTree, ID: n.stored.ID})
		case n.kind() != 0:
			roots = append(roots, objects.Part{Kind: n.stored.Kind(), ID: n.stored.ID, Size: n.stored.Size})
		}
	}
	return roots, err
}
