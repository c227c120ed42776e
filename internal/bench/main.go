// Command bench measures snap beside its peers, in turn and on the same data, and
// prints medians, spread, peak memory and ratios. `make bench` runs it.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/dustin/go-humanize"
)

var (
	snap    = flag.String("snap", "bin/snap", "the binary to measure")
	tree    = flag.String("tree", "", "a large source tree, which is copied and not changed")
	gitRepo = flag.String("git", "", "a git repository with a long history, which is cloned and not changed")
	size    = flag.String("size", "10 GiB", "the size of the large file")
	commits = flag.Int("commits", 100_000, "how many commits make a long history")
	only    = flag.String("only", "", "run only the cases whose names match this expression")
	runs    = flag.Int("runs", 3, "how often to run each slow case; quick ones run five times as often")
)

const setUp = `
git config --global user.name bench
git config --global user.email bench@example.com
git config --global core.untrackedCache true
git config --global checkout.workers 0
git config --global gc.auto 0
git config --global maintenance.auto false
`

func main() {
	var err error
	if flag.Parse(); flag.NArg() > 0 {
		err = runTool(flag.Args())
	} else {
		err = run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// choose returns the cases that are wanted and have their input.
func choose(bytes uint64) (chosen []benchmark, err error) {
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return nil, err
	}
	for _, c := range slices.Concat(treeCases, largeCases(bytes), mountCases, gitCases, historyCases(*commits), serverCases, remoteCases) {
		switch {
		case !wanted.MatchString(c.name):
		case c.needs != "" && flag.Lookup(c.needs).Value.String() == "":
			fmt.Fprintf(os.Stderr, "bench: skipping %q, which needs -%s\n", c.name, c.needs)
		default:
			chosen = append(chosen, c)
		}
	}
	if len(chosen) == 0 {
		return nil, errors.New("no case is left to run")
	}
	return chosen, nil
}

func run() error {
	bytes, err := humanize.ParseBytes(*size)
	if err != nil || bytes < 1<<20 || *commits < 100 || *runs < 1 {
		return errors.New("-size must be at least 1 MiB, -commits at least 100, and -runs at least 1")
	}
	cases, err := choose(bytes)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "snap-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // It is a temporary folder.
	sh := shell{dir: scratch, env: append(os.Environ(),
		"SNAP="+must(filepath.Abs(*snap)), "BENCH="+must(os.Executable()), "TREE="+must(filepath.Abs(*tree)), "REPO="+must(filepath.Abs(*gitRepo)),
		"SCRATCH="+scratch, "SNAP_HOME="+scratch+"/home", "SNAP_STORE=",
		"XDG_CONFIG_HOME="+scratch+"/config", "GIT_CONFIG_GLOBAL="+scratch+"/gitconfig", "GIT_CONFIG_NOSYSTEM=1")}
	// A case that fails may leave its mount. If there is none, this fails, and no matter.
	defer sh.run("fusermount3 -uz mnt") //nolint:errcheck // As above.
	if _, err := sh.run(setUp); err != nil {
		return err
	}
	fmt.Println("| Work | Program | Median | Range | Peak memory | Against the first |\n| --- | --- | --- | --- | --- | --- |")
	for _, c := range cases {
		if err := c.measure(sh, *runs); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
	}
	return nil
}

func must(path string, err error) string {
	if err != nil {
		panic(err) // Only a deleted current folder or binary does this.
	}
	return path
}
