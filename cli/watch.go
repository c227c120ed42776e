package cli

import (
	"errors"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/kernel"
	"github.com/snap/snap/internal/watch"
	"github.com/snap/snap/internal/words"
)

type watchCommand struct {
	*app
}

func (c *watchCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "See or stop the process that knows which files have changed",
		Long: `In a large directory a watcher starts by itself, so that a command looks only at
what has changed. It ends after half an hour without use, and killing it loses
nothing. The setting watch.enabled turns it off.`,
		Example: `snap watch status
snap watch stop
snap config watch.enabled false`,
		Args: cobra.ArbitraryArgs, RunE: chooseCommand,
	}
	addCommands(cmd, &watchStatusCommand{app: c.app}, &watchStopCommand{app: c.app}, &watchServeCommand{app: c.app}, &watchUpkeepCommand{app: c.app})
	return cmd
}

type watchStatusCommand struct {
	*app
}

func (c *watchStatusCommand) build() *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Say whether this directory has a watcher", Example: "snap watch status", Args: takes(0, 0),
		RunE: c.run,
	}
}

type watchStatusJSON struct {
	Running      bool   `json:"running"`
	PID          int    `json:"pid,omitempty"`
	Starting     bool   `json:"starting"`
	Folders      int    `json:"folders"`
	Unsure       int    `json:"unsure"`
	SeesNewLinks bool   `json:"sees_new_links"`
	Answers      int    `json:"answers"`
	Reason       string `json:"reason,omitempty"` // Why scans look at every file.
}

func (c *watchStatusCommand) run(*cobra.Command, []string) error {
	d, err := c.repo.openDir()
	if err != nil {
		return err
	}
	tree := kernel.Of(d.Store()).Dir
	s, err := tree.Watcher().Status()
	running := err == nil
	if errors.Is(err, watch.ErrNotRunning) {
		s.Trouble = tree.WhyUnwatched()
	} else if err != nil {
		return err
	}
	switch {
	case c.ui.json:
		return c.ui.emit(watchStatusJSON{
			Running:      running,
			PID:          s.PID,
			Starting:     s.Starting,
			Folders:      s.Folders,
			Unsure:       s.Unsure,
			SeesNewLinks: s.SeesNewLinks,
			Answers:      s.Answers,
			Reason:       s.Trouble,
		})
	case !running:
		c.out.Printf("No watcher is running: %s\n", s.Trouble)
	case s.Trouble != "":
		c.out.Printf("Process %d has given up watching: %s\n", s.PID, s.Trouble)
		c.ui.hint("commands look at every file instead; after `snap watch stop` the next one tries again")
	default:
		c.print(s)
	}
	return nil
}

func (c *watchStatusCommand) print(s watch.Status) {
	c.out.Printf("Process %d is watching %s, and has spared %s\n", s.PID, words.Count(s.Folders, "folder"), words.Count(s.Answers, "full scan"))
	if s.Starting {
		c.out.Printf("It is still starting, and the other folders are scanned meanwhile.\n")
	}
	if s.Unsure > 0 {
		c.out.Printf("Paths that are looked at every time, such as files open for writing: %s\n", humanize.Comma(int64(s.Unsure)))
	}
	if !s.SeesNewLinks {
		c.out.Printf("A new hard link from outside the directory is noticed only after a minute without use.\n")
	}
}

type watchStopCommand struct {
	*app
}

func (c *watchStopCommand) build() *cobra.Command {
	return &cobra.Command{
		Use: "stop", Short: "End this directory's watcher", Example: "snap watch stop", Args: takes(0, 0),
		Long: "The next command that looks at the files starts another, unless watch.enabled is false.",
		RunE: c.run,
	}
}

func (c *watchStopCommand) run(*cobra.Command, []string) error {
	d, err := c.repo.openDir()
	if err != nil {
		return err
	}
	err = kernel.Of(d.Store()).Dir.Watcher().Stop()
	stopped := err == nil
	switch {
	case !stopped && !errors.Is(err, watch.ErrNotRunning):
		return err
	case c.ui.json:
		return c.ui.emit(struct {
			Stopped bool `json:"stopped"`
		}{Stopped: stopped})
	case stopped:
		c.ui.confirm("Stopped the watcher")
	default:
		c.ui.confirm("No watcher was running")
	}
	return nil
}
