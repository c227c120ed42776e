package cli

import (
	"github.com/charmbracelet/lipgloss"
	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

func tagCommand(a *app) *cobra.Command {
	var o repo.TagOptions
	var remove, verbose bool
	cmd := &cobra.Command{
		Use:   "tag [NAME [REV]]",
		Short: "List, make or delete tags: names that never move",
		Example: `snap tag -v
snap tag before-upgrade
snap tag v1 main -m "First release"
snap tag -d before-upgrade`,
		ValidArgsFunction: a.completeRevisions(many),
	}
	cmd.Flags().BoolVarP(&remove, "delete", "d", false, "delete the tags named")
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "list each tag's commit too")
	cmd.Flags().StringVarP(&o.Message, "message", "m", "", "annotate the tag with `TEXT`")
	addRequestID(cmd, &o.RequestID)
	addGitFlag(cmd, "annotate", "a")
	list := addGitFlag(cmd, "list", "l")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkNameArgs(cmd, args, remove, *list); err != nil {
			return err
		}
		s, err := a.store()
		switch {
		case err != nil:
			return err
		case remove:
			return a.deleteTags(args, o.RequestID)
		case len(args) == 0:
			return a.listTags(verbose)
		}
		tag, err := s.CreateTag(a.ctx, args[0], arg(args, 1), o)
		if err != nil {
			return err
		}
		if a.json {
			return a.emit(tagOf(tag))
		}
		a.confirm("Created tag %s at %s", a.out.paint(magenta, tag.Name), a.titled(tag.Revision))
		return nil
	}
	return cmd
}

type tagJSON struct {
	namedJSON
	Message wire.Text `json:"message"`
}

func tagOf(t repo.Tag) tagJSON {
	return tagJSON{namedJSON{wire.Text(t.Name), idsOf(t.Revision)}, wire.Text(t.Message)}
}

func (a *app) deleteTags(names []string, requestID string) error {
	var deleted []namedJSON
	for _, name := range names {
		m, err := a.opened.DeleteTagOnce(a.ctx, name, requestID)
		if err != nil {
			return err
		}
		was := m.From
		deleted = append(deleted, namedJSON{wire.Text(name), idsOf(was)})
		a.confirm("Deleted tag %s", a.out.paint(magenta, name))
		a.hintRepeated(m)
		if !was.CA.IsZero() {
			a.hint("to bring it back: `snap tag %s %s`", name, was.Short())
		}
	}
	if !a.json {
		return nil
	}
	return a.emit(struct {
		Deleted []namedJSON `json:"deleted"`
	}{deleted})
}

func (a *app) listTags(verbose bool) error {
	tags, err := a.opened.Tags(a.ctx)
	if err != nil {
		return err
	}
	if a.json {
		return a.emit(struct {
			Tags []tagJSON `json:"tags"`
		}{wire.List(tags, tagOf)})
	}
	width := 0
	for _, t := range tags {
		width = max(width, lipgloss.Width(t.Name))
	}
	for _, t := range tags {
		if verbose && !t.IsZero() {
			a.out.printf("%s %s\n", pad(t.Name, width), a.titled(t.Revision))
		} else {
			a.out.printf("%s\n", t.Name)
		}
	}
	return nil
}
