package main

// Each of these leaves a git checkout in $G and a snap directory in $S with the same history. Both have the
// labels onto and topic, which is 100 commits ahead of their base. git has a commit graph with its filters for paths.
const (
	addTopic = `topic() {
	$1 switch -q -c onto; echo onto > bench-onto; git add -f bench-onto 2> /dev/null || :; $1 commit -q -m onto
	$1 switch -q -c topic onto~1
	while read -r file; do echo "bench_marker" >> "$file"; $1 commit -qam "$file"; done < "$SCRATCH/topic.list"
	$1 tag topic-start
}
git -C $G ls-files '*.c' '*.py' '*.rst' > all; awk -v n=$(($(wc -l < all) / 100)) 'NR % n == 0' all | head -n 100 > topic.list
sed -n 50p topic.list > $G.path
(cd $G; topic git; git gc -q; git commit-graph write --reachable --changed-paths)
(cd $S; topic "$SNAP"; $SNAP gc -q)
`
	inHistory    = "G=day-git S=day-snap\n"
	historySetUp = cloneRepo + inHistory + `[ -d $S ] && exit
git clone -q source.git $G; $SNAP init -q $S; $SNAP -C $S git import -q ../source.git 2> import.log
$SNAP -C $S switch -q "$(git -C $G branch --show-current)"
` + addTopic
	inTree    = "G=day-git-tree S=day-snap-tree\n"
	treeSetUp = copyTree + inTree + `[ -d $S ] && exit
for dir in $G $S; do mkdir $dir; tar -C tree --exclude=./.git --exclude=./.snap -cf - . | tar -C $dir -xf -; done
git -C $G init -q; git -C $G add -A; git -C $G commit -q -m base; $SNAP init -q $S; $SNAP -C $S commit -q -m base
` + addTopic
)

// sameFilters fails unless each filter selects the same commits in both, and each search the same lines.
const sameFilters = `same() {
	git -C $G "$@" | sort > git.out; $SNAP -C $S "$@" | sort > out
	test -s out && cmp -s out git.out || { echo "they differ on: $*" >&2; exit 1; }
	n=$((n + 1))
}
n=0
name=$(git -C $G log -1 --skip=500 --format=%an); old=$(git -C $G log -1 --skip=2000 --format=%ci)
set -f
for filter in --first-parent --merges --no-merges '--grep=fix -i' '--grep=^Merge' '-E --grep=test|doc' -Simport '-Sreturn -- *.py' '-- README*' '-- :!docs :!*.py'; do
	same log --format='%at %an %s' onto~1 $filter
done
for filter in "--author=$name" "--since=$old" "--until=$old"; do same log --format='%at %an %s' "$filter" onto~1; done
for file in $(git -C $G ls-files '*.py' | awk 'NR % 4 == 0'); do
	same log --format='%at %s' onto~1 -- $file
	same log --format='%at %s' --follow onto~1 -- $file
done
for rev in onto~1 onto~300; do
	same grep -n import $rev; same grep -i -w -E 'none|true' $rev -- '*.py'; same grep -c -v '^$' $rev; same grep -l 'def .*(self' $rev
done
echo "the same in all $n"`

func everydayCases() []benchmark {
	cases := []benchmark{{
		name: "Filters and searches of a history, beside git's", needs: "git", worded: true, setUp: historySetUp,
		contenders: []contender{{name: "snap", run: inHistory + sameFilters}},
	}}
	for _, in := range [...]struct{ title, needs, dirs, setUp string }{
		{title: "a history", needs: "git", dirs: inHistory, setUp: historySetUp},
		{title: "the tree", needs: "tree", dirs: inTree, setUp: treeSetUp},
	} {
		read := func(name, args string) benchmark {
			return benchmark{name: name + ", in " + in.title, needs: in.needs, quick: in.needs == "git", setUp: in.setUp, contenders: []contender{
				{name: "git", run: in.dirs + "git -C $G " + args + " > git.out", check: "test -s git.out"},
				{name: "snap", run: in.dirs + "$SNAP -C $S " + args + " > out", check: "sort out > sorted; sort git.out | cmp - sorted"},
			}}
		}
		rebase := func(name, in string) contender {
			return contender{
				name:   name,
				before: in + " reset -q --hard topic-start",
				run:    in + " rebase -q onto",
				check:  in + " merge-base --is-ancestor onto topic\n" + in + " log --format=%s onto..topic | wc -l | grep -qx 100",
			}
		}
		cases = append(cases,
			read("log -S", "log --format=%s -S bench_marker"),
			read("log of a path", `log --format=%s -- "$(cat $G.path)"`),
			read("grep in a revision", "grep -n -i todo topic-start"),
			benchmark{name: "Rebase of 100 commits, in " + in.title, needs: in.needs, setUp: in.setUp, contenders: []contender{
				rebase("git", in.dirs+"git -C $G"), rebase("snap", in.dirs+"$SNAP -C $S"),
			}},
		)
	}
	return append(cases, benchmark{name: "Archive of the tree", needs: "tree", setUp: treeSetUp, contenders: []contender{
		{name: "git", run: inTree + "git -C $G archive HEAD > out", check: "tar -tf out | grep -q bench/a/b/edited"},
		{name: "snap", run: inTree + "$SNAP -C $S archive > out", check: inTree + "tar -C $S -df out | grep -v 'id differs\\|time differs' | cmp - /dev/null"},
	}})
}
