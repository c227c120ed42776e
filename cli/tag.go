package cli

import (
	"github.com/charmbracelet/lipgloss"
	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

type tagCommand struct {
	*app
	opts            repo.TagOptions
	remove, verbose bool
	list            bool
}

func (c *tagCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tag [NAME [REV]]",
		Short: "List, make or delete tags: names that never move",
		Example: `snap tag -v
snap tag before-upgrade
snap tag v1 main -m "First release"
snap tag -d before-upgrade`,
		ValidArgsFunction: c.complete.revisions(many),
		RunE:              c.run,
	}
	cmd.Flags().BoolVarP(&c.remove, "delete", "d", false, "delete the tags named")
	cmd.Flags().BoolVarP(&c.verbose, "verbose", "v", false, "list each tag's commit too")
	cmd.Flags().StringVarP(&c.opts.Message, "message", "m", "", "annotate the tag with `TEXT`")
	addRequestID(cmd, &c.opts.RequestID)
	addGitFlag(cmd, "annotate", "a")
	addGitFlagVar(cmd, &c.list, "list", "l")
	return cmd
}

func (c *tagCommand) run(cmd *cobra.Command, args []string) error {
	if err := checkNameArgs(cmd, args, c.remove, c.list); err != nil {
		return err
	}
	s, err := c.repo.openStore()
	switch {
	case err != nil:
		return err
	case c.remove:
		return c.deleteTags(args, c.opts.RequestID)
	case len(args) == 0:
		return c.listTags()
	}
	tag, err := s.CreateTag(c.ctx, args[0], arg(args, 1), c.opts)
	if err != nil {
		return err
	}
	if c.ui.json {
		return c.ui.emit(tagOf(tag))
	}
	c.ui.confirm("Created tag %s at %s", c.out.Paint(term.Magenta, tag.Name), c.report.idAndSubject(tag.Revision))
	return nil
}

type tagJSON struct {
	namedJSON
	Message wire.Text `json:"message"`
}

func tagOf(t repo.Tag) tagJSON {
	return tagJSON{namedJSON{wire.Text(t.Name), idsOf(t.Revision)}, wire.Text(t.Message)}
}

func (c *tagCommand) deleteTags(names []string, requestID string) error {
	var deleted []namedJSON
	for _, name := range names {
		m, err := c.repo.store.DeleteTagOnce(c.ctx, name, requestID)
		if err != nil {
			return err
		}
		was := m.From
		deleted = append(deleted, namedJSON{wire.Text(name), idsOf(was)})
		c.ui.confirm("Deleted tag %s", c.out.Paint(term.Magenta, name))
		c.report.hintRepeated(m)
		if !was.CA.IsZero() {
			c.ui.hint("to bring it back: `snap tag %s %s`", name, was.Short())
		}
	}
	if !c.ui.json {
		return nil
	}
	return c.ui.emit(struct {
		Deleted []namedJSON `json:"deleted"`
	}{deleted})
}

func (c *tagCommand) listTags() error {
	tags, err := c.repo.store.Tags(c.ctx)
	if err != nil {
		return err
	}
	if c.ui.json {
		return c.ui.emit(struct {
			Tags []tagJSON `json:"tags"`
		}{wire.List(tags, tagOf)})
	}
	width := 0
	for _, t := range tags {
		width = max(width, lipgloss.Width(t.Name))
	}
	for _, t := range tags {
		if c.verbose && !t.IsZero() {
			c.out.Printf("%s %s\n", term.Pad(t.Name, width), c.report.idAndSubject(t.Revision))
		} else {
			c.out.Printf("%s\n", t.Name)
		}
	}
	return nil
}
