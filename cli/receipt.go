package cli

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
)

type receiptCommand struct {
	*app
}

func (c *receiptCommand) build() *cobra.Command {
	return &cobra.Command{
		Use:   "receipt ID",
		Short: "Tell whether a request landed",
		Long: `After a crash or a lost reply, it shows the move that was made with a request id,
or exits 1 if there was none. Then the request is safe to repeat.`,
		Example: `snap commit --request-id build-812
snap receipt build-812`,
		Args: takes(1, 1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: c.run,
	}
}

func (c *receiptCommand) run(_ *cobra.Command, args []string) error {
	s, err := c.repo.openStore()
	if err != nil {
		return err
	}
	m, err := s.Receipt(c.ctx, args[0])
	if err != nil {
		return err
	}
	if c.ui.json {
		return c.ui.emit(moveOf(m))
	}
	when := m.At.In(c.env.Now().Location()).Format(time.DateTime)
	c.ui.confirm("It landed at %s: %s on %s, %s", when, string(m.Op), c.out.Paint(term.Green, cmp.Or(m.Label, "no label")), c.report.idAndSubject(cmp.Or(m.To, m.From)))
	return nil
}
