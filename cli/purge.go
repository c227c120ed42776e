package cli

import (
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/repo"
)

type purgeCommand struct {
	*app
	textFile string
	dryRun   bool
}

func (c *purgeCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "purge [PATH...]",
		Short: "Take a secret out of all history, for good",
		Long: `Every version of each PATH goes, and each string in --text becomes ***REMOVED***.
It shows what will change, and asks. The commits that held the content get new ids,
and the store refuses the old ones. A clone follows at its next pull.

Your own files stay on disk, as private. If it is interrupted, run it again.`,
		Example: `snap purge --dry-run .env
snap purge --yes .env
snap --store /srv/history purge --text ~/leaked.txt`,
		RunE: c.run,
	}
	cmd.Flags().StringVar(&c.textFile, "text", "", "take out each line of `FILE`, or of stdin for -, wherever it stands")
	cmd.Flags().BoolVarP(&c.dryRun, "dry-run", "n", false, "only show what would change")
	c.ui.addYes(cmd, "do not ask")
	return cmd
}

func (c *purgeCommand) run(cmd *cobra.Command, args []string) error {
	if len(args) == 0 && c.textFile == "" {
		return misuse(cmd, "name a path, or give --text")
	}
	s, err := c.repo.openStore()
	if err != nil {
		return err
	}
	o, err := c.options(args)
	if err != nil {
		return err
	}
	plan, err := s.PlanPurge(c.ctx, o)
	if err != nil {
		return err
	}
	if len(o.Texts) == 0 && plan.Versions+plan.PrivateVersions == 0 && !plan.Resumes {
		return fault.New(repo.ErrNotFound, "no commit or checkpoint has any content at %s", words.SomeQuoted(args)).Advise("check the spelling; a path is relative to the current folder")
	}
	if !c.ui.json {
		c.showPlan(plan)
	}
	if c.dryRun {
		return c.emit(repo.Purged{PurgePlan: plan})
	}
	if !c.ui.ask("This cannot be undone. Purge %s?", term.QuotePath(s.Location())) {
		return errors.Join(c.ctx.Err(), fail("nothing was purged, since that was not confirmed").Advise("--yes purges without asking"))
	}
	done, err := s.Purge(c.ctx, o)
	if err != nil {
		return err
	}
	if !c.ui.json {
		c.showOutcome(s, done)
	}
	return c.emit(done)
}

func (c *purgeCommand) options(args []string) (o repo.PurgeOptions, err error) {
	if len(args) > 0 {
		spec, err := c.paths.spec(args)
		if err != nil {
			return o, err
		}
		o.Paths, o.Match = spec.Roots(), spec.Matcher()
	}
	if c.textFile == "" {
		return o, nil
	}
	in := c.env.Stdin
	if c.textFile != "-" {
		file, err := os.Open(c.env.abs(c.textFile))
		if err != nil {
			return o, fail("cannot read the strings to purge: %v", errors.Unwrap(err)).Advise("--text takes a file with one on each line, so that none is in your shell's history")
		}
		defer file.Close()
		in = file
	}
	if o.Texts, err = repo.ReadPurgeTexts(in); err != nil {
		return o, fail("cannot use the strings to purge: %v", err).Advise("put one on each line")
	}
	return o, nil
}

func (c *purgeCommand) showPlan(p repo.PurgePlan) {
	const shown = 10
	out := c.out
	if p.Resumes {
		out.Printf("An earlier purge was cut short, and this one finishes it.\n")
	}
	out.Printf("The content is in %s in history, and %s in this machine's checkpoints.\n", words.Count(p.Versions, "version"), words.Count(p.PrivateVersions, "version"))
	for _, line := range []struct {
		title string
		names []string
	}{{"Files", p.Files}, {"Labels that move", p.Labels}, {"Tags that move", p.Tags}} {
		if len(line.names) > 0 {
			out.Printf("%s: %s\n", line.title, words.SomeQuoted(line.names))
		}
	}
	out.Printf("Commits that get new ids: %d\n", len(p.Commits))
	out.Printf("CA ids that stop working, with any pin of them: %d\n", len(p.Pins))
	for _, pin := range pinsOf(p)[:min(len(p.Pins), shown)] {
		out.Printf("  %s becomes %s\n", pin.Old.Short(), pin.New.Short())
	}
	if len(p.Pins) > shown {
		out.Printf("  and %d more, which --json lists\n", len(p.Pins)-shown)
	}
}

func (c *purgeCommand) showOutcome(s *repo.Store, done repo.Purged) {
	out := c.out
	out.Printf("Purged. A search of %s and the store's files found nothing.\n", words.Count(done.Searched, "object"))
	for _, path := range done.Kept {
		out.Printf("Still on disk, and now private: %s\n", term.QuotePath(path))
	}
	out.Printf("Out of reach: backups, bundles, archives, other machines' caches, clones that never pull,\nand git's own history, with the copies of .git in checkpoints.\n")
	others, _ := s.Remotes(c.ctx) // The purge is done, and this is only advice.
	for _, r := range others {
		out.Printf("The remote %s has its own copy: purge %s too.\n", r.Name, term.QuotePath(r.Location))
	}
	out.Printf("%s\n", out.Paint(term.Red, "Change the secret: whoever could read the store may have it."))
}

type replacedID struct {
	Old repo.ID `json:"old"`
	New repo.ID `json:"new"`
}

func pinsOf(p repo.PurgePlan) []replacedID {
	return wire.List(slices.SortedFunc(maps.Keys(p.Pins), repo.ID.Compare), func(old repo.ID) replacedID { return replacedID{Old: old, New: p.Pins[old]} })
}

func (c *purgeCommand) emit(done repo.Purged) error {
	if !c.ui.json {
		return nil
	}
	return c.ui.emit(struct {
		DryRun          bool         `json:"dry_run"`
		Files           []wire.Text  `json:"files"`
		Versions        int          `json:"version_count"`
		PrivateVersions int          `json:"private_version_count"`
		Commits         []replacedID `json:"commits"`
		Pins            []replacedID `json:"ca_ids"`
		Labels          []wire.Text  `json:"labels"`
		Tags            []wire.Text  `json:"tags"`
		Kept            []wire.Text  `json:"kept"`
		Searched        int          `json:"searched_count"`
	}{
		DryRun:          c.dryRun,
		Files:           wire.List(done.Files, wire.TextOf),
		Versions:        done.Versions,
		PrivateVersions: done.PrivateVersions,
		Commits:         wire.List(done.Commits, func(r repo.Replaced) replacedID { return replacedID{Old: r.Old.Commit, New: r.New.Commit} }),
		Pins:            pinsOf(done.PurgePlan),
		Labels:          wire.List(done.Labels, wire.TextOf),
		Tags:            wire.List(done.Tags, wire.TextOf),
		Kept:            wire.List(done.Kept, wire.TextOf),
		Searched:        done.Searched,
	})
}
