package cli

import (
	"github.com/charmbracelet/lipgloss"
	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

func labelCommand(a *app) *cobra.Command {
	var o repo.LabelOptions
	var remove bool
	var view labelView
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
	cmd.Flags().BoolVarP(&view.verbose, "verbose", "v", false, "list each label's commit too")
	cmd.Flags().BoolVar(&view.onlyCurrent, "show-current", false, "print only the current label")
	addReflogMessage(cmd, &o.Message)
	addRequestID(cmd, &o.RequestID)
	cmd.Flags().BoolVarP(&view.all, "all", "a", false, "list the tracking labels too")
	cmd.Flags().BoolVarP(&view.remotes, "remotes", "r", false, "list only the tracking labels")
	list, forceRemove, rename := addGitFlag(cmd, "list", "l"), addGitFlag(cmd, "force-delete", "D"), addGitFlag(cmd, "move", "M")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		remove = remove || *forceRemove
		if *rename || cmd.Flags().Changed("message") && (cmd.CalledAs() == "branch" || len(args) == 0) {
			return usage("a label is not renamed, since its reflog is its own").try("`snap switch -c NEW`, then `snap label -d OLD`")
		}
		if remove && view.remotes {
			return usage("a tracking label follows its remote").try("`snap push --delete LABEL` deletes the label there, and `snap fetch` drops those that have gone")
		}
		if err := checkNameArgs(cmd, args, remove, *list || view.onlyCurrent || view.remotes); err != nil {
			return err
		}
		s, err := a.store()
		switch {
		case err != nil:
			return err
		case remove:
			return a.deleteLabels(args, o)
		case len(args) == 0:
			return a.listLabels(view)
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
	case remove && len(args) > 1 && cmd.Flags().Changed("request-id"):
		return misuse(cmd, "a request id names one move, so delete one name at a time")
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

type labelView struct{ verbose, onlyCurrent, all, remotes bool }

func (v labelView) own() bool { return v.all || !v.remotes }

func (a *app) listLabels(view labelView) error {
	current, _, err := a.opened.Head(a.ctx)
	if err != nil {
		return err
	}
	var tracking []repo.Label
	if view.all || view.remotes {
		if tracking, err = a.opened.TrackingLabels(a.ctx); err != nil {
			return err
		}
	}
	if a.json {
		reply, err := wire.Ls.Call(a.ctx, &wire.Service{Store: a.opened}, struct{}{})
		if err != nil {
			return err
		}
		if !view.own() {
			reply.Labels = reply.Labels[:0]
		}
		return a.emit(struct {
			Current *wire.Text `json:"current"`
			wire.LsReply
			Tracking []namedJSON `json:"tracking"`
		}{labelOf(current), reply, wire.List(tracking, func(l repo.Label) namedJSON { return namedJSON{wire.Text(l.Name), idsOf(l.Revision)} })})
	}
	o := a.out
	if view.onlyCurrent {
		if current != "" {
			o.printf("%s\n", current)
		}
		return nil
	}
	labels, err := a.opened.Labels(a.ctx)
	if !view.own() {
		labels = nil
	}
	own, width := len(labels), 0
	labels = append(labels, tracking...)
	for _, l := range labels {
		width = max(width, lipgloss.Width(l.Name))
	}
	for i, l := range labels {
		mark, look := " ", plain
		if i >= own {
			look = red
		} else if l.Name == current {
			mark, look = "*", green
		}
		if view.verbose {
			o.printf("%s %s %s\n", mark, o.paint(look, pad(l.Name, width)), a.titled(l.Revision))
		} else {
			o.printf("%s %s\n", mark, o.paint(look, l.Name))
		}
	}
	return err
}
