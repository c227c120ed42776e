package main

const (
	// A bare clone has only branches and tags, so every contender gets the same history.
	cloneRepo = `[ -d source.git ] || { git clone -q --bare --no-local "$REPO" source.git; git -C source.git gc -q; git -C source.git show-ref > source.refs; }
`
	newStore   = "rm -rf imported imported.store; $SNAP init -q imported --store imported.store\n"
	importRepo = "$SNAP -C imported git import -q ../source.git 2> import.log\n"
	sameIDs    = "rm -rf back.git; $SNAP -C imported git export -q ../back.git; git -C back.git show-ref | cmp - source.refs\n"
	fastImport = `git -C source.git fast-export --all --signed-tags=strip --tag-of-filtered-object=drop --reencode=no | git -C fast.git fast-import --quiet`
	// fast-export drops signatures and respells odd trees, which changes ids and can make two commits one.
	sameCommits = `list() { git -C $1 log --all --format='%at %s' | sort -u; }; list source.git > out; list fast.git | cmp - out`

	twoImported = cloneRepo + `git clone -q --bare source.git second.git
git -C second.git worktree add -q -b bench ../second $(git -C second.git rev-list --branches -1)
for dir in follower plain; do $SNAP init -q $dir; $SNAP -C $dir git import -q ../second.git; done
$SNAP -C plain switch -q bench`
)

func sizeOf(path string) string { return "du -sb " + path + " | cut -f1" }

var gitCases = []benchmark{
	{name: "Import of a git history", needs: "git", setUp: cloneRepo, contenders: []contender{
		{
			name:   "git fast-export and fast-import",
			before: "rm -rf fast.git; git init -q --bare fast.git",
			run:    fastImport,
			check:  sameCommits,
		},
		{name: "snap git import", before: newStore, run: importRepo, check: sameIDs},
	}},
	{name: "Import of one more git commit", needs: "git", quick: true, setUp: twoImported, contenders: []contender{
		{
			name:   "snap commit of one file",
			before: "date +%s%N >> plain/bench-edit",
			run:    "$SNAP -C plain commit -q -m one",
			check:  "$SNAP -C plain cat HEAD:bench-edit | cmp - plain/bench-edit",
		},
		{
			name:   "snap git import",
			before: "cd second; date +%s%N >> bench-edit; git add -f bench-edit; git commit -q -m one",
			run:    "$SNAP -C follower git import -q ../second.git",
			check:  "$SNAP -C follower cat bench:bench-edit | cmp - second/bench-edit",
		},
	}},
	{
		name: "Size of a git history", needs: "git", bytes: true,
		// The export that proves gc's work comes last, since it adds to the cache.
		setUp:    cloneRepo + newStore + importRepo + sizeOf("imported.store") + " > imported.size\n$SNAP -C imported gc -q",
		tearDown: sameIDs,
		contenders: []contender{
			{
				name: "git gc, pack and index",
				run:  "cat source.git/objects/pack/*.pack source.git/objects/pack/*.idx | wc -c",
			},
			{name: "snap git import, whole store", run: "cat imported.size"},
			{name: "snap gc, whole store", run: sizeOf("imported.store")},
			{name: "snap gc, packs", run: sizeOf("imported.store/packs")},
		},
	},
}
