package cli

import (
	"bufio"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

func (a *app) addYes(cmd *cobra.Command, usage string) {
	cmd.Flags().BoolVarP(&a.yes, "yes", "y", false, usage)
}

// agrees asks a question whose answer is no unless someone at a terminal, or --yes, says otherwise.
func (a *app) agrees(format string, args ...any) bool {
	in, ok := a.env.Stdin.(*os.File)
	if a.yes || !ok || !term.IsTerminal(int(in.Fd())) || !a.err.terminal || a.json {
		return a.yes
	}
	_ = a.out.flush() // Only to keep the order.
	a.stderr(func(o *output) { o.printf(format+" [y/N] ", args...) })
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(in).ReadString('\n') // The end of input is a no.
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case word := <-answer:
		return word == "y" || word == "yes"
	case <-a.ctx.Done():
		return false
	}
}
