package cli

import (
	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

type fetchCommand struct {
	*app
	allContent bool
}

func (c *fetchCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fetch [REMOTE]",
		Short: "Bring in what is new on a remote, and change no file",
		Long: `Each label of the remote is kept here as a tracking label, such as origin/main,
and is dropped once the remote has deleted it. New tags come too. An interrupted
fetch goes on from where it stopped.`,
		Example: `snap fetch
snap log main..origin/main   # what came`,
		Args: takes(0, 1), ValidArgsFunction: c.complete.remotes,
		RunE: c.run,
	}
	cmd.Flags().BoolVar(&c.allContent, "all-content", false, "make a lazy clone whole, and write out any folders that it left out")
	addGitFlag(cmd, "prune", "p")
	addGitFlag(cmd, "tags", "t")
	return cmd
}

func (c *fetchCommand) run(_ *cobra.Command, args []string) error {
	s, err := c.repo.openStore()
	if err != nil {
		return err
	}
	fetch := s.Fetch
	if c.allContent {
		fetch = s.FetchAllContent
	}
	f, err := fetch(c.ctx, arg(args, 0))
	switch {
	case err != nil:
		return err
	case c.ui.json:
		return c.ui.emit(fetchedOf(f))
	case len(f.Moves) == 0:
		c.ui.confirm("Nothing is new on %s", f.Remote.Name)
	}
	c.report.fetched(f)
	if c.allContent {
		c.ui.confirm("This clone holds all of its content")
	}
	return nil
}

type remoteMoveJSON struct {
	moveJSON
	Remote wire.Text `json:"remote,omitempty"`
	Tag    bool      `json:"tag"`
}

func remoteMoveOf(m repo.RemoteMove) remoteMoveJSON {
	return remoteMoveJSON{moveJSON: moveOf(m.Move), Remote: wire.Text(m.Remote), Tag: m.Tag}
}

type fetchedJSON struct {
	Remote   wire.Text        `json:"remote"`
	Location wire.Text        `json:"location"`
	Commits  int              `json:"commit_count"`
	Moves    []remoteMoveJSON `json:"moves"`
	LeftTags []wire.Text      `json:"left_tags"`
}

func fetchedOf(f repo.Fetched) fetchedJSON {
	return fetchedJSON{
		Remote:   wire.Text(f.Remote.Name),
		Location: wire.Text(f.Remote.Location),
		Commits:  f.Commits,
		Moves:    wire.List(f.Moves, remoteMoveOf),
		LeftTags: wire.List(f.LeftTags, wire.TextOf),
	}
}

func headOf(l repo.Label) wire.Head {
	return wire.Head{Label: wire.Text(l.Name), Version: wire.VersionOf(l.Revision)}
}
