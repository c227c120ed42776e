package cli

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/mount"
	"github.com/snap/snap/repo"
)

func mountCommand(a *app) *cobra.Command {
	var o repo.MountOptions
	var foreground, spawned bool
	cmd := &cobra.Command{
		Use:   "mount [REV DIR]",
		Short: "Serve a snapshot as a writable folder, or list the mounts",
		Long: "DIR must be new or empty. A label is mounted at its head, and anything else is\n" +
			"pinned. Inside, snap works as in any working directory, and nothing is\n" +
			"committed until you say so.",
		Example: `snap mount main ../fork
snap mount v1 /tmp/v1 --read-only
snap mount                 # list them`,
		Args: takes(0, 2), ValidArgsFunction: a.completeRevisionsOrFiles,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) == 0:
				return a.listMounts()
			case len(args) == 1:
				return misuse(cmd, "an argument is missing")
			case spawned:
				return a.serveForParent(args[0], a.abs(args[1]), o)
			case foreground:
				return a.serveMount(a.ctx, args[0], a.abs(args[1]), o, a.reportMounted)
			}
			m, _, err := a.spawnMount(args[0], a.abs(args[1]), o)
			if err == nil {
				a.reportMounted(m)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.ReadOnly, "read-only", false, "refuse all changes")
	flags.BoolVar(&o.Detach, "detach", false, "pin a label's head, so that commits in the mount do not move it")
	flags.BoolVarP(&foreground, "foreground", "f", false, "serve from this process until it is unmounted or interrupted")
	flags.BoolVar(&spawned, "spawned", false, "")
	flags.BoolVar(&o.Private, "private", false, "")
	flags.Lookup("spawned").Hidden, flags.Lookup("private").Hidden = true, true
	return cmd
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
	return mountedJSON{wire.Text(m.Dir), labelOf(m.Label), wire.VersionOf(m.Base), o.ReadOnly, os.Getpid(), m.Recovered, wire.VersionOf(m.Saved)}
}

func (a *app) reportMounted(m mountedJSON) {
	what := painted("an empty snapshot")
	if m.Version != nil {
		what = a.out.paint(yellow, m.Commit.Short())
	}
	if m.Label != nil {
		what = a.out.paint(green, string(*m.Label)) + " (" + what + ")"
	}
	if a.json {
		a.out.json(m)
	}
	a.confirm("Mounted %s at %s", what, quotePath(string(m.Dir)))
	if m.Recovered {
		a.insist("the last mount here stopped without unmounting; its changes are back")
	}
	if m.Saved != nil {
		a.insist("the last mount here had unpublished changes, now saved as %s", m.Saved.Commit.Short())
	}
	a.hint("`snap unmount %s` ends it", quotePath(string(m.Dir)))
	_ = a.out.flush() // A foreground server goes on; closeStreams reports a failure.
}

func (a *app) listMounts() error {
	mounts, err := repo.Mounts(a.options())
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
	if a.json {
		return a.emit(map[string][]mountJSON{"mounts": wire.List(mounts, func(m repo.MountInfo) mountJSON {
			return mountJSON{wire.Text(m.Dir), wire.Text(m.Store), wire.Text(m.Rev), m.ReadOnly, m.State, m.PID}
		})})
	}
	t := table{out: a.out}
	for _, m := range mounts {
		state := tableCell{plain, string(m.State)}
		switch {
		case m.State == repo.MountStopped:
			state = tableCell{red, "stopped; `" + recoveryCommand(m) + "` recovers it"}
		case m.State == repo.MountParked:
			state.text = "unmounted; ignored files are staged for the next mount"
		case m.ReadOnly:
			state.text += ", read-only"
		}
		t.add([]tableCell{{plain, quotePath(m.Dir)}, {green, quotePath(m.Rev)}, state})
	}
	t.flush()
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
	return strings.Join(wire.List(append(words, m.Rev, m.Dir), shellWord), " ")
}

// mountHint is the way past an error of package mount, or "".
func mountHint(err error) string {
	switch {
	case errors.Is(err, mount.ErrNoFUSE):
		return "`snap checkout REV DIR` writes a snapshot out as plain files, and needs no FUSE"
	case errors.Is(err, mount.ErrInUse):
		return "leave the folder in every shell, and end the programs that have files open in it"
	}
	return ""
}
