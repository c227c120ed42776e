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
	files   = flag.Int("files", 800_000, "how many files make a huge tree")
	chart   = flag.String("chart", "", "write a chart of the main cases to this SVG file")
	scratch = flag.String("scratch", "", "work in this folder and keep it, so that a later run need not set up again")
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
printf '%s\n' 'user = { name = "bench", email = "bench@example.com" }' 'snapshot.max-new-file-size = "2GiB"' 'ui.quiet = true' > "$JJ_CONFIG"
`

func main() {
	var err error
	flag.Parse()
	if flag.NArg() > 0 {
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
	for _, c := range slices.Concat(treeCases, gibibyteCases, mountCases, scaleCases(*files), renameCases(), largeCases(bytes), gitCases, historyCases(*commits), serverCases, remoteCases) {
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
	if err != nil || bytes < 1<<20 || *commits < 100 || *files < 10 || *runs < 1 {
		return errors.New("-size must be at least 1 MiB, -commits at least 100, -files at least 10, and -runs at least 1")
	}
	cases, err := choose(bytes)
	if err != nil {
		return err
	}
	if *scratch == "" {
		if *scratch, err = os.MkdirTemp("", "snap-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(*scratch) //nolint:errcheck // It is a temporary folder.
	}
	scratch := must(filepath.Abs(*scratch))
	if err := os.MkdirAll(scratch, 0o777); err != nil {
		return err
	}
	sh := shell{dir: scratch, env: append(os.Environ(),
		"SNAP="+must(filepath.Abs(*snap)), "BENCH="+must(os.Executable()), "TREE="+must(filepath.Abs(*tree)), "REPO="+must(filepath.Abs(*gitRepo)),
		"SCRATCH="+scratch, "SNAP_HOME="+scratch+"/home", "SNAP_STORE=", "PROJECT="+must(os.Getwd()), "JJ_CONFIG="+scratch+"/jj.toml",
		"RESTIC_REPOSITORY="+scratch+"/restic", "RESTIC_CACHE_DIR="+scratch+"/restic-cache", "RESTIC_PASSWORD=bench",
		"XDG_CONFIG_HOME="+scratch+"/config", "GIT_CONFIG_GLOBAL="+scratch+"/gitconfig", "GIT_CONFIG_NOSYSTEM=1")}
	if _, err := sh.run(setUp); err != nil {
		return err
	}
	fmt.Println("| Work | Program | Median | Range | Peak memory | Against the first |\n| --- | --- | --- | --- | --- | --- |")
	var charted []result
	var failures error
	for _, c := range cases {
		if medians, err := c.measure(sh, *runs); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", c.name, err))
			fmt.Printf("| %s | | failed | | | |\n", c.name)
			_, _ = sh.run("fusermount3 -uz mnt") // It may have left a mount.
		} else if c.charted {
			charted = append(charted, result{c, medians})
		}
	}
	if failures != nil || *chart == "" {
		return failures
	}
	return os.WriteFile(*chart, []byte(drawChart(charted)), 0o666)
}

func must(path string, err error) string {
	if err != nil {
		panic(err) // Only a deleted current folder or binary does this.
	}
	return path
}
