package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/version"
	"github.com/snap/snap/server"
)

type mcpCommand struct {
	*app
	runFlag, tools string
}

func (c *mcpCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the store to an agent, as MCP tools on stdin and stdout",
		Long: `In a working directory, the tools and the files are kept in step: edits to the
files are committed before each call, and what a tool does to the current label
shows up in the files.

A coding agent has its own tools for editing. With --tools agent it gets only the
nine that find out what happened and undo it, and their answers are short.`,
		Example: `snap -C /path/to/project mcp --run night-1   # the command for an MCP client to start
snap mcp --tools agent`,
		Args: takes(0, 0),
		RunE: c.run,
	}
	cmd.Flags().StringVar(&c.runFlag, "run", "", "group the calls that name no run under `NAME` ($SNAP_RUN)")
	cmd.Flags().StringVar(&c.tools, "tools", "all", "offer the tools of `SET`: all or agent")
	completeFlag(cmd, "tools", cobra.FixedCompletions([]string{"all", "agent"}, cobra.ShellCompDirectiveNoFileComp))
	c.repo.addPolicies(cmd)
	return cmd
}

func (c *mcpCommand) run(*cobra.Command, []string) error {
	if c.tools != "all" && c.tools != "agent" {
		return usage("there is no set of tools called %q", c.tools).Advise("--tools takes all or agent")
	}
	log := c.ui.logger()
	s, err := c.repo.openServed(log)
	if err != nil {
		return err
	}
	srv := server.New(s, server.Options{Dir: c.repo.dir, Run: cmp.Or(c.runFlag, c.env.getenv("SNAP_RUN")), Version: version.Number(), Logger: log, AgentTools: c.tools == "agent"})
	defer srv.Close()
	return srv.ServeMCP(c.ctx, c.env.Stdin, c.env.Stdout)
}
