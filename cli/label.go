package cli

import (
	"github.com/charmbracelet/lipgloss"
	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

func labelCommand(a *app) *cobra.Command {
	var o repo.LabelOptions
	var remove, verbose, showCurrent bool
	cmd := &cobra.Command{
		Use:     "label [NAME [REV]]",
		Aliases: []string{"branch"},
		Short:   "List, make or delete labels, which are snap's branches",
		Long:    "Making a label copies nothing. A deleted label keeps its reflog, and can be\nbrought back.",
		Example: `snap label -v
snap label idea              # at the current commit
snap label -f stable main~2  # move it there
snap label -d idea`,
		ValidArgsFunction: a.completeRevisions(many),
	}
	cmd.Flags().BoolVarP(&remove, "delete", "d", false, "delete the labels named")
	cmd.Flags().BoolVarP(&o.Force, "force", "f", false, "move the label if it exists")
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "list each label's commit too")
	cmd.Flags().BoolVar(&showCurrent, "show-current", false, "print only the current label")
	addReflogMessage(cmd, &o.Message)
	addRequestID(cmd, &o.RequestID)
	addGitFlag(cmd, "all", "a")
	list, forceRemove, rename := addGitFlag(cmd, "list", "l"), addGitFlag(cmd, "force-delete", "D"), addGitFlag(cmd, "move", "M")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		remove = remove || *forceRemove
		if *rename || cmd.Flags().Changed("message") && (cmd.CalledAs() == "branch" || len(args) == 0) {
			return usage("a label is not renamed, since its reflog is its own").try("`snap switch -c NEW`, then `snap label -d OLD`")
		}
		if err := checkNameArgs(cmd, args, remove, *list || showCurrent); err != nil {
			return err
		}
		s, err := a.store()
		switch {
		case err != nil:
			return err
		case remove:
			return a.deleteLabels(args, o)
		case len(args) == 0:
			return a.listLabels(verbose, showCurrent)
		}
		m, err := s.SetLabel(a.ctx, args[0], arg(args, 1), o)
		if err != nil {
			return err
		}
		if a.json {
			return a.emit(moveOf(m))
		}
		a.confirmMove(m)
		a.hintBehind(m)
		return nil
	}
	return cmd
}

// checkNameArgs counts the arguments of label and tag.
func checkNameArgs(cmd *cobra.Command, args []string, remove, list bool) error {
	switch {
	case remove:
		return takes(1, many)(cmd, args)
	case list:
		return takes(0, 0)(cmd, args)
	}
	return takes(0, 2)(cmd, args)
}

func (a *app) deleteLabels(names []string, o repo.LabelOptions) error {
	list := jsonList{out: a.out, key: "moves"}
	defer func() {
		if list.started {
			list.end()
		}
	}()
	for _, name := range names {
		m, err := a.opened.DeleteLabel(a.ctx, name, o)
		if err != nil {
			return err
		}
		if a.json {
			list.add(moveOf(m))
		}
		a.confirmMove(m)
		a.hint("to bring it back: `snap label %s %s`", name, m.From.Short())
	}
	return nil
}

func (a *app) listLabels(verbose, onlyCurrent bool) error {
	current, _, err := a.opened.Head(a.ctx)
	if err != nil {
		return err
	}
	if a.json {
		reply, err := wire.Ls.Call(a.ctx, &wire.Service{Store: a.opened}, struct{}{})
		if err != nil {
			return err
		}
		return a.emit(struct {
			Current *wire.Text `json:"current"`
			wire.LsReply
		}{labelOf(current), reply})
	}
	o := a.out
	if onlyCurrent {
		if current != "" {
			o.printf("%s\n", current)
		}
		return nil
	}
	labels, err := a.opened.Labels(a.ctx)
	width := 0
	for _, l := range labels {
		width = max(width, lipgloss.Width(l.Name))
	}
	for _, l := range labels {
		mark, look := " ", plain
		if l.Name == current {
			mark, look = "*", green
		}
		if verbose {
			o.printf("%s %s %s\n", mark, o.paint(look, pad(l.Name, width)), a.titled(l.Revision))
		} else {
			o.printf("%s %s\n", mark, o.paint(look, l.Name))
		}
	}
	return err
}
