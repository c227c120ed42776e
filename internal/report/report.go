// Package report carries warnings and progress from the kernel to whoever called it.
package report

import (
	"fmt"

	"github.com/snap/snap/internal/nextstep"
)

// Progress is a step of long work. Package repo repeats it, and describes its fields.
type Progress struct {
	Task          string
	Files         int
	Commits       int
	Bytes         int64
	ExpectedBytes int64
}

// Reporter is where warnings and progress go. The zero Reporter drops them.
type Reporter struct {
	OnWarning  func(message string)
	OnNote     func(message string)
	OnProgress func(Progress)
	Wording    nextstep.Wording // The caller's words for next steps.
}

// Warn tells of something that was recovered or set aside without being an error.
func (r Reporter) Warn(message string) {
	if r.OnWarning != nil {
		r.OnWarning(message)
	}
}

// Warnf is [Reporter.Warn] with a format.
func (r Reporter) Warnf(format string, args ...any) {
	r.Warn(fmt.Sprintf(format, args...))
}

// Suggest warns, and ends the message with a next step.
func (r Reporter) Suggest(step nextstep.Step, format string, args ...any) {
	r.Warn(fmt.Sprintf(format, args...) + "; " + r.Wording.Of(step))
}

// Notef tells of something that went as it should, and that the caller may not expect.
func (r Reporter) Notef(format string, args ...any) {
	if r.OnNote != nil {
		r.OnNote(fmt.Sprintf(format, args...))
	}
}

// Progress adds to the work that has been done. It may be called from many goroutines.
func (r Reporter) Progress(p Progress) {
	if r.OnProgress != nil {
		r.OnProgress(p)
	}
}

// Bytes returns a function that adds bytes to a task's progress.
func (r Reporter) Bytes(task string) func(int64) {
	return func(n int64) { r.Progress(Progress{Task: task, Bytes: n}) }
}
