package main

const (
	goSource = `[ -d go ] && exit
cp -RL "$(go env GOROOT)/src" go; chmod -R u+w go; tar -C go -cf go.tar .
find go -type f -exec cat {} + | wc -c > go.bytes
$SNAP init -q go; $SNAP -C go commit -q --no-ignore`
	snapMount      = "$SNAP -C go mount -q main ../mnt\n"
	snapUnmount    = "$SNAP unmount -q --discard mnt"
	overlayMount   = "mkdir -p mnt upper work; fuse-overlayfs -o lowerdir=go,upperdir=upper,workdir=work mnt >/dev/null 2>&1\n"
	overlayUnmount = "fusermount3 -u mnt; rm -rf upper work"
	readAll        = "find mnt -name .snap -prune -o -type f -exec cat {} + | wc -c > out"
	readCheck      = "cmp out go.bytes\n"
	untar          = "mkdir mnt/new; tar -C mnt/new -xf go.tar"
	untarCheck     = "diff -r -x .snap go mnt/new\n"

	// In each directory, a/N and b/N have the same bytes. In one of them they are also one file.
	pairs = `[ -d linked ] && exit
mkdir linked copied; $BENCH files linked/a 20000; cp -al linked/a linked/b; cp -R linked/a linked/b copied
for dir in linked copied; do $SNAP init -q $dir; $SNAP -C $dir commit -q; done`
	readPair  = "cat mnt/a/2/100/7 mnt/b/2/100/7 > out"
	pairCheck = "cat linked/a/2/100/7 linked/b/2/100/7 | cmp - out; $SNAP unmount -q mnt"

	// The module is snap's own, with its dependencies beside it.
	module = `[ -d module ] && exit
mkdir module; git -C "$PROJECT" archive HEAD | tar -C module -xf -; cd module; go mod vendor; $SNAP init -q; $SNAP commit -q --no-ignore`
	emptyCache = "rm -rf built; mkdir built"
	build      = `env GOCACHE="$SCRATCH/built/cache" CGO_ENABLED=0 go build -buildvcs=false -o "$SCRATCH/built/program" ./tools/mergereplay`
)

var mountCases = []benchmark{
	{
		name: "Mount and read the first file", needs: "tree", quick: true,
		setUp: committed + "[ -d ten ] && exit; mkdir ten; cd ten; for i in 0 1 2 3 4 5 6 7 8 9; do echo $i > $i; done; $SNAP init -q; $SNAP commit -q",
		contenders: []contender{
			{
				name:  "snap, the tree",
				run:   "$SNAP -C tree mount -q main ../mnt; cat mnt/bench/a/b/edited > out",
				check: "$SNAP unmount -q mnt; cmp out tree/bench/a/b/edited",
			},
			{
				name:  "snap, ten files",
				run:   "$SNAP -C ten mount -q main ../mnt; cat mnt/5 > out",
				check: "$SNAP unmount -q mnt; cmp out ten/5",
			},
		},
	},
	{name: "Mount 20,000 pairs and read one", quick: true, setUp: pairs, contenders: []contender{
		{
			name:  "snap, plain copies",
			run:   "$SNAP -C copied mount -q main ../mnt; " + readPair,
			check: "test $(stat -c %h mnt/b/0/0/0) = 1; " + pairCheck,
		},
		{
			name:  "snap, hard links",
			run:   "$SNAP -C linked mount -q main ../mnt; " + readPair,
			check: "test $(stat -c %h mnt/b/0/0/0) = 2; " + pairCheck,
		},
	}},
	{
		name: "Commit of one changed file, in a mount", needs: "tree", quick: true, charted: true,
		setUp:    packed + gitWatches + "$SNAP -C tree label -q mounted; $SNAP -C tree mount -q mounted ../mnt",
		tearDown: "$SNAP unmount -q mnt; $SNAP -C tree label -q -d mounted",
		contenders: []contender{
			{
				name:   "snap",
				before: "date +%s%N >> mnt/bench/a/b/edited",
				run:    "cd mnt; $SNAP commit -q -m one",
				check:  "$SNAP -C tree cat mounted:bench/a/b/edited | cmp - mnt/bench/a/b/edited",
			},
			gitCommitsOne,
		},
	},
	{name: "Mount of Go's src: read all", charted: true, setUp: goSource, contenders: []contender{
		{name: "snap", before: snapMount, run: readAll, check: readCheck + snapUnmount},
		{name: "fuse-overlayfs", before: overlayMount, run: readAll, check: readCheck + overlayUnmount},
	}},
	{name: "Mount of Go's src: read all again", setUp: goSource, contenders: []contender{
		{name: "snap", before: snapMount + readAll, run: readAll, check: readCheck + snapUnmount},
		{name: "fuse-overlayfs", before: overlayMount + readAll, run: readAll, check: readCheck + overlayUnmount},
	}},
	{name: "Mount of Go's src: untar", setUp: goSource, contenders: []contender{
		{name: "snap", before: snapMount, run: untar, check: untarCheck + snapUnmount},
		{name: "fuse-overlayfs", before: overlayMount, run: untar, check: untarCheck + overlayUnmount},
	}},
	{name: "go build with a cold cache", setUp: module, tearDown: "rm -rf built", contenders: []contender{
		{name: "a plain directory", before: emptyCache, run: "cd module; " + build, check: "test -x built/program"},
		{
			name:   "snap exec --fs",
			before: emptyCache,
			run:    `cd module; $SNAP exec -q --fs main --allow-write "$SCRATCH/built" -- ` + build,
			check:  "test -x built/program",
		},
	}},
}
