package main

import (
	"fmt"

	"github.com/dustin/go-humanize"
)

// historyCases compare working directories that have the same files and histories of different lengths.
func historyCases(long int) []benchmark {
	// In each script, $DIR is the directory.
	compare := func(name string, short int, before, run, check string) benchmark {
		b := benchmark{name: "Long history: " + name, quick: true}
		for _, count := range [...]int{short, long} {
			dir := fmt.Sprintf("DIR=history-%d\n", count)
			b.setUp += dir + fmt.Sprintf("[ -d $DIR ] || { $BENCH commits $DIR.store %d; $SNAP init -q $DIR --store $DIR.store; $SNAP -C $DIR pull -q; }\n", count)
			who := "snap, after " + humanize.Comma(int64(count)) + " commits"
			if count == 0 {
				who = "snap, a fresh store"
			}
			b.contenders = append(b.contenders, contender{name: who, before: dir + before, run: dir + run, check: dir + check})
		}
		return b
	}
	// The warm-up rounds bring the index up to date.
	return []benchmark{
		compare("cat", 0, "", "$SNAP -C $DIR cat HEAD:old > out", "cmp out $DIR/old"),
		compare("commit of one file", 0, "date +%s%N >> $DIR/d1/f1", "$SNAP -C $DIR commit -q -m one", "$SNAP -C $DIR cat HEAD:d1/f1 | cmp - $DIR/d1/f1"),
		compare("explain a file written once", long/100, "", "$SNAP -C $DIR explain old > out", "grep -q run-0 out"),
		compare("explain the last 10 writes of a busy file", long/100, "", "$SNAP -C $DIR explain -n 10 hot > out", "grep -q run- out"),
	}
}
