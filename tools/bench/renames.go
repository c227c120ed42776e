package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
)

// renameCases time a status that must find many edited renames, among files that are mostly one header.
func renameCases() []benchmark {
	// In each script, $DIR is the directory. File f12 becomes PREFIX12.
	compare := func(name, prefix string) benchmark {
		b := benchmark{name: "Ten times the edited renames: " + name, quick: true, tearDown: "rm -rf renames-*"}
		for _, count := range [...]int{800, 8000} {
			dir := fmt.Sprintf("DIR=renames-%d\n", count)
			b.setUp += dir + fmt.Sprintf(`rm -rf $DIR $DIR.store
$BENCH headed $DIR/old/f %d
$SNAP init -q $DIR --store $DIR.store
$SNAP -C $DIR commit -q
rm -r $DIR/old
$BENCH headed $DIR/new/%s %[1]d 'One more line.'
`, count, prefix)
			b.contenders = append(b.contenders, contender{
				name:  "snap, " + humanize.Comma(int64(count)) + " renames",
				run:   dir + "$SNAP -C $DIR status --porcelain > out",
				check: fmt.Sprintf(`test "$(grep -c '^R  old/f\([0-9]*\) -> new/%s\1$' out)" = %d`, prefix, count),
			})
		}
		return b
	}
	return []benchmark{compare("status, names kept", "f"), compare("status, names changed", "g")}
}

// makeHeaded writes count files, numbered after prefix. Each has the same twelve
// lines, two of its own, and then the extra ones.
func makeHeaded(prefix string, count int, extra []string) error {
	if err := os.MkdirAll(filepath.Dir(prefix), 0o777); err != nil {
		return err
	}
	for i := range count {
		var text strings.Builder
		for line := range 12 {
			fmt.Fprintf(&text, "// Line %d of the licence that every file begins with.\n", line)
		}
		fmt.Fprintf(&text, "name = \"file %d\"\nvalue = %[1]d\n", i)
		for _, line := range extra {
			text.WriteString(line + "\n")
		}
		if err := os.WriteFile(fmt.Sprint(prefix, i), []byte(text.String()), 0o666); err != nil {
			return err
		}
	}
	return nil
}
