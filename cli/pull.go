package cli

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/repo"
)

func pullCommand(a *app) *cobra.Command {
	var o repo.MergeOptions
	var local bool
	cmd := &cobra.Command{
		Use:   "pull [REMOTE] [LABEL]",
		Short: "Catch up with the current label, or print another's head",
		Long: `When someone else has moved the current label, this brings the files up to its
head and merges the uncommitted changes here with what is new. If there is a
remote, it fetches first, and merges the remote's label too. Conflicts leave
markers and exit 4.

For any other label it only prints the head, unless the remote is named too.`,
		Example: `snap pull
snap pull origin idea   # merge origin/idea into the current label
snap pull main --json   # its ids, to give to push --expected`,
		Args: takes(0, 2), ValidArgsFunction: a.completeLabels(2),
		RunE: func(_ *cobra.Command, args []string) error {
			s, err := a.store()
			if err != nil {
				return err
			}
			remote, label, named, err := a.splitRemote(args, local)
			if err != nil {
				return err
			}
			if remote == "" && named {
				return errNoRemote(args[0]).try("`snap remote add %s LOCATION` adds it; for a label in this store: `%s`", args[0], strings.TrimSpace("snap pull "+label))
			}
			current, _, err := s.Head(a.ctx)
			if err != nil {
				return err
			}
			if label == "HEAD" {
				label = ""
			}
			merges := a.workdir != nil && (named || label == "" || label == current)
			var head repo.Label
			if remote != "" {
				if err := a.fetch(remote); err != nil {
					return err
				}
				switch head, err = s.TrackingLabel(a.ctx, remote, label); {
				case errors.Is(err, repo.ErrNotFound) && (!named || label == ""):
					a.hint("%s has no label %q, so only this store's counts", remote, cmp.Or(label, current))
				case err != nil:
					return err
				case merges:
					m, err := a.workdir.PullTracking(a.ctx, remote, label, o)
					return a.reportMerge(m, "", err)
				}
			}
			if head.IsZero() {
				if head, err = s.Label(a.ctx, label); err != nil {
					return err
				}
			}
			switch {
			case merges:
				m, err := a.workdir.Pull(a.ctx, o)
				return a.reportMerge(m, "", err)
			case a.json:
				return a.emit(headOf(head))
			}
			a.out.printf("Label %s is at %s\nCA id: %s\n", a.out.paint(green, head.Name), a.titled(head.Revision), head.CA.String())
			if a.workdir != nil {
				a.hint("it is not the current label, so no file changed; `snap merge %s` brings it in", head.Name)
			}
			return nil
		},
	}
	addMergeRules(cmd, &o)
	a.addForce(cmd)
	cmd.Flags().BoolVar(&local, "local", false, "look only at this store, even if there is a remote")
	return cmd
}
