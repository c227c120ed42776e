package cli

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (a *app) openStreams() {
	a.err = newOutput(a.env.Stderr, a.env.Stderr)
	a.out = newOutput(a.env.Stdout, writerFunc(func(p []byte) (int, error) {
		a.progress.clear()
		if a.pager != nil {
			return a.pager.Write(p)
		}
		return a.env.Stdout.Write(p)
	}))
}

func (a *app) closeStreams() error {
	a.progress.clear()
	err := a.out.flush()
	if a.pager != nil {
		err = cmp.Or(a.pager.wait(), err)
	}
	return err
}

// stopped says why a long listing should end: an interrupt, or a reader that has gone.
func (a *app) stopped() error { return cmp.Or(a.ctx.Err(), a.out.failed) }

// untilStopped is w, failing once the command should end.
func (a *app) untilStopped(w io.Writer) io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		if err := a.stopped(); err != nil {
			return 0, err
		}
		return w.Write(p)
	})
}

// emit prints the result of a command run with --json.
func (a *app) emit(result any) error {
	a.out.json(result)
	return a.out.failed
}

// confirm prints what a command did, unless it is to be quiet.
func (a *app) confirm(format string, args ...any) {
	if !a.quiet && !a.json {
		a.out.printf(format+"\n", args...)
	}
}

// hint suggests a next step, with commands in backticks that start with "snap".
func (a *app) hint(format string, args ...any) {
	if !a.quiet {
		a.insist(format, args...)
	}
}

// insist is a hint that -q does not silence.
func (a *app) insist(format string, args ...any) {
	if !a.json {
		_ = a.out.flush() // Only to keep the order: closeStreams reports a failure.
		a.note(cyan, "hint", a.reword(fmt.Sprintf(format, args...)))
	}
}

// warn is never silenced, and may be called from any goroutine.
func (a *app) warn(message string) {
	message = a.reword(message)
	if !a.json {
		a.note(yellow, "warning", message)
		return
	}
	a.stderr(func(o *output) {
		o.json(struct {
			Warning wire.Text `json:"warning"`
		}{wire.Text(message)})
	})
}

func (a *app) warnSkipped(skipped []repo.Skipped) {
	for _, s := range skipped {
		a.warn(fmt.Sprintf("skipped %s: %s", a.shownPath(s.Path), s.Reason))
	}
}

// warnSkippedIn is warnSkipped for a folder other than the working directory.
func (a *app) warnSkippedIn(dir string, skipped []repo.Skipped) {
	for _, s := range skipped {
		a.warn(fmt.Sprintf("skipped %s: %s", quotePath(filepath.Join(dir, s.Path)), s.Reason))
	}
}

func (a *app) note(s style, kind, text string) {
	a.stderr(func(o *output) { o.printf("%s %s\n", o.paint(s, kind+":"), text) })
}

func (a *app) stderr(write func(*output)) {
	a.errMutex.Lock()
	defer a.errMutex.Unlock()
	a.progress.clear()
	write(a.err)
	_ = a.err.flush() // There is nowhere left to report it.
}
