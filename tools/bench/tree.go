package main

// Debian's kernel source ends its .gitignore with rules that ignore everything.
const copyTree = `if [ ! -d tree ]; then
cp -a "$TREE" tree
rm -rf tree/.git tree/.snap
if [ -f tree/.gitignore ]; then sed -i '/^# Debian packaging/,$d' tree/.gitignore; fi
mkdir -p tree/bench/a/b
echo start > tree/bench/a/b/edited
fi
`

const (
	// jj has a copy of its own, since the others would record its folder.
	copyForJJ = copyTree + "[ -d jj-tree ] || { mkdir jj-tree; tar -C tree --exclude=./.git --exclude=./.snap -cf - . | tar -C jj-tree -xf -; }\n"
	warm      = `find . \( -name .git -o -name .jj \) -prune -o -type f -print0 | xargs -0 -P 16 cat > /dev/null` + "\n"
	sameFiles = `cd tree; if [ -d .git ]; then test "$($SNAP ls -r | grep -vc '/$')" -ge "$(git ls-files | wc -l)"; fi; $SNAP id --dir . --against HEAD`
	// asMany fails unless its input has as many lines as git has files, to within one
	// in ten thousand: jj reads one of the kernel's ignore rules differently.
	asMany    = ` | wc -l > "$SCRATCH/out"; test "$(cat "$SCRATCH/out")" -ge $(($(git -C "$SCRATCH/tree" ls-files | wc -l) * 9999 / 10000))`
	committed = copyTree + `cd tree
[ -d .git ] || git init -q
git add -A; git commit -q --allow-empty -m base
$SNAP init -q; $SNAP commit -q --allow-empty -m base; $SNAP watch stop -q
cd ..
`
	packed = committed + "[ -f tree/.git/collected ] || { git -C tree gc -q; touch tree/.git/collected; }\n"
	// upkeep is what the watcher does after a minute without use.
	upkeep      = "$SNAP -C tree watch upkeep\n"
	jjCommitted = copyForJJ + "cd jj-tree; [ -d .jj ] || jj git init --no-colocate; jj commit -m base; cd ..\n"
	newRestic   = `rm -rf "$RESTIC_REPOSITORY" "$RESTIC_CACHE_DIR"; restic init -q` + "\n"
	backUpTree  = "cd tree; restic backup -q -e .git -e .snap ."
	sameAsTree  = "$SNAP -C tree id --dir ../fork --against HEAD"
)

var treeCases = []benchmark{
	{name: "First commit of the tree", needs: "tree", main: true, charted: true, setUp: copyForJJ, contenders: []contender{
		{
			name:   "snap",
			before: "cd tree; " + warm + `rm -rf "$SNAP_HOME" .snap; $SNAP init -q`,
			run:    "cd tree; $SNAP commit -q -m first",
			check:  sameFiles + "; $SNAP watch stop -q",
		},
		{
			name:   "git",
			before: "cd tree; " + warm + "rm -rf .git; git init -q",
			run:    "cd tree; git add -A; git commit -q -m first",
			check:  `cd tree; test -z "$(git status --porcelain)"`,
		},
		{
			name:   "jj",
			before: "cd jj-tree; " + warm + "rm -rf .jj; jj git init --no-colocate --config 'snapshot.auto-track=\"none()\"'",
			run:    "cd jj-tree; jj commit -m first",
			check:  "cd jj-tree; jj file list -r @-" + asMany,
		},
		{
			name:   "restic",
			before: newRestic + "cd tree; " + warm,
			run:    backUpTree,
			check:  `restic ls -l latest | grep '^[-L]'` + asMany,
		},
	}},
	{
		name: "Store after it", needs: "tree", bytes: true, charted: true,
		setUp: copyTree + `rm -rf "$SNAP_HOME" tree/.snap` + "\n" + packed + sizeOf(`"$SNAP_HOME"`) + " > size-at-once\n" + upkeep + `[ -d "$RESTIC_REPOSITORY" ] || { ` + newRestic + backUpTree + "; }",
		contenders: []contender{
			{name: "snap, after upkeep", run: sizeOf(`"$SNAP_HOME"`)},
			{name: "snap, at once", run: "cat size-at-once"},
			{name: "git, after gc", run: sizeOf("tree/.git")},
			{name: "restic", run: sizeOf(`"$RESTIC_REPOSITORY"`)},
		},
	},
	{name: "Checkout of the tree", needs: "tree", main: true, charted: true, setUp: packed + upkeep, tearDown: "rm -rf fork", contenders: []contender{
		{name: "snap", before: "rm -rf fork", run: "$SNAP -C tree checkout -q HEAD ../fork", check: sameAsTree},
		{
			name:   "git",
			before: "rm -rf fork; git clone -qsn tree fork",
			run:    "git -C fork checkout -q",
			check:  `test -z "$(git -C fork status --porcelain)"; git -C fork ls-files` + asMany,
		},
	}},
	tenFiles("Diff of ten files", "$SNAP -C $DIR diff ten-base ten-left > out", `test "$(grep -c '^+left' out)" = 10`),
	tenFiles("Merge of ten files", "$SNAP -C $DIR merge --json ten-left ten-right > out",
		`$SNAP -C $DIR diff ten-base "$(sed 's/.*"ca_id":"\([0-9a-f]*\)".*/\1/' out)" > changes; test "$(grep -c '^+\(left\|right\)' changes)" = 20`),
	{name: "Starting 100 times", quick: true, main: true, contenders: []contender{
		{
			name:  "git --version",
			run:   "for i in $(seq 100); do git --version; done > out",
			check: "test $(grep -c git out) = 100",
		},
		{
			name:  "snap version",
			run:   "for i in $(seq 100); do $SNAP version; done > out",
			check: "test $(grep -c snap out) = 100",
		},
		{
			name:  "snap, any other command",
			run:   "for i in $(seq 100); do $SNAP version --json; done > out",
			check: "test $(grep -c platform out) = 100",
		},
	}},
}

// forked changes ten files of the tree on two labels, at their starts and at their ends.
// The small tree has the same ten files, and ninety more of the tree's.
const forked = committed + `[ -d hundred ] && exit
git -C tree ls-files '*.c' '*.go' > all; every() { awk -v n=$(($(wc -l < $2) / $1)) 'NR % n == 0' $2 | head -n $1; }
every 100 all > hundred.list; every 10 hundred.list > ten.list
mkdir hundred; tar -C tree -cf - -T hundred.list | tar -C hundred -xf -; $SNAP init -q hundred; $SNAP -C hundred commit -q
for dir in tree hundred; do (
	cd $dir; $SNAP label -q ten-base
	$SNAP switch -q -c ten-left; xargs sed -i '1i left' < ../ten.list; $SNAP commit -q; $SNAP switch -q main
	$SNAP switch -q -c ten-right; xargs sed -i '$a right' < ../ten.list; $SNAP commit -q; $SNAP switch -q main
); done`

func tenFiles(name, run, check string) benchmark {
	return benchmark{name: name, needs: "tree", quick: true, setUp: forked, contenders: []contender{
		{name: "snap, in 100 files", run: "DIR=hundred; " + run, check: "DIR=hundred; " + check},
		{name: "snap, in the tree", run: "DIR=tree; " + run, check: "DIR=tree; " + check},
	}}
}
