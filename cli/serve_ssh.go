package cli

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/sshlink"
	"github.com/snap/snap/internal/version"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/server"
)

// serveSSHCommand is the far end of an SSH remote.
type serveSSHCommand struct {
	*app
}

func (c *serveSSHCommand) build() *cobra.Command {
	return &cobra.Command{
		Use:     sshlink.FarCommand + " PATH",
		Short:   "Serve a store to the snap at the other end of ssh",
		Example: "snap clone me@host:/srv/history   # runs it on the host",
		Hidden:  true,
		Args:    takes(1, 1),
		RunE:    c.run,
	}
}

func (c *serveSSHCommand) run(_ *cobra.Command, args []string) (err error) {
	c.repo.served = slog.New(slog.DiscardHandler)
	c.repo.store, err = repo.OpenStoreOrDir(c.env.abs(args[0]), c.repo.options())
	if err != nil {
		return err
	}
	ctx, hungUp := context.WithCancel(c.ctx)
	defer hungUp()
	l, err := sshlink.Accept(c.env.Stdin, c.env.Stdout, hungUp)
	if err != nil {
		return err
	}
	srv := server.New(c.repo.store, server.Options{Version: version.Number(), Caller: c.env.getenv("USER")})
	defer srv.Close()
	return srv.Serve(ctx, l)
}
