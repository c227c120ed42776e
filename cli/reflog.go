package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/repo"
)

type reflogCommand struct {
	*app
	unlabelled bool
	limit      int
}

func (c *reflogCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reflog [LABEL]",
		Short: "List every move of a label, newest first",
		Long: "Whatever a label has pointed at can be had back with `snap reset`, even after it\n" +
			"was deleted. --unlabelled lists the commits that no label names: files saved\n" +
			"before they were overwritten, rejected commits and the results of merges.",
		Example: `snap reflog
snap reflog main -5
snap reflog --unlabelled`,
		Args: takes(0, 1), ValidArgsFunction: c.complete.labels(1),
		RunE: c.run,
	}
	cmd.Flags().BoolVar(&c.unlabelled, "unlabelled", false, "list the results that no label names")
	addCount(cmd, &c.limit, "moves")
	return cmd
}

func (c *reflogCommand) run(cmd *cobra.Command, args []string) error {
	if c.unlabelled && len(args) > 0 {
		return misuse(cmd, "--unlabelled takes no label")
	}
	moves, err := c.moves(arg(args, 0))
	if err != nil {
		return err
	}
	if c.ui.json {
		return c.ui.emit(struct {
			Moves []moveJSON `json:"moves"`
		}{wire.List(moves, moveOf)})
	}
	c.ui.page()
	for i, m := range moves {
		c.printMove(i, m)
	}
	return nil
}

func (c *reflogCommand) moves(label string) (moves []repo.Move, err error) {
	s, err := c.repo.openStore()
	if err != nil || c.limit == 0 {
		return nil, err
	}
	if c.unlabelled {
		return s.Results(c.ctx, c.limit)
	}
	moves, err = s.Reflog(c.ctx, label, c.limit)
	if err == nil && len(moves) == 0 && label != "" {
		_, err = s.Label(c.ctx, label) // A label with no log never existed, and this gives the error for that.
	}
	return moves, err
}

func (c *reflogCommand) printMove(back int, m repo.Move) {
	o := c.out
	id := c.ui.id(m.To)
	if m.To.IsZero() {
		id = term.Painted(strings.Repeat("-", len(m.From.Short())))
	}
	o.Printf("%s %s", id, o.Paint(term.Faint, m.At.In(c.env.Now().Location()).Format(time.DateTime)))
	if m.Label != "" {
		o.Printf(" %s %s", o.Paint(term.Green, fmt.Sprintf("%s@{%d}", m.Label, back)), string(m.Op))
	}
	if m.Actor != "" {
		o.Printf(" by %s", m.Actor)
	}
	if m.Message != "" && (m.Label != "" || m.Actor != "") {
		o.Printf(":")
	}
	if m.Message != "" {
		o.Printf(" %s", words.Subject(m.Message))
	}
	o.Printf("\n")
}
