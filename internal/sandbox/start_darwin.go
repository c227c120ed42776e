package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
)

const launcher = "/usr/bin/sandbox-exec"

// Sandbox is a policy that is ready to be applied.
type Sandbox struct {
	// Notes say where the sandbox will differ from the policy.
	Notes []string
	// Remarks are notes that hold for every run on this system.
	Remarks []string

	args []string
}

// New prepares p. Close frees the result.
func New(p Policy) (*Sandbox, error) {
	if _, err := os.Stat(launcher); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	p, notes, err := p.resolve()
	if err != nil {
		return nil, err
	}
	return &Sandbox{Notes: notes, args: seatbelt(p)}, nil
}

// Close has nothing to free on macOS.
func (s *Sandbox) Close() error { return nil }

// Start starts cmd in the sandbox, or in none if s is nil. Call wait in place of cmd.Wait.
func (s *Sandbox) Start(cmd *exec.Cmd) (wait func() error, err error) {
	if s != nil {
		cmd.Path, cmd.Args = launcher, slices.Concat([]string{launcher}, s.args, []string{"--", cmd.Path}, cmd.Args[1:])
	}
	return cmd.Wait, cmd.Start()
}
