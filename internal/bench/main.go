// Command bench times snap beside its peers, in turn and on the same data, and
// prints medians, spread, peak memory and ratios. `make bench` runs it.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"
)

func main() {
	snap := flag.String("snap", "bin/snap", "the binary to measure")
	tree := flag.String("tree", "", "a large source tree, which is copied and not changed")
	only := flag.String("only", "", "run only the cases whose names match this expression")
	runs := flag.Int("runs", 3, "how often to run each slow case; quick ones run five times as often")
	flag.Parse()
	if err := run(*snap, *tree, *only, *runs); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(snap, tree, only string, runs int) error {
	if tree == "" {
		return errors.New("name a source tree, as in `make bench TREE=path/to/linux`")
	}
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "snap-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // It is a temporary folder.
	sh := shell{dir: scratch, env: append(os.Environ(),
		"SNAP="+must(filepath.Abs(snap)), "TREE="+must(filepath.Abs(tree)), "SCRATCH="+scratch, "SNAP_HOME="+scratch+"/home",
		"XDG_CONFIG_HOME="+scratch+"/config", "GIT_CONFIG_GLOBAL="+scratch+"/gitconfig", "GIT_CONFIG_NOSYSTEM=1")}
	if _, err := sh.run(setUp); err != nil {
		return err
	}
	fmt.Println("| Work | Program | Median | Range | Peak memory | Time against the first |\n| --- | --- | --- | --- | --- | --- |")
	for _, c := range cases {
		if wanted.MatchString(c.name) {
			if err := c.measure(sh, runs); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	return nil
}

func must(path string, err error) string {
	if err != nil {
		panic(err) // Only a deleted current folder does this.
	}
	return path
}

// benchmark is one piece of work, done by several programs. All its fields but name are shell scripts.
type benchmark struct {
	name       string
	quick      bool
	setUp      string
	contenders []contender
	tearDown   string
}

// contender times only run. check must fail unless the work was really done.
type contender struct{ name, before, run, check string }

type sample struct {
	elapsed time.Duration
	peakKiB int64
}

func (b benchmark) measure(sh shell, runs int) error {
	if _, err := sh.run(b.setUp); err != nil {
		return err
	}
	warmUps := 0
	if b.quick {
		runs, warmUps = 5*runs, 2
	}
	samples := make([][]sample, len(b.contenders))
	for round := range warmUps + runs {
		for i, c := range b.contenders {
			_, beforeErr := sh.run(c.before + "\nsync")
			s, runErr := sh.run(c.run)
			_, checkErr := sh.run(c.check)
			if err := errors.Join(beforeErr, runErr, checkErr); err != nil {
				return err
			}
			if round >= warmUps {
				samples[i] = append(samples[i], s)
			}
		}
	}
	var first time.Duration
	for i, c := range b.contenders {
		var times []time.Duration
		var peak int64
		for _, s := range samples[i] {
			times, peak = append(times, s.elapsed.Round(100*time.Microsecond)), max(peak, s.peakKiB)
		}
		slices.Sort(times)
		median := times[len(times)/2]
		if i == 0 {
			first = median
		}
		fmt.Printf("| %s | %s | %v | %v to %v | %d MiB | %.2f |\n", b.name, c.name, median, times[0], times[len(times)-1], peak>>10, float64(median)/float64(first))
	}
	_, err := sh.run(b.tearDown)
	return err
}

type shell struct {
	dir string
	env []string
}

func (sh shell) run(script string) (sample, error) {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = sh.dir, sh.env
	start := time.Now()
	out, err := cmd.CombinedOutput()
	if err != nil {
		return sample{}, fmt.Errorf("%w: %s\n%s", err, script, out)
	}
	return sample{time.Since(start), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss}, nil
}
