package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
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

type fsckCommand struct {
	*app
	opts repo.CheckOptions
}

func (c *fsckCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fsck",
		Short: "Check the store, and repair it",
		Long: `It checks every log and index, and that all of history and each checkpoint is
there. It exits 1 if there is damage, and names the commits and paths it affects.
A repair deletes nothing but caches: damaged files go to the store's folder damaged.`,
		Example: `snap fsck --full     # rehash every byte
snap fsck --repair`,
		Args: takes(0, 0),
		RunE: c.run,
	}
	cmd.Flags().BoolVar(&c.opts.Full, "full", false, "rehash everything")
	cmd.Flags().BoolVar(&c.opts.Repair, "repair", false, "rebuild the indexes, and salvage what is whole")
	return cmd
}

func (c *fsckCommand) run(*cobra.Command, []string) error {
	s, err := c.repo.openStoreAlone()
	if err != nil {
		return err
	}
	r, err := s.Check(c.ctx, c.opts)
	for i, repair := range r.Repairs {
		r.Repairs[i] = c.env.rename(repair)
		c.ui.confirm("%s %s", c.out.Paint(term.Green, "repaired:"), r.Repairs[i])
	}
	if err != nil {
		return err
	}
	if c.ui.json {
		err = c.ui.emit(struct {
			OK      bool        `json:"ok"`
			Commits int         `json:"commit_count"`
			Objects int         `json:"object_count"`
			Faults  []faultJSON `json:"faults"`
			Repairs []wire.Text `json:"repairs"`
		}{
			OK:      r.OK(),
			Commits: r.Commits,
			Objects: r.Objects,
			Faults: wire.List(r.Faults, func(f repo.Fault) faultJSON {
				return faultJSON{
					Problem: wire.Text(f.Problem),
					Hint:    wire.Text(c.env.rename(f.Hint)),
					Commits: wire.List(f.Commits, wire.VersionOf),
					Paths:   wire.List(f.Paths, wire.TextOf),
				}
			}),
			Repairs: wire.List(r.Repairs, wire.TextOf),
		})
	} else {
		c.printFaults(r)
	}
	if err == nil && !r.OK() {
		return exitFailed
	}
	return err
}

func (c *fsckCommand) printFaults(r repo.Checked) {
	const shown = 20
	var hints []string
	hinted := map[string]bool{}
	for i, f := range r.Faults {
		if !hinted[f.Hint] {
			hints = append(hints, f.Hint)
			hinted[f.Hint] = true
		}
		if i >= shown {
			continue
		}
		c.out.Printf("%s %s\n", c.out.Paint(term.Red, "damage:"), f.Problem)
		if len(f.Paths) > 0 {
			c.out.Printf("  paths:   %s\n", firstFew(wire.List(f.Paths, term.QuotePath)))
		}
		if len(f.Commits) > 0 {
			c.out.Printf("  commits: %s\n", firstFew(wire.List(f.Commits, repo.Revision.Short)))
		}
	}
	if r.OK() {
		c.ui.confirm("No damage in %s and %s", words.Count(r.Commits, "commit"), words.Count(r.Objects, "object"))
	} else if len(r.Faults) > shown {
		c.out.Printf("and %d more, which --json lists\n", len(r.Faults)-shown)
	}
	for _, hint := range hints {
		c.ui.hintAlways("%s", hint)
	}
}

func firstFew(items []string) string {
	const shown = 5
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}
