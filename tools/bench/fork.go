package main

import (
	"fmt"

	"github.com/dustin/go-humanize"
)

// forkCases fork a git checkout that has count ignored files, and in which a run has been recorded.
func forkCases(count int) []benchmark {
	const home = "export SNAP_HOME=$SCRATCH/fork-home\n"
	project := func(dir string, files int) string {
		return fmt.Sprintf(`[ -d %[1]s ] || {
	$BENCH files %[1]s/ignored %[2]d; echo /ignored > %[1]s/.gitignore; git -C %[1]s init -q; git -C %[1]s add -A; git -C %[1]s commit -q -m base
	$SNAP init -q %[1]s; $SNAP -C %[1]s exec -q -- true
}
`, dir, files)
	}
	allThere := func(dir string, files int) string {
		return fmt.Sprintf(`test "$(find %s/ignored -type f | wc -l)" = %d`, dir, files)
	}
	fork := func(name, dir, flags string, files int) contender {
		return contender{
			name:   name,
			before: home + "$SNAP -C " + dir + " exec -q -- true; sync",
			run:    home + "$SNAP -C " + dir + " fork -q ../forked " + flags,
			check:  home + allThere("forked", files) + "\ngit -C forked diff --quiet HEAD; $SNAP -C " + dir + " fork rm -q --discard forked",
		}
	}
	setUp := home + project("fork-large", count) + project("fork-small", 10)
	stop := home + "$SNAP -C fork-large watch stop -q"
	name := "Fork of a project with " + humanize.Comma(int64(count)) + " ignored files"
	return []benchmark{
		{name: name, setUp: setUp, tearDown: stop, contenders: []contender{
			{name: "cp -a", before: "sync", run: "cp -a fork-large forked", check: allThere("forked", count) + "; rm -rf forked"},
			fork("snap fork", "fork-large", "", count),
		}},
		{name: name + ", as a mount", quick: true, setUp: setUp, tearDown: stop, contenders: []contender{
			fork("snap, with ten files", "fork-small", "--mount", 10),
			fork("snap", "fork-large", "--mount", count),
		}},
	}
}
