package assert

import (
	"fmt"
	"os"
	"runtime/debug"
)

// Process stands in for a test in a process that a test has started. A failure
// ends that process, and so fails the test that waits for it.
type Process struct{}

// Helper implements [T].
func (Process) Helper() {}

// Errorf implements [T].
func (p Process) Errorf(format string, args ...any) { p.Fatalf(format, args...) }

// Fatalf implements [T].
func (Process) Fatalf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%s\n%s", fmt.Sprintf(format, args...), debug.Stack())
	os.Exit(1)
}
