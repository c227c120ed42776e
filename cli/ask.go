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
	word, _ := ui.readAnswer(bufio.NewReader(ui.env.Stdin)) // The end of input is a no.
	return word == "y" || word == "yes"
}

// readAnswer reads a line in lower case, unless the command is interrupted first.
func (ui *console) readAnswer(from *bufio.Reader) (string, error) {
	var line string
	done := make(chan error, 1)
	go func() {
		var err error
		line, err = from.ReadString('\n')
		done <- err
	}()
	select {
	case err := <-done:
		if line != "" {
			err = nil
		}
		return strings.ToLower(strings.TrimSpace(line)), err
	case <-ui.ctx.Done():
		return "", ui.ctx.Err()
	}
}
