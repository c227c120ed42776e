package cli

import (
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/address"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

func cloneCommand(a *app) *cobra.Command {
	var o repo.CloneOptions
	cmd := &cobra.Command{
		Use:   "clone SOURCE [DIR]",
		Short: "Copy another store's history, and check out its files",
		Long: `SOURCE is a store or a working directory, and becomes the remote "origin". If a
clone fails or is interrupted, the same command goes on from where it stopped.`,
		Example: `snap clone /srv/history site
snap clone ../site -b idea site-idea`,
		Args: takes(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			source, dir := a.remoteLocation(args[0]), arg(args, 1)
			if dir == "" {
				source, _, _ := strings.Cut(address.Public(source), "?")
				dir = path.Base(source)
				dir, _, _ = strings.Cut(dir[strings.LastIndex(dir, "@")+1:], ":")
			}
			if source == "" || dir == "" {
				return misuse(cmd, "an argument is missing")
			}
			o.Store = a.namedStore()
			d, f, err := repo.Clone(a.ctx, source, a.abs(dir), o, a.options())
			if err != nil {
				return err
			}
			a.opened = d.Store()
			label, head, err := a.opened.Head(a.ctx)
			if err != nil {
				return err
			}
			if a.json {
				return a.emit(struct {
					Root  wire.Text     `json:"root"`
					Store wire.Text     `json:"store"`
					Label *wire.Text    `json:"label"`
					Head  *wire.Version `json:"head"`
					fetchedJSON
				}{wire.Text(d.Root()), wire.Text(a.opened.Location()), labelOf(label), wire.VersionOf(head), fetchedOf(f)})
			}
			a.confirm("Cloned %s into %s", quotePath(f.Remote.Location), quotePath(d.Root()))
			switch {
			case head.IsZero():
				a.hint("it has no labels yet; `snap commit` and `snap push` make the first")
			case label == "":
				a.confirm("On no label, at %s", a.titled(head))
			default:
				a.confirm("On label %s, at %s", a.out.paint(green, label), a.titled(head))
			}
			return nil
		},
	}
	cmd.Flags().StringVarP(&o.Label, "branch", "b", "", "check out `LABEL`, or a tag, instead of main")
	return cmd
}
