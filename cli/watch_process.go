package cli

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/kernel"
	"github.com/snap/snap/internal/upkeep"
	"github.com/snap/snap/internal/watch"
)

// background returns a command that runs this program apart from the caller: with none of its terminal,
// pipes, folder or secrets. It keeps only the variables that lead to the home folder and the settings.
func (e *environment) background(ctx context.Context, home string, args ...string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self)
	cmd.Args = slices.Concat([]string{"snap"}, args)
	cmd.Dir = "/"
	cmd.Env = []string{"SNAP_HOME=" + home, "HOME=" + e.getenv("HOME"), "XDG_CONFIG_HOME=" + e.getenv("XDG_CONFIG_HOME")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, nil
}

// startWatcher runs `snap watch serve`, and does not wait for it.
func (r *repository) startWatcher(place watch.Place) error {
	args := []string{"watch", "serve", "--upkeep=" + strconv.FormatBool(place.IsLocal), "--", place.Root, place.Socket, place.Store}
	cmd, err := r.env.background(context.Background(), r.options().Home, args...)
	if err != nil {
		return err
	}
	cmd.Env = append(cmd.Env, "GOGC=25") // Nearly all of its heap lasts.
	if err := cmd.Start(); err != nil {
		return err
	}
	go cmd.Wait() //nolint:errcheck // It only reaps.
	return nil
}

type watchServeCommand struct {
	*app
	opts watch.Options
}

func (c *watchServeCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use: "serve ROOT SOCKET STORE", Short: "Be a watcher, as other commands start one", Hidden: true, Args: takes(3, 3),
		Example: "snap watch serve /src/app /run/user/1000/app.socket /stores/app",
		RunE:    c.run,
	}
	cmd.Flags().BoolVar(&c.opts.IsLocal, "upkeep", false, "look after the store when at rest")
	cmd.Flags().DurationVar(&c.opts.Rest, "rest", 0, "do that after `TIME` without use")
	return cmd
}

func (c *watchServeCommand) run(_ *cobra.Command, args []string) error {
	dropInherited(syscall.Stderr)
	c.opts.Root = args[0]
	c.opts.Socket = args[1]
	c.opts.Store = args[2]
	c.opts.Upkeep = c.runUpkeep
	return watch.Serve(c.ctx, c.opts)
}

// runUpkeep has another process do the work, so that its memory goes when it ends.
func (c *watchServeCommand) runUpkeep(ctx context.Context) (finished bool) {
	cmd, err := c.env.background(ctx, c.repo.options().Home, "watch", "upkeep", "--store", c.opts.Store)
	if err != nil {
		return true
	}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = time.Second
	_ = cmd.Run() // A failure is for gc or fsck to report, and trying again would not mend it.
	return ctx.Err() == nil && cmd.ProcessState.ExitCode() != int(exitInterrupted)
}

type watchUpkeepCommand struct {
	*app
}

func (c *watchUpkeepCommand) build() *cobra.Command {
	return &cobra.Command{
		Use: "upkeep", Short: "Do a watcher's upkeep, until another command starts", Example: "snap watch upkeep", Hidden: true, Args: takes(0, 0),
		RunE: c.run,
	}
}

func (c *watchUpkeepCommand) run(*cobra.Command, []string) error {
	s, err := c.repo.openStoreAlone()
	if err != nil {
		return err
	}
	parts := kernel.Of(s)
	ctx, yield := context.WithCancel(c.ctx)
	defer yield()
	stop, err := watch.OnOpen(parts.Ledger.Folder.Format(), yield) // Every command starts by reading that file.
	if err != nil {
		return err
	}
	defer stop()
	const lowestPriority = 19
	_ = syscall.Setpriority(syscall.PRIO_PGRP, 0, lowestPriority) // The group is all the threads of this process.
	keeper := upkeep.Keeper{Ledger: parts.Ledger, Checkpoints: parts.Checkpoints()}
	defer keeper.Checkpoints.Close()
	return keeper.Tidy(ctx)
}
