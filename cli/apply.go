package cli

import (
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/repo"
)

type applyCommand struct {
	*app
	opts repo.ApplyOptions
}

func (c *applyCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply [PATCH...]",
		Short: "Change the files as a patch says",
		Long: `It reads standard input if no file is named. If any part does not apply, nothing
changes. A patch cannot reach outside the directory, or into .git.`,
		Example: `snap apply fix.patch
snap diff idea~1 idea | snap apply --check
snap apply -R fix.patch   # take it out again`,
		RunE: c.run,
	}
	cmd.Flags().BoolVarP(&c.opts.Reverse, "reverse", "R", false, "apply it backwards")
	cmd.Flags().BoolVar(&c.opts.Check, "check", false, "only see whether it applies")
	cmd.Flags().IntVarP(&c.opts.Strip, "strip", "p", 1, "take `N` folders off the start of each name")
	c.repo.addForce(cmd)
	addGitFlag(cmd, "index", "")
	return cmd
}

func (c *applyCommand) run(_ *cobra.Command, args []string) error {
	d, err := c.repo.openDir()
	if err != nil {
		return err
	}
	if len(args) == 0 {
		args = []string{"-"}
	}
	var patches []io.Reader
	for _, name := range args {
		if name == "-" {
			patches = append(patches, c.env.Stdin)
			continue
		}
		f, err := os.Open(c.env.abs(name))
		if err != nil {
			return fail("cannot read %s: %v", term.QuotePath(name), errors.Unwrap(err)).Advise("name a patch, or - for standard input")
		}
		defer f.Close()
		patches = append(patches, f)
	}

	c.opts.Folder = c.paths.here()
	u, err := d.Apply(c.ctx, io.MultiReader(patches...), c.opts)
	if hasNoOutcome(err) {
		return err
	}
	if c.opts.Check && !c.ui.json {
		c.ui.confirm("The patch applies, to %s", words.Count(u.Tally.Total(), "file"))
		return nil
	}
	c.ui.confirm("Applied the patch")
	return c.report.update(u, "", err)
}
