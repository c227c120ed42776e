package cli

import (
	"cmp"
	"slices"

	"github.com/charmbracelet/lipgloss"
	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

type labelCommand struct {
	*app
	opts                repo.LabelOptions
	remove              bool
	view                labelView
	list                bool
	forceRemove         bool
	rename, forceRename bool
}

func (c *labelCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "label [NAME [REV]]",
		Aliases: []string{"branch"},
		Short:   "List, make or delete labels, which are snap's branches",
		Long:    "Making a label copies nothing. A deleted label keeps its reflog, and can be\nbrought back.",
		Example: `snap label -v
snap label idea              # at the current commit
snap label -f stable main~2  # move it there
snap branch -m idea feature  # rename it
snap label -d idea`,
		ValidArgsFunction: c.complete.revisions(many),
		RunE:              c.run,
	}
	cmd.Flags().BoolVarP(&c.remove, "delete", "d", false, "delete the labels named")
	cmd.Flags().BoolVarP(&c.opts.Force, "force", "f", false, "move the label if it exists")
	cmd.Flags().BoolVarP(&c.view.verbose, "verbose", "v", false, "list each label's commit too")
	cmd.Flags().BoolVar(&c.view.onlyCurrent, "show-current", false, "print only the current label")
	addReflogMessage(cmd, &c.opts.Message)
	addRequestID(cmd, &c.opts.RequestID)
	cmd.Flags().BoolVarP(&c.view.all, "all", "a", false, "list the tracking labels too")
	cmd.Flags().BoolVarP(&c.view.remotes, "remotes", "r", false, "list only the tracking labels")
	addGitFlagVar(cmd, &c.list, "list", "l")
	addGitFlagVar(cmd, &c.forceRemove, "force-delete", "D")
	cmd.Flags().BoolVar(&c.rename, "move", false, "rename a label, or else the current one, as branch -m does")
	addGitFlagVar(cmd, &c.forceRename, "force-move", "M")
	return cmd
}

func (c *labelCommand) run(cmd *cobra.Command, args []string) error {
	c.remove = c.remove || c.forceRemove
	if cmd.Flags().Changed("message") && (cmd.CalledAs() == "branch" || len(args) == 0) { // This is git's -m, which took the first name.
		return c.renameLabel(cmd, append([]string{c.opts.Message}, args...))
	}
	if c.rename || c.forceRename {
		return c.renameLabel(cmd, args)
	}
	if c.remove && c.view.remotes {
		return usage("a tracking label follows its remote").Advise("`snap push --delete LABEL` deletes the label there, and `snap fetch` drops those that have gone")
	}
	if err := checkNameArgs(cmd, args, c.remove, c.list || c.view.onlyCurrent || c.view.remotes); err != nil {
		return err
	}
	s, err := c.repo.openStore()
	switch {
	case err != nil:
		return err
	case c.remove:
		return c.deleteLabels(args)
	case len(args) == 0:
		return c.listLabels()
	}
	m, err := s.SetLabel(c.ctx, args[0], arg(args, 1), c.opts)
	if err != nil {
		return err
	}
	if c.ui.json {
		return c.ui.emit(moveOf(m))
	}
	c.report.move(m)
	c.report.hintBehind(m)
	return nil
}

func (c *labelCommand) renameLabel(cmd *cobra.Command, names []string) error {
	if len(names) == 0 || len(names) > 2 || slices.Contains(names, "") || c.remove {
		return misuse(cmd, "a rename takes the new name, or the old and the new")
	}
	s, err := c.repo.openStore()
	if err != nil {
		return err
	}
	from, to := arg(names[:len(names)-1], 0), names[len(names)-1]
	m, err := s.RenameLabel(c.ctx, from, to, repo.LabelOptions{Force: c.opts.Force || c.forceRename})
	if err != nil {
		return err
	}
	if c.ui.json {
		return c.ui.emit(moveOf(m))
	}
	c.ui.confirm("Renamed %s to %s", cmp.Or(from, "the current label"), c.out.Paint(term.Green, to))
	return nil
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

func (c *labelCommand) deleteLabels(names []string) error {
	list := term.NewJSONList(c.out, "moves")
	defer func() {
		if list.Started {
			list.End()
		}
	}()
	for _, name := range names {
		m, err := c.repo.store.DeleteLabel(c.ctx, name, c.opts)
		if err != nil {
			return err
		}
		if c.ui.json {
			list.Add(moveOf(m))
		}
		c.report.move(m)
		c.ui.hint("to bring it back: `snap label %s %s`", name, m.From.Short())
	}
	return nil
}

type labelView struct{ verbose, onlyCurrent, all, remotes bool }

func (v labelView) own() bool { return v.all || !v.remotes }

func (c *labelCommand) listLabels() error {
	current, _, err := c.repo.store.Head(c.ctx)
	if err != nil {
		return err
	}
	var tracking []repo.Label
	if c.view.all || c.view.remotes {
		if tracking, err = c.repo.store.TrackingLabels(c.ctx); err != nil {
			return err
		}
	}
	if c.ui.json {
		reply, err := wire.Ls.Call(c.ctx, &wire.Service{Store: c.repo.store}, struct{}{})
		if err != nil {
			return err
		}
		if !c.view.own() {
			reply.Labels = reply.Labels[:0]
		}
		return c.ui.emit(struct {
			Current *wire.Text `json:"current"`
			wire.LsReply
			Tracking []namedJSON `json:"tracking"`
		}{
			Current:  labelOf(current),
			LsReply:  reply,
			Tracking: wire.List(tracking, func(l repo.Label) namedJSON { return namedJSON{wire.Text(l.Name), idsOf(l.Revision)} }),
		})
	}
	o := c.out
	if c.view.onlyCurrent {
		if current != "" {
			o.Printf("%s\n", current)
		}
		return nil
	}
	labels, err := c.repo.store.Labels(c.ctx)
	if !c.view.own() {
		labels = nil
	}
	own := len(labels)
	width := 0
	labels = append(labels, tracking...)
	for _, l := range labels {
		width = max(width, lipgloss.Width(l.Name))
	}
	for i, l := range labels {
		mark, style := " ", term.Plain
		if i >= own {
			style = term.Red
		} else if l.Name == current {
			mark, style = "*", term.Green
		}
		if c.view.verbose {
			o.Printf("%s %s %s\n", mark, o.Paint(style, term.Pad(l.Name, width)), c.report.idAndSubject(l.Revision))
		} else {
			o.Printf("%s %s\n", mark, o.Paint(style, l.Name))
		}
	}
	return err
}
