package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// stopSignals are those that ask a command to stop.
func stopSignals() []os.Signal {
	if signal.Ignored(os.Interrupt) { // As in a script's background job, whose children must ignore it too.
		return []os.Signal{syscall.SIGTERM}
	}
	return []os.Signal{syscall.SIGTERM, os.Interrupt}
}

// watchWait is the command's [disk.Watcher]. It listens for signals afresh, so that one ends
// the wait even in work that outlasts an interruption, such as recording a run that has
// ended. The next command finishes that work, as it would after a kill.
func (ui *console) watchWait(holder string) (context.Context, context.CancelFunc) {
	giveUp, done := signal.NotifyContext(context.Background(), stopSignals()...)
	if !ui.quiet {
		ui.warn("waiting for " + holder)
	}
	return giveUp, done
}
