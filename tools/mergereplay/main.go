package main

import (
	"flag"
	"fmt"
	"io"
	"os"
)

func main() {
	limit := flag.Int("n", -1, "replay only the newest `N` merges")
	keep := flag.String("keep", "", "save the versions of each file that differs under `DIR`")
	flag.Parse()
	if flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: mergereplay [-n MERGES] [-keep DIR] GITDIR")
		os.Exit(2)
	}
	if err := run(os.Stdout, flag.Arg(0), *limit, *keep); err != nil {
		fmt.Fprintln(os.Stderr, "mergereplay:", err)
		os.Exit(1)
	}
}

func run(out io.Writer, dir string, limit int, keep string) error {
	scratch, err := os.MkdirTemp("", "mergereplay")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	r := replay{git: repository(dir), scratch: scratch, keep: keep}
	merges, err := r.git.merges(limit)
	if err != nil {
		return err
	}
	for _, m := range merges {
		if err := r.merge(m); err != nil {
			return fmt.Errorf("merge %s: %w", m.id, err)
		}
	}
	_, err = io.WriteString(out, r.report())
	return err
}
