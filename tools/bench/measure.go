package main

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// benchmark is one piece of work, done by several programs.
type benchmark struct {
	name  string
	needs string // the flag that names its input, if any
	quick bool   // it gets two warm-up rounds, and five times the runs, or at least fifteen
	main  bool   // it is among those that -quick runs
	bytes bool   // each run prints a number of bytes, which is reported in place of its time
	// worded is run once, and prints its result in words.
	worded  bool
	charted bool

	setUp, tearDown string // shell scripts
	contenders      []contender
}

// contender is a name and three shell scripts. Only run is measured, and check must
// fail unless the work was really done.
type contender struct {
	name, before, run, check string
	// direct takes the place of run for work of a few milliseconds, which a shell's start would blur.
	// Its commands run in dir, and must print nothing.
	direct [][]string
	dir    string
}

type sample struct {
	value   int64 // nanoseconds or bytes
	peakKiB int64 // of the largest single process
	output  string
}

// measure prints the benchmark's rows, and returns its medians.
func (b benchmark) measure(sh shell, runs int) ([]int64, error) {
	if _, err := sh.run(b.setUp); err != nil {
		return nil, err
	}
	warmUps := 0
	if b.quick {
		runs = max(15, 5*runs)
		warmUps = 2
	} else if b.worded {
		runs = 1
	}
	samples := make([][]sample, len(b.contenders))
	for round := range warmUps + runs {
		for i, c := range b.contenders {
			s, err := b.runOnce(sh, c)
			if err != nil {
				return nil, err
			}
			if round >= warmUps {
				samples[i] = append(samples[i], s)
			}
		}
	}
	medians := b.report(samples)
	_, err := sh.run(b.tearDown)
	return medians, err
}

// runOnce prepares, measures and checks one run of a contender.
func (b benchmark) runOnce(sh shell, c contender) (sample, error) {
	if _, err := sh.run(c.before + "\nsync"); err != nil {
		return sample{}, err
	}
	s, runErr := sh.measure(c)
	_, checkErr := sh.run(c.check) // It runs after a failure too, since it also cleans up.
	err := errors.Join(runErr, checkErr)
	if err != nil {
		return sample{}, err
	}
	if b.bytes {
		s.value, err = strconv.ParseInt(strings.TrimSpace(s.output), 10, 64)
	}
	return s, err
}

// report prints a row for each contender, and returns their medians.
func (b benchmark) report(samples [][]sample) (medians []int64) {
	for i, c := range b.contenders {
		if b.worded {
			for line := range strings.Lines(samples[i][0].output) {
				fmt.Printf("| %s | %s | %s | | %s | |\n", b.name, c.name, strings.TrimSpace(line), humanize.IBytes(uint64(samples[i][0].peakKiB)<<10))
			}
			continue
		}
		var values []int64
		var peak int64
		for _, s := range samples[i] {
			values = append(values, s.value)
			peak = max(peak, s.peakKiB)
		}
		slices.Sort(values)
		median := values[len(values)/2]
		medians = append(medians, median)
		memory := fmt.Sprintf("%d MiB", peak>>10)
		if b.bytes || peak == 0 {
			memory = ""
		}
		fmt.Printf("| %s | %s | %s | %s to %s | %s | %.2f |\n",
			b.name, c.name, b.format(median), b.format(values[0]), b.format(values[len(values)-1]), memory, float64(median)/float64(medians[0]))
	}
	return medians
}

func (b benchmark) format(value int64) string {
	if b.bytes {
		return humanize.IBytesN(uint64(value), 3)
	}
	if took := time.Duration(value); took < 999*time.Millisecond {
		return fmt.Sprintf("%.3g ms", took.Seconds()*1000)
	}
	return fmt.Sprintf("%.3g s", time.Duration(value).Seconds())
}

type shell struct {
	dir  string
	env  []string
	snap string // the binary
}

func (sh shell) measure(c contender) (sample, error) {
	if c.direct == nil {
		return sh.run(c.run)
	}
	var took time.Duration
	for _, words := range c.direct {
		program := words[0]
		if program == "snap" {
			program = sh.snap
		}
		cmd := exec.Command(program, words[1:]...)
		cmd.Dir = filepath.Join(sh.dir, c.dir)
		cmd.Env = sh.env
		start := time.Now()
		out, err := cmd.CombinedOutput()
		took += time.Since(start)
		if err != nil || len(out) > 0 {
			return sample{}, errors.Join(err, fmt.Errorf("%q printed %q", words, out))
		}
	}
	return sample{value: int64(took)}, nil
}

func (sh shell) run(script string) (sample, error) {
	// A direct child would inherit this program's peak memory.
	cmd := exec.Command("time", "-f", "\n%M", "sh", "-ec", script)
	cmd.Dir = sh.dir
	cmd.Env = sh.env
	start := time.Now()
	out, err := cmd.CombinedOutput()
	if err != nil {
		return sample{}, fmt.Errorf("%w: %s\n%s", err, script, out)
	}
	took := time.Since(start)
	last := bytes.LastIndexByte(out[:len(out)-1], '\n') // The last line is time's.
	peak, err := strconv.ParseInt(string(bytes.TrimSpace(out[last:])), 10, 64)
	return sample{value: int64(took), peakKiB: peak, output: string(out[:last])}, err
}
