package cli

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"
)

func receiptCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "receipt ID",
		Short: "Tell whether a request landed",
		Long: `After a crash or a lost reply, it shows the move that was made with a request id,
or exits 1 if there was none. Then the request is safe to repeat.`,
		Example: `snap commit --request-id build-812
snap receipt build-812`,
		Args: takes(1, 1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(_ *cobra.Command, args []string) error {
			s, err := a.store()
			if err != nil {
				return err
			}
			m, err := s.Receipt(a.ctx, args[0])
			if err != nil {
				return err
			}
			if a.json {
				return a.emit(moveOf(m))
			}
			when := m.At.In(a.env.Now().Location()).Format(time.DateTime)
			a.confirm("It landed at %s: %s on %s, %s", when, string(m.Op), a.out.paint(green, cmp.Or(m.Label, "no label")), a.titled(cmp.Or(m.To, m.From)))
			return nil
		},
	}
}
