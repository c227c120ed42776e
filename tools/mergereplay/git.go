package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
)

// repository is the directory of a git repository, which is only ever read.
type repository string

type mergeCommit struct{ id, ours, theirs string }

// edit is a regular file's blob before and after.
type edit struct{ before, after string }

// run returns git's output and exit code. A code above highest is an error.
func (r repository) run(highest int, args ...string) ([]byte, int, error) {
	cmd := exec.CommandContext(context.Background(), "git", append([]string{"-C", string(r)}, args...)...)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_NO_LAZY_FETCH=1")
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		if code := exit.ExitCode(); code > 0 && code <= highest {
			return out, code, nil
		}
		err = fmt.Errorf("git %s: %w: %s", args[0], err, bytes.TrimSpace(exit.Stderr))
	}
	return out, 0, err
}

func (r repository) merges(limit int) ([]mergeCommit, error) {
	out, _, err := r.run(0, "rev-list", "--parents", "--min-parents=2", "--max-parents=2",
		"--max-count="+strconv.Itoa(limit), "HEAD")
	var merges []mergeCommit
	for line := range strings.Lines(string(out)) {
		ids := strings.Fields(line)
		merges = append(merges, mergeCommit{id: ids[0], ours: ids[1], theirs: ids[2]})
	}
	return merges, err
}

func (r repository) bases(m mergeCommit) ([]string, error) {
	out, _, err := r.run(1, "merge-base", "--all", m.ours, m.theirs)
	return strings.Fields(string(out)), err
}

// edits returns the regular files whose content differs between two commits.
func (r repository) edits(from, to string) (map[string]edit, error) {
	out, _, err := r.run(0, "diff-tree", "-r", "-z", "--no-renames", "--diff-filter=M", from, to)
	edits := make(map[string]edit)
	for f := strings.Split(string(out), "\x00"); len(f) > 2; f = f[2:] {
		meta := strings.Fields(f[0]) // :mode mode blob blob status
		if strings.HasPrefix(meta[0], ":100") && strings.HasPrefix(meta[1], "100") && meta[2] != meta[3] {
			edits[f[1]] = edit{before: meta[2], after: meta[3]}
		}
	}
	return edits, err
}

// blob returns a file's bytes, or false if the repository lacks it.
func (r repository) blob(name string) ([]byte, bool, error) {
	const fatal = 128
	out, code, err := r.run(fatal, "cat-file", "blob", name)
	return out, code == 0, err
}
