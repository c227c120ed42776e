package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/repo"
)

func reflogCommand(a *app) *cobra.Command {
	var unlabelled bool
	var limit int
	cmd := &cobra.Command{
		Use:   "reflog [LABEL]",
		Short: "List every move of a label, newest first",
		Long: "Whatever a label has pointed at can be had back with `snap reset`, even after it\n" +
			"was deleted. --unlabelled lists the commits that no label names: files saved\n" +
			"before they were overwritten, rejected commits and the results of merges.",
		Example: `snap reflog
snap reflog main -5
snap reflog --unlabelled`,
		Args: takes(0, 1), ValidArgsFunction: a.completeLabels(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if unlabelled && len(args) > 0 {
				return misuse(cmd, "--unlabelled takes no label")
			}
			moves, err := a.moves(arg(args, 0), unlabelled, limit)
			if err != nil {
				return err
			}
			if a.json {
				return a.emit(struct {
					Moves []moveJSON `json:"moves"`
				}{wire.List(moves, moveOf)})
			}
			a.page()
			for i, m := range moves {
				a.printMove(i, m)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&unlabelled, "unlabelled", false, "list the results that no label names")
	addCount(cmd, &limit, "moves")
	return cmd
}

func (a *app) moves(label string, unlabelled bool, limit int) (moves []repo.Move, err error) {
	s, err := a.store()
	if err != nil || limit == 0 {
		return nil, err
	}
	if unlabelled {
		return s.Results(a.ctx, limit)
	}
	if moves, err = s.Reflog(a.ctx, label, limit); err == nil && len(moves) == 0 && label != "" {
		_, err = s.Label(a.ctx, label) // It has no log because it never existed.
	}
	return moves, err
}

func (a *app) printMove(back int, m repo.Move) {
	o, id := a.out, a.id(m.To)
	if m.To.IsZero() {
		id = painted(strings.Repeat("-", len(m.From.Short())))
	}
	o.printf("%s %s", id, o.paint(faint, m.At.In(a.env.Now().Location()).Format(time.DateTime)))
	if m.Label != "" {
		o.printf(" %s %s", o.paint(green, fmt.Sprintf("%s@{%d}", m.Label, back)), string(m.Op))
	}
	if m.Actor != "" {
		o.printf(" by %s", m.Actor)
	}
	if m.Message != "" && (m.Label != "" || m.Actor != "") {
		o.printf(":")
	}
	if m.Message != "" {
		o.printf(" %s", words.Subject(m.Message))
	}
	o.printf("\n")
}
