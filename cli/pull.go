package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

func pullCommand(a *app) *cobra.Command {
	var o repo.MergeOptions
	cmd := &cobra.Command{
		Use:   "pull [LABEL]",
		Short: "Catch up with the current label, or print another's head",
		Long: `When someone else has moved the current label, this brings the files up to its
head and merges the uncommitted changes here with what is new. Conflicts leave
markers and exit 4. For any other label it only prints the head.`,
		Example: `snap pull
snap pull main --json   # its ids, to give to push --expected`,
		Args: takes(0, 2), ValidArgsFunction: a.completeLabels(1),
		RunE: func(_ *cobra.Command, args []string) error {
			s, err := a.store()
			if err != nil {
				return err
			}
			if a.namesRemote(args) {
				return errNoRemote(args[0]).try("labels live in this store: `%s`", strings.TrimSpace("snap pull "+arg(args, 1)))
			}
			head, err := s.Label(a.ctx, arg(args, 0))
			if err != nil {
				return err
			}
			current, _, err := s.Head(a.ctx)
			switch {
			case err != nil:
				return err
			case a.workdir != nil && head.Name == current:
				m, err := a.workdir.Pull(a.ctx, o)
				return a.reportMerge(m, "", err)
			case a.json:
				return a.emit(wire.Head{Label: wire.Text(head.Name), Version: wire.VersionOf(head.Revision)})
			}
			a.out.printf("Label %s is at %s\nCA id: %s\n", a.out.paint(green, head.Name), a.titled(head.Revision), head.CA.String())
			if a.workdir != nil {
				a.hint("it is not the current label, so no file changed; `snap merge %s` brings it in", head.Name)
			}
			return nil
		},
	}
	addMergeRules(cmd, &o)
	return cmd
}

// namesRemote recognises git's "origin" and "REMOTE BRANCH".
func (a *app) namesRemote(args []string) bool {
	if arg(args, 0) != "origin" || len(args) > 1 {
		return len(args) > 1
	}
	_, err := a.opened.Resolve(a.ctx, args[0])
	return err != nil
}

func errNoRemote(name string) *failure {
	return fail("there is no remote %q: this store has no remotes", name)
}
