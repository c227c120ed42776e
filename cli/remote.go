package cli

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/address"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

type remoteCommand struct {
	*app
}

func (c *remoteCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use: "remote [add|set-url|rm|ls]", Short: "Name the other stores that this one fetches from and pushes to",
		Long:    "Where no remote is named, commands use origin, or else the only one.",
		Example: "snap remote add origin /srv/history\nsnap remote",
		Args:    takes(0, 0), RunE: c.run,
	}
	addGitFlag(cmd, "verbose", "v")
	addCommands(cmd, &remoteAddCommand{app: c.app}, &remoteSetCommand{app: c.app}, &remoteRemoveCommand{app: c.app}, &remoteListCommand{app: c.app})
	return cmd
}

func (c *remoteCommand) run(*cobra.Command, []string) error {
	return listRemotes(c.app)
}

type remoteAddCommand struct {
	*app
}

func (c *remoteAddCommand) build() *cobra.Command {
	return &cobra.Command{
		Use: "add NAME LOCATION", Short: "Add a remote: a store, a working directory or a URL",
		Example: "snap remote add origin /srv/history", Args: takes(2, 2),
		RunE: c.run,
	}
}

func (c *remoteAddCommand) run(_ *cobra.Command, args []string) error {
	s, err := c.repo.openStore()
	if err != nil {
		return err
	}
	r, err := s.AddRemote(c.ctx, args[0], c.env.remoteLocation(args[1]))
	return c.report.remote("Added", r, err)
}

type remoteSetCommand struct {
	*app
}

func (c *remoteSetCommand) build() *cobra.Command {
	return &cobra.Command{
		Use: "set-url NAME LOCATION", Short: "Point a remote at another location",
		Example: "snap remote set-url origin s3://team/app", Args: takes(2, 2), ValidArgsFunction: c.complete.remotes,
		RunE: c.run,
	}
}

func (c *remoteSetCommand) run(_ *cobra.Command, args []string) error {
	s, err := c.repo.openStore()
	if err != nil {
		return err
	}
	r, err := s.SetRemoteLocation(c.ctx, args[0], c.env.remoteLocation(args[1]))
	return c.report.remote("Changed", r, err)
}

type remoteRemoveCommand struct {
	*app
}

func (c *remoteRemoveCommand) build() *cobra.Command {
	return &cobra.Command{
		Use: "rm NAME", Aliases: []string{"remove"}, Short: "Forget a remote and its tracking labels",
		Example: "snap remote rm origin", Args: takes(1, 1), ValidArgsFunction: c.complete.remotes,
		RunE: c.run,
	}
}

func (c *remoteRemoveCommand) run(_ *cobra.Command, args []string) error {
	s, err := c.repo.openStore()
	if err != nil {
		return err
	}
	r, err := s.RemoveRemote(c.ctx, args[0])
	return c.report.remote("Removed", r, err)
}

type remoteListCommand struct {
	*app
}

func (c *remoteListCommand) build() *cobra.Command {
	return &cobra.Command{
		Use: "ls", Aliases: []string{"list"}, Short: "List the remotes", Example: "snap remote ls", Args: takes(0, 0),
		RunE: c.run,
	}
}

func (c *remoteListCommand) run(*cobra.Command, []string) error {
	return listRemotes(c.app)
}

type remoteJSON struct {
	Name     wire.Text `json:"name"`
	Location wire.Text `json:"location"`
}

func remoteOf(r repo.Remote) remoteJSON { return remoteJSON{wire.Text(r.Name), wire.Text(r.Location)} }

func (r *reporter) remote(verb string, remote repo.Remote, err error) error {
	if err != nil {
		return err
	}
	if r.ui.json {
		return r.ui.emit(remoteOf(remote))
	}
	r.ui.confirm("%s remote %s, at %s", verb, remote.Name, term.QuotePath(remote.Location))
	return nil
}

func listRemotes(a *app) error {
	remotes, err := a.repo.remotes()
	if err == nil && a.ui.json {
		return a.ui.emit(struct {
			Remotes []remoteJSON `json:"remotes"`
		}{wire.List(remotes, remoteOf)})
	}
	for _, r := range remotes {
		a.out.Printf("%s\t%s\n", r.Name, term.QuotePath(r.Location))
	}
	return err
}

// remoteArgs is "[REMOTE] [REST]", taken apart.
type remoteArgs struct {
	remote  string // Empty if none was named.
	unknown bool   // The remote was named, but does not exist.
	rest    string
}

// splitRemote decides whether the first argument of push or pull names a remote.
func splitRemote(a *app, args []string, local bool) (remoteArgs, error) {
	first, second := arg(args, 0), arg(args, 1)
	if local && len(args) > 1 {
		return remoteArgs{}, usage("--local goes with no remote, but %q names one", first).Advise("leave out one of them")
	}
	if local {
		return remoteArgs{rest: first}, nil
	}
	remotes, err := a.repo.remotes()
	if err != nil {
		return remoteArgs{}, err
	}
	switch {
	case slices.ContainsFunc(remotes, func(r repo.Remote) bool { return r.Name == first }):
		return remoteArgs{remote: first, rest: second}, nil
	case strings.Contains(first, "://"), address.IsSSH(first) && strings.Contains(first, "@"), filepath.IsAbs(first), strings.HasPrefix(first, "."): // No revision looks like these.
		return remoteArgs{remote: a.env.remoteLocation(first), rest: second}, nil
	case len(args) > 1, first == "origin" && !a.repo.resolves(first):
		return remoteArgs{remote: first, unknown: true, rest: second}, nil
	}
	return remoteArgs{rest: first}, nil
}

func errNoRemote(name string) *fault.Error { return fail("there is no remote %q", name) }
