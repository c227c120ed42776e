package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

type mountCommand struct {
	*app
	opts                repo.MountOptions
	foreground, spawned bool
}

func (c *mountCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mount [REV DIR]",
		Short: "Serve a snapshot as a writable folder, or list the mounts",
		Long: "DIR must be new or empty. A label is mounted at its head, and anything else is\n" +
			"pinned. Inside, snap works as in any working directory, and nothing is\n" +
			"committed until you say so.",
		Example: `snap mount main ../fork
snap mount v1 /tmp/v1 --read-only
snap mount                 # list them`,
		Args: takes(0, 2), ValidArgsFunction: c.complete.revisionsOrFiles,
		RunE: c.run,
	}
	flags := cmd.Flags()
	flags.BoolVar(&c.opts.ReadOnly, "read-only", false, "refuse all changes")
	flags.BoolVar(&c.opts.Detach, "detach", false, "pin a label's head, so that commits in the mount do not move it")
	flags.BoolVarP(&c.foreground, "foreground", "f", false, "serve from this process until it is unmounted or interrupted")
	flags.BoolVar(&c.spawned, "spawned", false, "")
	flags.BoolVar(&c.opts.Private, "private", false, "")
	flags.Lookup("spawned").Hidden = true
	flags.Lookup("private").Hidden = true
	return cmd
}

func (c *mountCommand) run(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return c.listMounts()
	case len(args) == 1:
		return misuse(cmd, "an argument is missing")
	case c.spawned:
		return c.serveForParent(args[0], c.env.abs(args[1]))
	case c.foreground:
		return c.serveMount(c.ctx, args[0], c.env.abs(args[1]), c.reportMounted)
	}
	m, _, err := spawnMount(c.app, args[0], c.env.abs(args[1]), c.opts)
	if err != nil {
		return err
	}
	c.reportMounted(m)
	return nil
}

type mountedJSON struct {
	Dir   wire.Text  `json:"dir"`
	Label *wire.Text `json:"label"`
	*wire.Version
	ReadOnly  bool          `json:"read_only"`
	PID       int           `json:"pid"`
	Recovered bool          `json:"recovered"`
	Saved     *wire.Version `json:"saved"`
}

func mountedOf(m repo.MountStart, o repo.MountOptions) mountedJSON {
	return mountedJSON{
		Dir:       wire.Text(m.Dir),
		Label:     labelOf(m.Label),
		Version:   wire.VersionOf(m.Base),
		ReadOnly:  o.ReadOnly,
		PID:       os.Getpid(),
		Recovered: m.Recovered,
		Saved:     wire.VersionOf(m.Saved),
	}
}

func (c *mountCommand) reportMounted(m mountedJSON) {
	what := term.Painted("an empty snapshot")
	if m.Version != nil {
		what = c.out.Paint(term.Yellow, m.Commit.Short())
	}
	if m.Label != nil {
		what = c.out.Paint(term.Green, string(*m.Label)) + " (" + what + ")"
	}
	if c.ui.json {
		c.out.JSON(m)
	}
	c.ui.confirm("Mounted %s at %s", what, term.QuotePath(string(m.Dir)))
	if m.Recovered {
		c.ui.hintAlways("the last mount here stopped without unmounting; its changes are back")
	}
	if m.Saved != nil {
		c.ui.hintAlways("the last mount here had unpublished changes, now saved as %s", m.Saved.Commit.Short())
	}
	c.ui.hint("`snap unmount %s` ends it", term.QuotePath(string(m.Dir)))
	_ = c.out.Flush() // A foreground server goes on; closeStreams reports a failure.
}

func (c *mountCommand) listMounts() error {
	mounts, err := repo.Mounts(c.repo.options())
	if err != nil {
		return err
	}
	type mountJSON struct {
		Dir      wire.Text       `json:"dir"`
		Store    wire.Text       `json:"store"`
		Rev      wire.Text       `json:"rev"`
		ReadOnly bool            `json:"read_only"`
		State    repo.MountState `json:"state"`
		PID      int             `json:"pid,omitempty"`
	}
	if c.ui.json {
		return c.ui.emit(map[string][]mountJSON{"mounts": wire.List(mounts, func(m repo.MountInfo) mountJSON {
			return mountJSON{
				Dir:      wire.Text(m.Dir),
				Store:    wire.Text(m.Store),
				Rev:      wire.Text(m.Rev),
				ReadOnly: m.ReadOnly,
				State:    m.State,
				PID:      m.PID,
			}
		})})
	}
	t := term.NewTable(c.out)
	for _, m := range mounts {
		state := term.Cell{Style: term.Plain, Text: string(m.State)}
		switch {
		case m.State == repo.MountStopped:
			state = term.Cell{Style: term.Red, Text: c.env.rename("stopped; `" + recoveryCommand(m) + "` recovers it")}
		case m.State == repo.MountParked:
			state.Text = "unmounted; ignored files are staged for the next mount"
		case m.ReadOnly:
			state.Text += ", read-only"
		}
		t.Add([]term.Cell{{Style: term.Plain, Text: term.QuotePath(m.Dir)}, {Style: term.Green, Text: term.QuotePath(m.Rev)}, state})
	}
	t.Flush()
	return nil
}

// recoveryCommand mounts a stopped mount as it was, from any folder.
func recoveryCommand(m repo.MountInfo) string {
	words := []string{"snap", "--store", m.Store, "mount"}
	if m.Detached {
		words = append(words, "--detach")
	}
	if m.ReadOnly {
		words = append(words, "--read-only")
	}
	return strings.Join(wire.List(append(words, m.Rev, m.Dir), term.ShellWord), " ")
}
