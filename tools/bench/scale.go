package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
)

// scaleCases compare a generated git checkout of many files with one of a tenth as many. Each has so many ignored files too.
func scaleCases(many, ignored int) []benchmark {
	compare := func(name string, quick bool, setUp func(dir string) string, work func(name, dir string) contender) benchmark {
		b := benchmark{name: "Ten times the files: " + name, quick: quick}
		for _, count := range [...]int{many / 10, many} {
			dir := fmt.Sprint("files-", count)
			// git gets an index of the files, which is all that snap reads. Writing its objects too would take longer than all the rest.
			b.setUp += fmt.Sprintf(`[ -d %[1]s ] || { $BENCH files %[1]s %[2]d
(cd %[1]s; git init -q; git ls-files -o | git update-index --add --info-only --stdin; $SNAP init -q; $SNAP commit -q; $SNAP watch stop -q); }
`, dir, count) + ignoring(dir, ignored) + setUp(dir)
			b.contenders = append(b.contenders, work("snap, "+humanize.Comma(int64(count))+" files", dir))
		}
		return b
	}
	nothing := func(string) string { return "" }
	firstCommit := func(name, dir string) contender {
		return contender{
			name:   name,
			before: "cd " + dir + `; rm -rf "$SNAP_HOME"/stores/` + dir + "-* .snap; $SNAP init -q; " + warm,
			run:    "$SNAP -C " + dir + " commit -q",
			check:  "cd " + dir + "; $SNAP watch stop -q; $SNAP id --dir . --against HEAD",
		}
	}
	checkout := compare("checkout", false, nothing, func(name, dir string) contender {
		return contender{
			name:   name,
			before: "rm -rf fork",
			run:    "$SNAP -C " + dir + " checkout -q HEAD ../fork",
			check:  "$SNAP -C " + dir + " id --dir ../fork --against HEAD",
		}
	})
	checkout.tearDown = "rm -rf fork files-*"
	memory := compare("the watcher's memory", false, snapWatches, watcherMemory)
	memory.bytes = true
	return []benchmark{
		compare("first commit", false, nothing, firstCommit),
		compare("clean status", true, snapWatches, func(name, dir string) contender { return cleanStatus(name, dir, "snap") }),
		compare("commit of one file", true, snapWatches, func(name, dir string) contender { return snapCommitsOne(name, dir, "0/0/0") }),
		compare("a span that changes one file", true, snapWatches, func(name, dir string) contender { return snapRecordsOne(name, dir, "0/0/0") }),
		memory,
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
