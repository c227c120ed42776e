package sockowner

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"strconv"
	"strings"
)

// askLsof looks for the client's socket among the open files of this user's processes.
// It serves macOS, whose kernel has no stable interface for the question.
func askLsof(ctx context.Context, program string, c connection) (bool, error) {
	user := strconv.Itoa(os.Geteuid())
	port := fmt.Sprintf("-iTCP:%d", c.client.Port())
	out, err := exec.CommandContext(ctx, program, "-n", "-P", "-w", "-Fn", "-a", "-u", user, port).Output()
	exit, exited := errors.AsType[*exec.ExitError](err)
	foundNothing := exited && exit.ExitCode() == 1
	if err != nil && !foundNothing {
		return false, fmt.Errorf("%s: %w", program, err)
	}
	// A connected socket is listed as nLOCAL->REMOTE.
	for _, line := range strings.Fields(string(out)) {
		local, remote, _ := strings.Cut(strings.TrimPrefix(line, "n"), "->")
		if spells(local, c.client) && spells(remote, c.server) {
			return true, nil
		}
	}
	return false, nil
}

func spells(text string, address netip.AddrPort) bool {
	parsed, err := netip.ParseAddrPort(text)
	return err == nil && canonical(parsed) == address
}
