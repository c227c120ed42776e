package cli

import (
	"cmp"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

func kvCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kv",
		Short: "Keep keys and values beside the files",
		Long: `Keys are part of the snapshot, so they fork, merge, diff and revert with the
files. Each change is a commit of its own, which leaves uncommitted files alone.`,
		Example: `snap kv set build/status green
snap kv get build/status`,
		Args: cobra.ArbitraryArgs, RunE: chooseCommand,
	}
	cmd.AddCommand(kvGetCommand(a), kvSetCommand(a), kvDelCommand(a), kvLsCommand(a))
	return cmd
}

func addFrom(a *app, cmd *cobra.Command) *string {
	rev := cmd.Flags().String("from", "", "read the keys of `REV`")
	completeFlag(cmd, "from", a.completeRevisions(many))
	return rev
}

// keysAt opens the snapshot whose keys rev means.
func (a *app) keysAt(rev string) (*repo.Snapshot, error) {
	s, err := a.store()
	switch {
	case err != nil:
		return nil, err
	case rev == "" && a.workdir != nil:
		return a.workdir.Tracked(a.ctx)
	}
	return s.Snapshot(a.ctx, rev)
}

func kvGetCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "get KEY", Short: "Print a key's value", Args: takes(1, 1),
		Long: "A pipe or a file gets the exact bytes. With --json the value is in base64.",
		Example: `snap kv get build/status
snap kv get model --from 'main@{1d}' > model.bin`,
	}
	from := addFrom(a, cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		snapshot, err := a.keysAt(*from)
		if err != nil {
			return err
		}
		value, err := snapshot.Value(args[0])
		if err != nil {
			return err
		}
		err = a.printContent(value, struct {
			*wire.Version
			Key  wire.Text `json:"key"`
			Size int64     `json:"size"`
		}{wire.VersionOf(snapshot.Revision()), wire.Text(args[0]), value.Size()})
		last := []byte{'\n'}
		_, _ = value.ReadAt(last, value.Size()-1)
		if a.out.terminal && !a.json && last[0] != '\n' {
			a.out.printf("\n")
		}
		return err
	}
	return cmd
}

func kvSetCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "set KEY [VALUE]", Short: "Commit a key's value, read from stdin if none is given", Args: takes(1, 2), Annotations: textArgs(),
		Example: `snap kv set build/status green
snap kv set model < model.bin`,
	}
	o := addPublishFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		var value io.Reader = strings.NewReader(arg(args, 1))
		if len(args) == 1 {
			value = a.env.Stdin
		}
		s, err := a.store()
		switch {
		case err != nil:
			return err
		case a.workdir != nil:
			return a.reportKey(a.workdir.SetKey(a.ctx, args[0], value, *o))
		}
		return a.reportKey(s.SetKey(a.ctx, "", args[0], value, *o))
	}
	return cmd
}

func kvDelCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "del KEY", Aliases: []string{"rm", "delete"}, Short: "Commit the removal of a key", Args: takes(1, 1),
		Example: "snap kv del build/status",
	}
	o := addPublishFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		s, err := a.store()
		switch {
		case err != nil:
			return err
		case a.workdir != nil:
			return a.reportKey(a.workdir.DeleteKey(a.ctx, args[0], *o))
		}
		return a.reportKey(s.DeleteKey(a.ctx, "", args[0], *o))
	}
	return cmd
}

func addPublishFlags(cmd *cobra.Command) *repo.PublishOptions {
	o := new(repo.PublishOptions)
	cmd.Flags().StringVarP(&o.Message, "message", "m", "", "use `TEXT` as the commit's message")
	cmd.Flags().StringVar(&o.Expected, "expected", "", "only if the label's head has this CA id or commit `ID`")
	addRequestID(cmd, &o.RequestID)
	return o
}

// reportKey shows the outcome of changing a key. Setting the value that it has is no failure.
func (a *app) reportKey(p repo.Published, err error) error {
	status := "committed"
	switch {
	case errors.Is(err, repo.ErrUnchanged):
		status = "unchanged"
		a.confirm("The key already has that value")
	case err != nil:
		return err
	case p.To.IsZero():
		status = "staged"
		a.confirm("The change is part of the merge in progress")
	default:
		a.confirm("[%s %s] %s", a.out.paint(green, cmp.Or(p.Label, "no label")), a.id(p.To), p.Message)
		a.hintRepeated(p.Move)
	}
	if !a.json {
		return nil
	}
	if !p.To.IsZero() {
		return a.emit(struct {
			Status string `json:"status"`
			moveJSON
		}{status, moveOf(p.Move)})
	}
	label, head, err := a.opened.Head(a.ctx)
	if err != nil {
		return err
	}
	return a.emit(struct {
		Status string     `json:"status"`
		Label  *wire.Text `json:"label"`
		idsJSON
	}{status, labelOf(label), idsOf(head)})
}

type keyJSON struct {
	Key  wire.Text  `json:"key"`
	Size int64      `json:"size"`
	ID   objects.ID `json:"id"`
}

func kvLsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "ls [PREFIX]", Aliases: []string{"list"}, Short: "List the keys", Args: takes(0, 1), Annotations: textArgs(),
		Example: `snap kv ls
snap kv ls build/ --from v1`,
	}
	from := addFrom(a, cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		snapshot, err := a.keysAt(*from)
		if err != nil {
			return err
		}
		keys, err := snapshot.Keys(arg(args, 0))
		if err != nil {
			return err
		}
		if a.json {
			return a.emit(struct {
				Keys []keyJSON `json:"keys"`
			}{wire.List(keys, func(k repo.Key) keyJSON { return keyJSON{wire.Text(k.Name), k.Value.Size, k.Value.ID} })})
		}
		for _, k := range keys {
			a.out.printf("%s\n", quotePath(k.Name))
		}
		return nil
	}
	return cmd
}
