package main

import (
	"fmt"

	"github.com/dustin/go-humanize"
)

const (
	privateHome = "export SNAP_HOME=$SCRATCH/private-home\n"
	// newProject starts a store that has one commit, and no checkpoint.
	newProject = privateHome + `rm -rf "$SNAP_HOME" project/.snap; $SNAP init -q project; $SNAP -C project commit -q` + "\n"
	idleSpan   = "$SNAP -C project exec -q -- true\n"
)

// privateCases take checkpoints of a project that has count ignored files.
func privateCases(count int) []benchmark {
	name := "Checkpoints of " + humanize.Comma(int64(count)) + " ignored files: "
	project := fmt.Sprintf("[ -d project ] || { $BENCH files project/ignored %d; echo /ignored > project/.gitignore; }\n", count)
	allThere := func(dir string) string { return fmt.Sprintf(`test "$(find %s -type f | wc -l)" = %d`, dir, count) }
	// Only a checkpoint that has every file can undo this.
	comeBack := privateHome + "$SNAP -C project exec -q -- rm -r ignored; $SNAP -C project undo -q; " + allThere("project/ignored")
	return []benchmark{
		{name: name + "the first", setUp: project, tearDown: "rm -rf copy", contenders: []contender{
			{
				name:   "cp -a and sync",
				before: "rm -rf copy; cd project; " + warm,
				run:    "cp -a project/ignored copy; sync",
				check:  allThere("copy"),
			},
			{
				name:   "snap exec -- true",
				before: newProject + "cd project; " + warm,
				run:    privateHome + idleSpan,
				check:  comeBack,
			},
		}},
		{name: name + "growth after a hundred more", bytes: true, setUp: project, contenders: []contender{
			{
				name:   "snap, in 50 spans that change nothing",
				before: newProject + idleSpan,
				run:    privateHome + growthOf(`"$SNAP_HOME"`, "for i in $(seq 50); do "+idleSpan+"done\n"),
				check:  comeBack,
			},
		}},
		{
			name: name + "a span that changes nothing", quick: true,
			setUp: project + newProject + idleSpan, tearDown: "rm -rf project private-home",
			contenders: []contender{
				{
					name:  "find, reading each file's time twice",
					run:   "for i in 1 2; do find project/ignored -newer project/.gitignore; done > out",
					check: "rm out",
				},
				{
					name:  "snap exec -- true",
					run:   privateHome + "$SNAP -C project exec -q --result ../out -- true",
					check: `grep -q '"exit_code": *0' out; rm out`,
				},
			},
		},
	}
}
