package cli

import (
	"cmp"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

type kvCommand struct {
	*app
}

func (c *kvCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kv",
		Short: "Keep keys and values beside the files",
		Long: `Keys are part of the snapshot, so they fork, merge, diff and revert with the
files. Each change is a commit of its own, which leaves uncommitted files alone.`,
		Example: `snap kv set build/status green
snap kv get build/status`,
		Args: cobra.ArbitraryArgs, RunE: chooseCommand,
	}
	addCommands(cmd, &kvGetCommand{app: c.app}, &kvSetCommand{app: c.app}, &kvDelCommand{app: c.app}, &kvLsCommand{app: c.app})
	return cmd
}

func addFrom(a *app, cmd *cobra.Command, rev *string) {
	cmd.Flags().StringVar(rev, "from", "", "read the keys of `REV`")
	completeFlag(cmd, "from", a.complete.revisions(many))
}

type kvGetCommand struct {
	*app
	from string
}

func (c *kvGetCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use: "get KEY", Short: "Print a key's value", Args: takes(1, 1),
		Long: "A pipe or a file gets the exact bytes. With --json the value is in base64.",
		Example: `snap kv get build/status
snap kv get model --from 'main@{1d}' > model.bin`,
		RunE: c.run,
	}
	addFrom(c.app, cmd, &c.from)
	return cmd
}

func (c *kvGetCommand) run(_ *cobra.Command, args []string) error {
	snapshot, err := c.repo.keysAt(c.from)
	if err != nil {
		return err
	}
	value, err := snapshot.Value(args[0])
	if err != nil {
		return err
	}
	err = c.ui.printContent(value, struct {
		*wire.Version
		Key  wire.Text `json:"key"`
		Size int64     `json:"size"`
	}{
		Version: wire.VersionOf(snapshot.Revision()),
		Key:     wire.Text(args[0]),
		Size:    value.Size(),
	})
	last := []byte{'\n'}
	_, _ = value.ReadAt(last, value.Size()-1)
	if c.out.Terminal && !c.ui.json && last[0] != '\n' {
		c.out.Printf("\n")
	}
	return err
}

type kvSetCommand struct {
	*app
	opts repo.PublishOptions
}

func (c *kvSetCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use: "set KEY [VALUE]", Short: "Commit a key's value, read from stdin if none is given", Args: takes(1, 2), Annotations: textArgs(),
		Example: `snap kv set build/status green
snap kv set model < model.bin`,
		RunE: c.run,
	}
	addPublishFlags(cmd, &c.opts)
	return cmd
}

func (c *kvSetCommand) run(_ *cobra.Command, args []string) error {
	var value io.Reader = strings.NewReader(arg(args, 1))
	if len(args) == 1 {
		value = c.env.Stdin
	}
	s, err := c.repo.openStore()
	switch {
	case err != nil:
		return err
	case c.repo.dir != nil:
		return c.report.keyChange(c.repo.dir.SetKey(c.ctx, args[0], value, c.opts))
	}
	return c.report.keyChange(s.SetKey(c.ctx, "", args[0], value, c.opts))
}

type kvDelCommand struct {
	*app
	opts repo.PublishOptions
}

func (c *kvDelCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use: "del KEY", Aliases: []string{"rm", "delete"}, Short: "Commit the removal of a key", Args: takes(1, 1),
		Example: "snap kv del build/status",
		RunE:    c.run,
	}
	addPublishFlags(cmd, &c.opts)
	return cmd
}

func (c *kvDelCommand) run(_ *cobra.Command, args []string) error {
	s, err := c.repo.openStore()
	switch {
	case err != nil:
		return err
	case c.repo.dir != nil:
		return c.report.keyChange(c.repo.dir.DeleteKey(c.ctx, args[0], c.opts))
	}
	return c.report.keyChange(s.DeleteKey(c.ctx, "", args[0], c.opts))
}

func addPublishFlags(cmd *cobra.Command, o *repo.PublishOptions) {
	cmd.Flags().StringVarP(&o.Message, "message", "m", "", "use `TEXT` as the commit's message")
	cmd.Flags().StringVar(&o.Expected, "expected", "", "only if the label's head has this CA id or commit `ID`")
	addRequestID(cmd, &o.RequestID)
}

// keyChange shows the outcome of changing a key. Setting the value that it has is no failure.
func (r *reporter) keyChange(p repo.Published, err error) error {
	status := "committed"
	switch {
	case errors.Is(err, repo.ErrUnchanged):
		status = "unchanged"
		r.ui.confirm("The key already has that value")
	case err != nil:
		return err
	case p.To.IsZero():
		status = "staged"
		r.ui.confirm("The change is part of the merge in progress")
	default:
		r.ui.confirm("[%s %s] %s", r.out.Paint(term.Green, cmp.Or(p.Label, "no label")), r.ui.id(p.To), p.Message)
		r.hintRepeated(p.Move)
	}
	if !r.ui.json {
		return nil
	}
	if !p.To.IsZero() {
		return r.ui.emit(struct {
			Status string `json:"status"`
			moveJSON
		}{status, moveOf(p.Move)})
	}
	label, head, err := r.repo.store.Head(r.ctx)
	if err != nil {
		return err
	}
	return r.ui.emit(struct {
		Status string     `json:"status"`
		Label  *wire.Text `json:"label"`
		idsJSON
	}{
		Status:  status,
		Label:   labelOf(label),
		idsJSON: idsOf(head),
	})
}

type keyJSON struct {
	Key  wire.Text  `json:"key"`
	Size int64      `json:"size"`
	ID   objects.ID `json:"id"`
}

type kvLsCommand struct {
	*app
	from string
}

func (c *kvLsCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use: "ls [PREFIX]", Aliases: []string{"list"}, Short: "List the keys", Args: takes(0, 1), Annotations: textArgs(),
		Example: `snap kv ls
snap kv ls build/ --from v1`,
		RunE: c.run,
	}
	addFrom(c.app, cmd, &c.from)
	return cmd
}

func (c *kvLsCommand) run(_ *cobra.Command, args []string) error {
	snapshot, err := c.repo.keysAt(c.from)
	if err != nil {
		return err
	}
	keys, err := snapshot.Keys(arg(args, 0))
	if err != nil {
		return err
	}
	if c.ui.json {
		return c.ui.emit(struct {
			Keys []keyJSON `json:"keys"`
		}{wire.List(keys, func(k repo.Key) keyJSON { return keyJSON{Key: wire.Text(k.Name), Size: k.Value.Size, ID: k.Value.ID} })})
	}
	for _, k := range keys {
		c.out.Printf("%s\n", term.QuotePath(k.Name))
	}
	return nil
}
