package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
)

// scaleCases compare a generated tree of many files with one of a tenth as many.
func scaleCases(many int) []benchmark {
	// In each script, $DIR is the directory, and $DIR.store its store.
	compare := func(name string, quick bool, before, run, check string) benchmark {
		b := benchmark{name: "Ten times the files: " + name, quick: quick}
		for _, count := range [...]int{many / 10, many} {
			dir := fmt.Sprintf("DIR=files-%d\n", count)
			b.setUp += dir + fmt.Sprintf("[ -d $DIR ] || { $BENCH files $DIR %d; $SNAP init -q $DIR --store $DIR.store; $SNAP -C $DIR commit -q; }\n", count)
			b.contenders = append(b.contenders, contender{
				name:   "snap, " + humanize.Comma(int64(count)) + " files",
				before: dir + before,
				run:    dir + run,
				check:  dir + check,
			})
		}
		return b
	}
	checkout := compare("checkout", false, "rm -rf fork", "$SNAP -C $DIR checkout -q main ../fork", "$SNAP -C $DIR id --dir ../fork --against HEAD")
	checkout.tearDown = "rm -rf fork files-*"
	return []benchmark{
		compare("first commit", false, "rm -rf $DIR.store $DIR/.snap; $SNAP init -q $DIR --store $DIR.store; cd $DIR; "+warm,
			"$SNAP -C $DIR commit -q", "$SNAP -C $DIR id --dir . --against HEAD"),
		compare("clean status", true, "", "$SNAP -C $DIR status -s > out", "test ! -s out"),
		compare("commit of one file", true, "date +%s%N >> $DIR/0/0/0", "$SNAP -C $DIR commit -q", "$SNAP -C $DIR cat HEAD:0/0/0 | cmp - $DIR/0/0/0"),
		checkout,
	}
}

// makeFiles writes count different files of about 500 bytes, twenty to a directory.
func makeFiles(root string, count int) error {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range count {
		dir := filepath.Join(root, fmt.Sprintf("%d/%d", i/4000, i/20%200))
		if i%20 == 0 {
			if err := os.MkdirAll(dir, 0o777); err != nil {
				return err
			}
		}
		var text strings.Builder
		for range 1 + random.IntN(40) {
			fmt.Fprintf(&text, "value_%d = %d;\n", i, random.IntN(1e6))
		}
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i%20)), []byte(text.String()), 0o666); err != nil {
			return err
		}
	}
	return nil
}
