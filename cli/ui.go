package cli

import (
	"cmp"
	"net"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/ui"
)

type uiCommand struct {
	*app
	port   uint16
	noOpen bool
}

func (c *uiCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Review and undo runs in the browser",
		Long: `It shows what each prompt and step changed, and can undo a hunk, a file, a step,
a prompt or a run. Only you can open it, on this machine, with the address that it
prints. It runs until you stop it, and looking records nothing.`,
		Example: `snap ui
snap ui --no-open --port 4000`,
		Args: takes(0, 0),
		RunE: c.run,
	}
	cmd.Flags().Uint16Var(&c.port, "port", 0, "listen on `PORT`, rather than on any that is free")
	cmd.Flags().BoolVar(&c.noOpen, "no-open", false, "only print the address")
	return cmd
}

func (c *uiCommand) run(*cobra.Command, []string) error {
	staysOpen.Store(true)
	var notes ui.Notes
	c.repo.hear = notes.Add
	d, err := c.repo.openDir()
	if err != nil {
		return err
	}
	l, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(c.port)})
	if err != nil {
		return fail("%v", err).Advise("--port chooses another port, and without it any free one is taken")
	}
	defer l.Close()
	pages := ui.New(d, &notes, l.Addr().(*net.TCPAddr))
	if c.ui.json {
		c.out.JSON(map[string]string{"url": pages.URL()})
	} else {
		c.out.Printf("%s\n", pages.URL())
	}
	if err := c.out.Flush(); err != nil {
		return err
	}
	c.ui.hint("that address opens the timeline of %s; Ctrl-C stops it", term.QuotePath(d.Root()))
	if !c.noOpen {
		c.openBrowser(pages.URL())
	}
	return pages.Serve(c.ctx, l)
}

// openBrowser does not wait, since some browsers return only when they are closed. Where there is none, the address has been printed.
func (c *uiCommand) openBrowser(url string) {
	program := "xdg-open"
	if runtime.GOOS == "darwin" {
		program = "open"
	}
	browser := exec.Command("/bin/sh", "-c", cmp.Or(c.env.getenv("BROWSER"), program)+` "$1"`, "sh", url)
	browser.Env = c.env.Environ
	browser.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C is not for it.
	if browser.Start() == nil {
		go browser.Wait() //nolint:errcheck // It only reaps the process.
	}
}
