package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/repo"
)

type faultJSON struct {
	Problem wire.Text       `json:"problem"`
	Hint    wire.Text       `json:"hint"`
	Commits []*wire.Version `json:"commits"`
	Paths   []wire.Text     `json:"paths"`
}

func fsckCommand(a *app) *cobra.Command {
	var o repo.CheckOptions
	cmd := &cobra.Command{
		Use:   "fsck",
		Short: "Check the store, and repair it",
		Long: `It checks every log and index, and that all of history is there. It exits 1 if
there is damage, and names the commits and paths that are affected.
A repair deletes nothing but caches: damaged files go to the store's folder damaged.`,
		Example: `snap fsck --full     # rehash every byte
snap fsck --repair`,
		Args: takes(0, 0),
	}
	cmd.Flags().BoolVar(&o.Full, "full", false, "rehash everything")
	cmd.Flags().BoolVar(&o.Repair, "repair", false, "rebuild the indexes, and salvage what is whole")
	cmd.RunE = func(*cobra.Command, []string) error {
		s, err := a.storeAlone()
		if err != nil {
			return err
		}
		r, err := s.Check(a.ctx, o)
		for i, repair := range r.Repairs {
			r.Repairs[i] = a.rename(repair)
			a.confirm("%s %s", a.out.paint(green, "repaired:"), r.Repairs[i])
		}
		if err != nil {
			return err
		}
		if a.json {
			err = a.emit(struct {
				OK      bool        `json:"ok"`
				Commits int         `json:"commit_count"`
				Objects int         `json:"object_count"`
				Faults  []faultJSON `json:"faults"`
				Repairs []wire.Text `json:"repairs"`
			}{r.OK(), r.Commits, r.Objects, wire.List(r.Faults, func(f repo.Fault) faultJSON {
				return faultJSON{wire.Text(f.Problem), wire.Text(a.rename(f.Hint)), wire.List(f.Commits, wire.VersionOf), texts(f.Paths)}
			}), texts(r.Repairs)})
		} else {
			a.printFaults(r)
		}
		if err == nil && !r.OK() {
			return exitFailed
		}
		return err
	}
	return cmd
}

func texts(list []string) []wire.Text {
	return wire.List(list, func(s string) wire.Text { return wire.Text(s) })
}

func (a *app) printFaults(r repo.Checked) {
	const shown = 20
	var hints []string
	hinted := map[string]bool{}
	for i, f := range r.Faults {
		if !hinted[f.Hint] {
			hints, hinted[f.Hint] = append(hints, f.Hint), true
		}
		if i >= shown {
			continue
		}
		a.out.printf("%s %s\n", a.out.paint(red, "damage:"), f.Problem)
		if len(f.Paths) > 0 {
			a.out.printf("  paths:   %s\n", firstFew(wire.List(f.Paths, quotePath)))
		}
		if len(f.Commits) > 0 {
			a.out.printf("  commits: %s\n", firstFew(wire.List(f.Commits, repo.Revision.Short)))
		}
	}
	if r.OK() {
		a.confirm("No damage in %s and %s", words.Count(r.Commits, "commit"), words.Count(r.Objects, "object"))
	} else if len(r.Faults) > shown {
		a.out.printf("and %d more, which --json lists\n", len(r.Faults)-shown)
	}
	for _, hint := range hints {
		a.insist("%s", hint)
	}
}

func firstFew(items []string) string {
	const shown = 5
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}
