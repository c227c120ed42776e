package cli

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

func remoteCommand(a *app) *cobra.Command {
	list := func(*cobra.Command, []string) error { return a.listRemotes() }
	cmd := &cobra.Command{
		Use: "remote [add|rm|ls]", Short: "Name the other stores that this one fetches from and pushes to",
		Long:    "Where no remote is named, commands use origin, or else the only one.",
		Example: "snap remote add origin /srv/history\nsnap remote",
		Args:    takes(0, 0), RunE: list,
	}
	addGitFlag(cmd, "verbose", "v")
	cmd.AddCommand(&cobra.Command{
		Use: "add NAME LOCATION", Short: "Add a remote: a store, a working directory or a URL",
		Example: "snap remote add origin /srv/history", Args: takes(2, 2),
		RunE: func(_ *cobra.Command, args []string) error {
			s, err := a.store()
			if err != nil {
				return err
			}
			r, err := s.AddRemote(a.ctx, args[0], a.remoteLocation(args[1]))
			return a.reportRemote("Added", r, err)
		},
	}, &cobra.Command{
		Use: "rm NAME", Aliases: []string{"remove"}, Short: "Forget a remote and its tracking labels",
		Example: "snap remote rm origin", Args: takes(1, 1), ValidArgsFunction: a.completeRemotes,
		RunE: func(_ *cobra.Command, args []string) error {
			s, err := a.store()
			if err != nil {
				return err
			}
			r, err := s.RemoveRemote(a.ctx, args[0])
			return a.reportRemote("Removed", r, err)
		},
	}, &cobra.Command{
		Use: "ls", Aliases: []string{"list"}, Short: "List the remotes", Example: "snap remote ls", Args: takes(0, 0), RunE: list,
	})
	return cmd
}

type remoteJSON struct {
	Name     wire.Text `json:"name"`
	Location wire.Text `json:"location"`
}

func remoteOf(r repo.Remote) remoteJSON { return remoteJSON{wire.Text(r.Name), wire.Text(r.Location)} }

func (a *app) reportRemote(verb string, r repo.Remote, err error) error {
	if err != nil {
		return err
	}
	if a.json {
		return a.emit(remoteOf(r))
	}
	a.confirm("%s remote %s, at %s", verb, r.Name, quotePath(r.Location))
	return nil
}

func (a *app) remotes() ([]repo.Remote, error) {
	s, err := a.store()
	if err != nil {
		return nil, err
	}
	return s.Remotes(a.ctx)
}

func (a *app) listRemotes() error {
	remotes, err := a.remotes()
	if err == nil && a.json {
		return a.emit(struct {
			Remotes []remoteJSON `json:"remotes"`
		}{wire.List(remotes, remoteOf)})
	}
	for _, r := range remotes {
		a.out.printf("%s\t%s\n", r.Name, quotePath(r.Location))
	}
	return err
}

func (a *app) completeRemotes(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 || a.applyFlags() != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	remotes, _ := a.remotes() // Completion has no way to report an error.
	return wire.List(remotes, func(r repo.Remote) string { return r.Name }), cobra.ShellCompDirectiveNoFileComp
}

// remoteLocation heeds -C for a path, and leaves a URL as it is.
func (a *app) remoteLocation(text string) string {
	if strings.Contains(text, "://") {
		return text
	}
	return a.abs(text)
}

// splitRemote reads "[REMOTE] [REST]". The remote is "" if the command stays in this
// store, or if one was named that does not exist.
func (a *app) splitRemote(args []string, local bool) (remote, rest string, named bool, err error) {
	first := arg(args, 0)
	if local && len(args) > 1 {
		return "", "", false, usage("--local goes with no remote, but %q names one", first).try("leave out one of them")
	} else if local {
		return "", first, false, nil
	}
	remotes, err := a.remotes()
	switch {
	case err != nil:
		return "", "", false, err
	case slices.ContainsFunc(remotes, func(r repo.Remote) bool { return r.Name == first }):
		return first, arg(args, 1), true, nil
	case strings.Contains(first, "://"), filepath.IsAbs(first), strings.HasPrefix(first, "."): // No revision looks like these.
		return a.remoteLocation(first), arg(args, 1), true, nil
	case len(args) > 1:
		return "", args[1], true, nil
	case first == "origin" && !a.resolves(first):
		return "", "", true, nil
	case len(remotes) == 0:
		return "", first, false, nil
	}
	r, err := a.opened.Remote(a.ctx, "")
	return r.Name, first, false, err
}

func errNoRemote(name string) *failure { return fail("there is no remote %q", name) }

func (a *app) resolves(rev string) bool {
	_, err := a.opened.Resolve(a.ctx, rev)
	return err == nil
}
