package cli

import (
	"errors"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/exec"
	"github.com/snap/snap/mount"
	"github.com/snap/snap/repo"
)

// recordInMount is exec --fs.
func (c *execCommand) recordInMount(args []string) (int, error) {
	s, err := c.repo.openStore()
	if err != nil {
		return 0, err
	}
	m, err := exec.MountPrivately(c.ctx, s, exec.MountOptions{
		Rev: c.fs, Push: c.push, Folder: c.paths.here(), TempDir: c.env.abs(c.env.getenv("TMPDIR")), Store: c.repo.options(),
		Serve: func(rev, dir string, o repo.MountOptions) (func(), error) {
			_, release, err := spawnMount(c.app, rev, dir, o)
			return release, err
		},
	})
	switch {
	case errors.Is(err, exec.ErrNoLabel):
		return 0, fail("--push needs a label after --fs: %v", err).Advise("without --push the result is kept, and `snap push --local` can publish it")
	case errors.Is(err, exec.ErrNoFolder):
		return 0, fail("%s has no folder %s to run in", c.fs, term.QuotePath(c.paths.here())).Advise("run it from the root of the working directory")
	case err != nil:
		return 0, err
	}
	defer c.closeMount(m)
	return c.record(args, m.Root(), m.Record)
}

// closeMount only warns of a failure, since the command is recorded by now.
func (c *execCommand) closeMount(m *exec.PrivateMount) {
	u, err := m.Close(c.ctx)
	switch {
	case errors.Is(err, mount.ErrInUse):
		c.ui.warn("the command left a process in its mount; what that still writes is saved when it ends, and listed by `snap reflog --unlabelled`")
	case err != nil:
		c.ui.warn(err.Error())
	case len(u.LeftOut) > 0 && !c.ui.json:
		c.ui.hint("dropped with the mount: %s; --no-ignore records ignored files", somePaths(u.LeftOut))
	}
}

// summariseDetached is summarise for an action in a private mount or fork.
func (c *execCommand) summariseDetached(r repo.Recorded, pushed repo.Move, outcome recordedJSON) {
	if !c.report.printRecorded(r, outcome) || r.IsZero() {
		return
	}
	c.ui.stderr(func(o *term.Output) {
		o.Printf("CA id %s\n", r.CA.String())
		if outcome.Pushed != nil {
			o.Printf("Label %s is now at %s\n", o.Paint(term.Green, pushed.Label), o.Paint(term.Yellow, outcome.Pushed.Commit.Short()))
		}
	})
	switch {
	case c.fork && outcome.Pushed != nil:
		c.report.hintBehind(pushed)
	case r.Changed && !c.push:
		c.ui.hint("no label has moved; `snap merge %s` brings it in", r.Short())
	case r.Changed && r.Span.ExitCode != 0:
		c.ui.hint("a command that fails is not pushed; `snap merge %s` brings it in", r.Short())
	}
}
