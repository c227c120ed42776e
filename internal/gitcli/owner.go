package gitcli

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/snap/snap/internal/fault"
)

// IsOwn reports whether the checkout and its git folder belong to this user. If not, git may refuse it.
func (c Checkout) IsOwn() bool {
	for _, path := range []string{c.Top, c.GitDir} {
		var st syscall.Stat_t
		if syscall.Stat(path, &st) == nil && int(st.Uid) != os.Geteuid() {
			return false
		}
	}
	return true
}

// CheckOwner fails if git refuses the checkout as another user's. [Repo.Run] cannot tell,
// since git checks only a repository that it has had to look for.
func (c Checkout) CheckOwner(ctx context.Context) error {
	if c.IsOwn() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", "--no-pager", "rev-parse", "--git-dir")
	cmd.Dir = c.Top
	cmd.Env = c.Repo().environment(fixedOverrides)
	out, err := cmd.CombinedOutput()
	// Any other failure shows in the next question.
	if err != nil && strings.Contains(string(out), "safe.directory") {
		return fault.New(fault.ErrInvalid, "git refuses %s as another user's", c.Top).
			Advise("if you trust it, add it to git's setting safe.directory")
	}
	return nil
}
