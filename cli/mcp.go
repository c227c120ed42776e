package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/snap/snap/server"
)

func mcpCommand(a *app) *cobra.Command {
	var run string
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the store to an agent, as MCP tools on stdin and stdout",
		Long: `In a working directory, the tools and the files are kept in step: edits to the
files are committed before each call, and what a tool does to the current label
shows up in the files.`,
		Example: `snap -C /path/to/project mcp --run night-1   # the command for an MCP client to start`,
		Args:    takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			log := a.logger()
			s, err := a.servedStore(log)
			if err != nil {
				return err
			}
			srv := server.New(s, server.Options{Dir: a.workdir, Run: cmp.Or(run, a.getenv("SNAP_RUN")), Version: versionText(), Logger: log})
			defer srv.Close()
			return srv.ServeMCP(a.ctx, a.env.Stdin, a.env.Stdout)
		},
	}
	cmd.Flags().StringVar(&run, "run", "", "group the calls that name no run under `NAME` ($SNAP_RUN)")
	a.addPolicies(cmd)
	return cmd
}
