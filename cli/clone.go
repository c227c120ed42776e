package cli

import (
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/address"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

type cloneCommand struct {
	*app
	opts repo.CloneOptions
}

func (c *cloneCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "clone SOURCE [DIR]",
		Short: "Copy another store's history, and check out its files",
		Long: `SOURCE is a store or a working directory, and becomes the remote "origin". If a
clone fails or is interrupted, the same command goes on from where it stopped.`,
		Example: `snap clone /srv/history site
snap clone ../site -b idea site-idea
snap clone --lazy me@host:/srv/history site
snap clone --only docs --only src/api s3://team-snap/site`,
		Args: takes(1, 2),
		RunE: c.run,
	}
	cmd.Flags().StringVarP(&c.opts.Label, "branch", "b", "", "check out `LABEL`, or a tag, instead of main")
	cmd.Flags().BoolVar(&c.opts.Lazy, "lazy", false, "take the commits and the head's files, and fetch other content when it is read")
	cmd.Flags().StringArrayVar(&c.opts.Only, "only", nil, "be lazy, and write out only `FOLDER`; it can be repeated")
	return cmd
}

func (c *cloneCommand) run(cmd *cobra.Command, args []string) error {
	source := c.env.remoteLocation(args[0])
	dir := arg(args, 1)
	if dir == "" {
		source, _, _ := strings.Cut(address.Public(source), "?")
		if far, err := address.ParseSSH(source); err == nil && address.IsSSH(source) {
			source = far.Path
		}
		dir = path.Base(source)
		dir, _, _ = strings.Cut(dir[strings.LastIndex(dir, "@")+1:], ":")
	}
	if source == "" || dir == "" {
		return misuse(cmd, "an argument is missing")
	}
	for i, folder := range c.opts.Only {
		c.opts.Only[i] = path.Clean(folder)
	}
	c.opts.Store = c.repo.namedStore()
	d, f, err := repo.Clone(c.ctx, source, c.env.abs(dir), c.opts, c.repo.options())
	if err != nil {
		return err
	}
	c.repo.store = d.Store()
	label, head, err := c.repo.store.Head(c.ctx)
	if err != nil {
		return err
	}
	if c.ui.json {
		return c.ui.emit(struct {
			Root  wire.Text     `json:"root"`
			Store wire.Text     `json:"store"`
			Label *wire.Text    `json:"label"`
			Head  *wire.Version `json:"head"`
			fetchedJSON
		}{
			Root:        wire.Text(d.Root()),
			Store:       wire.Text(c.repo.store.Location()),
			Label:       labelOf(label),
			Head:        wire.VersionOf(head),
			fetchedJSON: fetchedOf(f),
		})
	}
	c.ui.confirm("Cloned %s into %s", term.QuotePath(f.Remote.Location), term.QuotePath(d.Root()))
	switch {
	case head.IsZero():
		c.ui.hint("it has no labels yet; `snap commit` and `snap push` make the first")
	case label == "":
		c.ui.confirm("On no label, at %s", c.report.idAndSubject(head))
	default:
		c.ui.confirm("On label %s, at %s", c.out.Paint(term.Green, label), c.report.idAndSubject(head))
	}
	return nil
}
