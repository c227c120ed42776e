package cli

import (
	"errors"

	"github.com/snap/snap/exec"
)

// recordInFork is exec --fork.
func (c *execCommand) recordInFork(args []string) (int, error) {
	d, err := c.repo.openDir()
	if err != nil {
		return 0, err
	}
	f, err := exec.ForkPrivately(c.ctx, d, exec.ForkOptions{Push: c.push, Folder: c.paths.here(), TempDir: c.env.abs(c.env.getenv("TMPDIR"))})
	if errors.Is(err, exec.ErrNoLabel) {
		return 0, fail("--push needs a label, and this directory is on none").Advise("without --push the result is kept, and `snap merge` can bring it in")
	}
	if err != nil {
		return 0, err
	}
	defer func() {
		if err := f.Remove(c.ctx); err != nil {
			c.ui.warn("the fork is left behind: " + err.Error())
		}
	}()
	warnOfTies(c.app, f.Forked)
	return c.record(args, f.Root, f.Record)
}
