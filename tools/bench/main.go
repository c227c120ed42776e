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
	commits = flag.Int("commits", 100_000, "how many commits make a long history; a tenth as many tool calls are many")
	files   = flag.Int("files", 800_000, "how many files make a huge tree")
	ignored = flag.Int("ignored", 50_000, "how many ignored files a checkpoint holds")
	chart   = flag.String("chart", "", "write a chart of the main cases to this SVG file")
	scratch = flag.String("scratch", "", "work in this folder and keep it, so that a later run need not set up again")
	only    = flag.String("only", "", "run only the cases whose names match this expression")
	quick   = flag.Bool("quick", false, "run only the main cases on the tree, with one run of each slow one")
	runs    = flag.Int("runs", 3, "how often to run each slow case; quick ones run five times as often")
)

const setUp = `
git config --global user.name bench
git config --global user.email bench@example.com
git config --global feature.manyFiles true
git config --global init.defaultBranch main
git config --global checkout.workers 0
git config --global gc.auto 0
git config --global maintenance.auto false
printf '%s\n' 'user = { name = "bench", email = "bench@example.com" }' 'snapshot.max-new-file-size = "2GiB"' 'ui.quiet = true' > "$JJ_CONFIG"
`

func main() {
	flag.Parse()
	var err error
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

// allCases lists the benchmarks in the order that they run. The large file has so many bytes.
func allCases(bytes uint64) []benchmark {
	return slices.Concat(treeCases, watchCases(*ignored), gibibyteCases, mountCases, textCases, scaleCases(*files, *ignored), privateCases(*ignored), forkCases(*ignored), renameCases(),
		largeCases(bytes), gitCases, everydayCases(), historyCases(*commits), agentCases(*commits/10), uiCases(*commits/10), serverCases, remoteCases, teamCases)
}

// choose returns the cases that are wanted and have their input.
func choose(bytes uint64) (chosen []benchmark, err error) {
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return nil, err
	}
	for _, c := range allCases(bytes) {
		switch {
		case !wanted.MatchString(c.name), *quick && !c.main:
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
	if err != nil || bytes < 1<<20 || *commits < 100 || *files < 10 || *ignored < 10 || *runs < 1 {
		return errors.New("-size must be at least 1 MiB, -commits at least 100, -files and -ignored at least 10, and -runs at least 1")
	}
	if *quick {
		*runs = 1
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
	sh, err := newShell(*scratch)
	if err != nil {
		return err
	}
	if _, err := sh.run(setUp); err != nil {
		return err
	}
	fmt.Println("| Work | Program | Median | Range | Peak memory | Against the first |\n| --- | --- | --- | --- | --- | --- |")
	var charted []result
	var failures error
	for _, c := range cases {
		medians, err := c.measure(sh, *runs)
		_, _ = sh.run(stopWatchers) // One that is left ends by itself.
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", c.name, err))
			fmt.Printf("| %s | | failed | | | |\n", c.name)
			_, _ = sh.run("fusermount3 -uz mnt") // It may have left a mount.
			continue
		}
		if c.charted {
			charted = append(charted, result{benchmark: c, medians: medians})
		}
	}
	if *chart == "" {
		return failures
	}
	return errors.Join(failures, os.WriteFile(*chart, []byte(drawChart(charted)), 0o666))
}

// newShell makes the scratch folder, and keeps the settings and stores of every contender inside it.
func newShell(dir string) (shell, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return shell{}, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return shell{}, err
	}
	self, err := os.Executable()
	if err != nil {
		return shell{}, err
	}
	env := append(os.Environ(),
		"BENCH="+self, "SCRATCH="+dir, "SNAP_HOME="+dir+"/home", "SNAP_STORE=", "JJ_CONFIG="+dir+"/jj.toml", "WATCHMAN_SOCK="+dir+"/watchman.sock",
		"RESTIC_REPOSITORY="+dir+"/restic", "RESTIC_CACHE_DIR="+dir+"/restic-cache", "RESTIC_PASSWORD=bench",
		"XDG_CONFIG_HOME="+dir+"/config", "GIT_CONFIG_GLOBAL="+dir+"/gitconfig", "GIT_CONFIG_NOSYSTEM=1")
	for name, path := range map[string]string{"SNAP": *snap, "TREE": *tree, "REPO": *gitRepo, "PROJECT": "."} {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return shell{}, err
		}
		env = append(env, name+"="+absolute)
	}
	binary, err := filepath.Abs(*snap)
	return shell{dir: dir, env: env, snap: binary}, err
}
