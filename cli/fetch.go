package cli

import (
	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/repo"
)

func fetchCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fetch [REMOTE]",
		Short: "Bring in what is new on a remote, and change no file",
		Long: `Each label of the remote is kept here as a tracking label, such as origin/main,
and is dropped once the remote has deleted it. New tags come too. An interrupted
fetch goes on from where it stopped.`,
		Example: `snap fetch
snap log main..origin/main   # what came`,
		Args: takes(0, 1), ValidArgsFunction: a.completeRemotes,
		RunE: func(_ *cobra.Command, args []string) error {
			s, err := a.store()
			if err != nil {
				return err
			}
			f, err := s.Fetch(a.ctx, arg(args, 0))
			switch {
			case err != nil:
				return err
			case a.json:
				return a.emit(fetchedOf(f))
			case len(f.Moves) == 0:
				a.confirm("Nothing is new on %s", f.Remote.Name)
			}
			a.confirmFetched(f)
			return nil
		},
	}
	addGitFlag(cmd, "prune", "p")
	addGitFlag(cmd, "tags", "t")
	return cmd
}

// fetch is the first step of a command that has a result of its own.
func (a *app) fetch(remote string) error {
	f, err := a.opened.Fetch(a.ctx, remote)
	if err == nil {
		a.confirmFetched(f)
	}
	return err
}

func (a *app) confirmFetched(f repo.Fetched) {
	if len(f.Moves) > 0 {
		a.confirm("From %s", quotePath(f.Remote.Location))
	}
	for _, m := range f.Moves {
		a.confirmRemoteMove(m)
	}
}

func (a *app) confirmRemoteMove(m repo.RemoteMove) {
	name := a.out.paint(green, m.Label)
	if m.Tag {
		name = a.out.paint(magenta, "tag "+m.Label)
	}
	switch {
	case m.Op == refs.Delete:
		a.confirm(" %s: deleted (was %s)", name, a.id(m.From))
	case m.Op == refs.Create:
		a.confirm(" %s: new, at %s", name, a.titled(m.To))
	case m.From == m.To:
		a.confirm(" %s: already at %s", name, a.titled(m.To))
	case m.Op == refs.Force:
		a.confirm(" %s: forced from %s to %s", name, a.id(m.From), a.titled(m.To))
	default:
		a.confirm(" %s: from %s to %s", name, a.id(m.From), a.titled(m.To))
	}
}

type remoteMoveJSON struct {
	moveJSON
	Remote wire.Text `json:"remote,omitempty"`
	Tag    bool      `json:"tag"`
}

func remoteMoveOf(m repo.RemoteMove) remoteMoveJSON {
	return remoteMoveJSON{moveOf(m.Move), wire.Text(m.Remote), m.Tag}
}

type fetchedJSON struct {
	Remote   wire.Text        `json:"remote"`
	Location wire.Text        `json:"location"`
	Commits  int              `json:"commit_count"`
	Moves    []remoteMoveJSON `json:"moves"`
	LeftTags []wire.Text      `json:"left_tags"`
}

func fetchedOf(f repo.Fetched) fetchedJSON {
	return fetchedJSON{wire.Text(f.Remote.Name), wire.Text(f.Remote.Location), f.Commits, wire.List(f.Moves, remoteMoveOf), wire.List(f.LeftTags, wire.TextOf)}
}

func headOf(l repo.Label) wire.Head {
	return wire.Head{Label: wire.Text(l.Name), Version: wire.VersionOf(l.Revision)}
}
