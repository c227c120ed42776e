package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/agent"
	"github.com/snap/snap/repo"
)

type agentWorktreeCommand struct{ *app }

func (c *agentWorktreeCommand) build() *cobra.Command {
	return &cobra.Command{
		Use: "worktree", Short: "Make or remove a fork for Claude Code, given its event on stdin", Example: "snap agent worktree < event.json",
		Hidden: true, Args: takes(0, 0), RunE: c.run,
	}
}

func (c *agentWorktreeCommand) run(*cobra.Command, []string) error {
	e, err := agent.ParseWorktree(c.env.Stdin)
	if err != nil {
		return err
	}
	d, err := repo.OpenDir(c.ctx, cmp.Or(c.env.getenv("CLAUDE_PROJECT_DIR"), e.Folder, c.env.cwd), c.repo.options())
	if err != nil {
		return err
	}
	c.repo.dir = d
	c.repo.store = d.Store()
	if e.Path != "" {
		_, err := d.RemoveFork(c.ctx, repo.RemoveForkOptions{Path: e.Path, Label: e.Path, Mounter: mounter{c.app}})
		return err
	}
	f, err := e.Fork(c.ctx, d)
	if err != nil {
		return err
	}
	warnOfTies(c.app, f)
	_, err = fmt.Fprintln(c.env.Stdout, f.Root) // Claude Code reads the path as it is.
	return err
}
