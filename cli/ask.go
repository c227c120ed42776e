package cli

import (
	"bufio"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
)

func (ui *console) addYes(cmd *cobra.Command, usage string) {
	cmd.Flags().BoolVarP(&ui.yes, "yes", "y", false, usage)
}

// ask puts a question, whose answer is no unless someone at a terminal, or --yes, says otherwise.
func (ui *console) ask(format string, args ...any) bool {
	if ui.yes || !term.IsTerminal(ui.env.Stdin) || !ui.err.Terminal || ui.json {
		return ui.yes
	}
	_ = ui.out.Flush() // Only to keep the order.
	ui.stderr(func(o *term.Output) { o.Printf(format+" [y/N] ", args...) })
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(ui.env.Stdin).ReadString('\n') // The end of input is a no.
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case word := <-answer:
		return word == "y" || word == "yes"
	case <-ui.ctx.Done():
		return false
	}
}
