package repo

import (
	"context"

	"github.com/snap/snap/refs"
)

// CopyBeyond copies into to, which need not hold common, what tip adds to common.
// It counts the objects that are not chunks.
func CopyBeyond(from, to *Store, tip, common Revision) (int, error) {
	b, err := to.beginWrite(context.Background())
	if err != nil {
		return 0, err
	}
	defer b.Close()
	c := newCopier(context.Background(), from, to, b, "")
	c.near = from.packs
	commits, _, err := c.plan([]refs.Target{tip.target()}, []refs.Target{common.target()})
	if err == nil {
		err = c.copyCommits(commits)
	}
	return len(c.copied), err
}
