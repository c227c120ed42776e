package main

import "fmt"

const (
	// stopWatchers ends the daemons that a case has started, so that they cost the next one nothing.
	stopWatchers = `set +e
[ -d project ] && SNAP_HOME=$SCRATCH/private-home $SNAP -C project watch stop
for dir in */; do
	[ -d $dir.snap -a $dir != project/ -a $dir != big/ ] && $SNAP -C $dir watch stop
	[ -d $dir.git ] && git -C $dir config unset core.fsmonitor && git -C $dir fsmonitor--daemon stop
done
[ -S "$WATCHMAN_SOCK" ] && watchman --no-spawn -U "$WATCHMAN_SOCK" shutdown-server
true`
	gitWatches = "git -C tree config core.fsmonitor true; git -C tree status -s; git -C tree fsmonitor--daemon status\n"
	jjWatches  = `watchman -U "$WATCHMAN_SOCK" -n --logfile="$SCRATCH/watchman.log" --pidfile="$SCRATCH/watchman.pid" version
(cd jj-tree; jj config set --repo fsmonitor.backend watchman; jj status; jj debug watchman query-clock)
`
	editLine = "date +%s%N >> "
)

// snapWatches starts the watcher of a directory, waits until it is ready, and takes a first checkpoint.
func snapWatches(dir string) string {
	return fmt.Sprintf(`(cd %s; $SNAP status -s
until $SNAP watch status --json | grep -q '"running":true.*"starting":false'; do sleep 0.1; done
$SNAP exec -q -- true)
`, dir)
}

// ignoring gives a checkout so many ignored files.
func ignoring(dir string, count int) string {
	return fmt.Sprintf("[ -d %[1]s/ignored ] || { $BENCH files %[1]s/ignored %[2]d; echo /ignored >> %[1]s/.git/info/exclude; }\n", dir, count)
}

func cleanStatus(name, dir, program string) contender {
	return contender{name: name, dir: dir, direct: [][]string{{program, "status", "-s"}}}
}

func snapHas(dir, file string) string {
	return fmt.Sprintf("cd %[1]s; $SNAP cat HEAD:%[2]s | cmp - %[2]s", dir, file)
}

func snapCommitsOne(name, dir, file string) contender {
	return contender{name: name, dir: dir, before: editLine + dir + "/" + file, direct: [][]string{{"snap", "commit", "-qm", "one"}}, check: snapHas(dir, file)}
}

// snapRecordsOne is a span as an agent's two hooks make it.
func snapRecordsOne(name, dir, file string) contender {
	steps := [][]string{{"snap", "span", "begin", "-q", "--run", "bench", "Edit"}, {"sh", "-c", "echo $$ >> " + file}, {"snap", "span", "end", "-q"}}
	return contender{name: name, dir: dir, direct: steps, check: snapHas(dir, file)}
}

func watcherMemory(name, dir string) contender {
	return contender{name: name, run: fmt.Sprintf(`pid=$($SNAP -C %s watch status --json | sed 's/.*"pid":\([0-9]*\).*/\1/')
echo $(($(awk '/VmHWM/ { print $2 }' /proc/$pid/status) * 1024))`, dir)}
}

const edited = "bench/a/b/edited"

var gitCommitsOne = contender{
	name:   "git",
	dir:    "tree",
	before: editLine + "tree/" + edited,
	direct: [][]string{{"git", "commit", "-qam", "one"}},
	check:  "cd tree; git show HEAD:" + edited + " | cmp - " + edited,
}

// watchCases run in the tree, with so many ignored files. A git commit would make work for snap's next
// command, so git has a copy of its own wherever it commits. The case that measures that work does not.
func watchCases(ignored int) []benchmark {
	ready := packed + upkeep + ignoring("tree", ignored) + "[ -d git-tree ] || { cp -a tree git-tree; rm -r git-tree/.snap; }\n"
	watching := ready + snapWatches("tree") + "git -C git-tree config core.fsmonitor true; git -C git-tree status -s; git -C git-tree fsmonitor--daemon status\n"
	git := gitCommitsOne
	git.dir = "git-tree"
	git.before = editLine + "git-tree/" + edited
	git.check = "cd git-tree; git show HEAD:" + edited + " | cmp - " + edited
	afterGit := func(c contender) contender {
		c.before = editLine + "tree/" + edited + "; git -C tree commit -qam one"
		return c
	}
	cases := []benchmark{
		{name: "Clean status", charted: true, setUp: watching + jjCommitted + jjWatches, contenders: []contender{
			cleanStatus("snap", "tree", "snap"),
			cleanStatus("git", "git-tree", "git"),
			{name: "jj", dir: "jj-tree", direct: [][]string{{"jj", "diff", "-s"}}},
		}},
		{name: "Commit of one changed file", charted: true, setUp: watching + jjCommitted + jjWatches, contenders: []contender{
			snapCommitsOne("snap", "tree", edited),
			git,
			{
				name:   "jj",
				dir:    "jj-tree",
				before: editLine + "jj-tree/" + edited,
				direct: [][]string{{"jj", "commit", "-m", "one"}},
				check:  "cd jj-tree; jj file show --ignore-working-copy -r @- " + edited + " | cmp - " + edited,
			},
		}},
		{name: "A span that changes one file", charted: true, setUp: watching, contenders: []contender{
			snapRecordsOne("snap, two hooks", "tree", edited),
			{name: "snap exec", dir: "tree", direct: [][]string{{"snap", "exec", "-q", "--", "sh", "-c", "echo $$ >> " + edited}}, check: snapHas("tree", edited)},
			git,
		}},
		{name: "Both hooks of an agent's edit", setUp: watching, contenders: []contender{hooksRecordOne("snap", "tree", edited), git}},
		{name: "The first call after a git commit", setUp: watching, contenders: []contender{
			afterGit(contender{name: "snap status", dir: "tree", direct: [][]string{{"sh", "-c", "exec $SNAP status > /dev/null"}}}),
			afterGit(snapRecordsOne("snap, two hooks", "tree", edited)),
		}},
		{
			name:     "Clean status with no watcher",
			setUp:    ready + "$SNAP -C tree config watch.enabled false\n",
			tearDown: "$SNAP -C tree config watch.enabled true",
			contenders: []contender{
				cleanStatus("snap", "tree", "snap"),
				cleanStatus("git", "git-tree", "git"),
			},
		},
		{name: "The watcher's memory", bytes: true, setUp: watching, contenders: []contender{watcherMemory("snap", "tree")}},
	}
	for i := range cases {
		cases[i].needs = "tree"
		cases[i].quick = !cases[i].bytes
		cases[i].main = true
	}
	cases[len(cases)-1].tearDown = stopWatchers + "\nrm -rf git-tree tree/ignored"
	return cases
}
