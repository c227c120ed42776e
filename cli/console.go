package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

// console talks to the user. Results go to stdout; hints, warnings, errors and progress go to stderr.
type console struct {
	ctx context.Context
	env *environment

	// The flags that say how to talk.
	json, quiet, noPager bool
	color                colorMode
	yes                  bool // the answer to any question, for the commands that have --yes

	out, err *term.Output
	errMutex sync.Mutex // guards err
	progress *term.Progress

	pager        *term.Pager   // nil until a command pages
	pagerSetting func() string // reads core.pager
}

func newConsole(env *environment) *console {
	ui := &console{env: env, progress: &term.Progress{Terminal: env.Stderr}}
	ui.err = term.NewOutput(env.Stderr, env.Stderr)
	ui.out = term.NewOutput(env.Stdout, term.WriterFunc(func(p []byte) (int, error) {
		ui.progress.Clear()
		if ui.pager != nil {
			return ui.pager.Write(p)
		}
		return env.Stdout.Write(p)
	}))
	return ui
}

func (ui *console) closeStreams() error {
	ui.progress.Clear()
	err := ui.out.Flush()
	if ui.pager != nil {
		if err := ui.pager.Wait(); err != nil {
			return err
		}
	}
	return err
}

// emit prints the result of a command run with --json.
func (ui *console) emit(result any) error {
	ui.out.JSON(result)
	return ui.out.Err()
}

// confirm prints what a command did, unless it is to be quiet.
func (ui *console) confirm(format string, args ...any) {
	if !ui.quiet && !ui.json {
		ui.out.Printf(format+"\n", args...)
	}
}

// hint suggests a next step, with commands in backticks that start with "snap".
func (ui *console) hint(format string, args ...any) {
	if !ui.quiet {
		ui.hintAlways(format, args...)
	}
}

// hintAlways is a hint that -q does not silence.
func (ui *console) hintAlways(format string, args ...any) {
	if !ui.json {
		_ = ui.out.Flush() // Only to keep the order: closeStreams reports a failure.
		ui.note(term.Cyan, "hint", ui.env.forDisplay(fmt.Sprintf(format, args...)))
	}
}

// notify tells of what went as it should, and may not be expected. It may be called from any goroutine.
func (ui *console) notify(message string) {
	if !ui.quiet && !ui.json {
		ui.note(term.Cyan, "note", ui.env.forDisplay(message))
	}
}

// warn is never silenced, and may be called from any goroutine.
func (ui *console) warn(message string) {
	message = ui.env.forDisplay(message)
	if !ui.json {
		ui.note(term.Yellow, "warning", message)
		return
	}
	ui.stderr(func(o *term.Output) {
		o.JSON(struct {
			Warning wire.Text `json:"warning"`
		}{wire.Text(message)})
	})
}

// warnSkippedIn is warnSkipped for a folder other than the working directory.
func (ui *console) warnSkippedIn(dir string, skipped []repo.Skipped) {
	for _, s := range skipped {
		ui.warn(fmt.Sprintf("skipped %s: %s", term.QuotePath(filepath.Join(dir, s.Path)), s.Reason))
	}
}

func (ui *console) note(s term.Style, kind, text string) {
	ui.stderr(func(o *term.Output) { o.Printf("%s %s\n", o.Paint(s, kind+":"), text) })
}

func (ui *console) stderr(write func(*term.Output)) {
	ui.errMutex.Lock()
	defer ui.errMutex.Unlock()
	ui.progress.Clear()
	write(ui.err)
	_ = ui.err.Flush() // There is nowhere left to report it.
}

func (ui *console) applyColor() {
	welcome := ui.color != "never" && ui.env.getenv("NO_COLOR") == "" && ui.env.getenv("TERM") != "dumb"
	for _, o := range [...]*term.Output{ui.out, ui.err} {
		o.SetColor(ui.color == "always" || welcome && o.Terminal)
	}
}

// page sends the rest of stdout through the user's pager, if it leads to a terminal.
func (ui *console) page() {
	if !ui.out.Terminal || ui.noPager || ui.json || ui.pager != nil {
		return
	}
	command := cmp.Or(ui.env.getenv("SNAP_PAGER"), ui.pagerSetting(), ui.env.getenv("PAGER"))
	if command == "" {
		command, _ = exec.LookPath("less")
	}
	if command == "" || command == "cat" {
		return
	}
	ui.pager = term.NewPager(command, ui.env.cwd, ui.env.Environ, ui.env.Stdout, ui.env.Stderr)
}

// hintBelow keeps a hint from being written over the pager's screen, by handing it to the pager.
func (ui *console) hintBelow(format string, args ...any) {
	if ui.pager == nil {
		ui.hint(format, args...)
	} else if !ui.quiet {
		ui.out.Printf("%s %s\n", ui.out.Paint(term.Cyan, "hint:"), ui.env.rename(fmt.Sprintf(format, args...)))
	}
}

func (ui *console) logger() *slog.Logger {
	o := &slog.HandlerOptions{}
	if ui.quiet {
		o.Level = slog.LevelWarn
	}
	return slog.New(slog.NewJSONHandler(ui.env.Stderr, o))
}

// id paints a revision's short id for stdout.
func (ui *console) id(r repo.Revision) term.Painted { return ui.out.Paint(term.Yellow, r.Short()) }
