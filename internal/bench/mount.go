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
)

var mountCases = []benchmark{
	{
		name: "Mount and read the first file", needs: "tree", quick: true,
		setUp: committed + "\ngit repack -qad; cd ..; mkdir ten; cd ten; for i in 0 1 2 3 4 5 6 7 8 9; do echo $i > $i; done; $SNAP init -q; $SNAP commit -q",
		contenders: []contender{
			{"snap, the tree", "", "$SNAP -C tree mount -q main ../mnt; cat mnt/bench/a/b/edited > out", "$SNAP unmount -q mnt; cmp out tree/bench/a/b/edited"},
			{"snap, ten files", "", "$SNAP -C ten mount -q main ../mnt; cat mnt/5 > out", "$SNAP unmount -q mnt; cmp out ten/5"},
		},
	},
	{name: "Have a fork of the tree ready", needs: "tree", setUp: committed + "\ngit repack -qad", tearDown: "rm -rf fork", contenders: []contender{
		{"snap mount", "", "$SNAP -C tree mount -q main ../mnt; cat mnt/bench/a/b/edited > out", "$SNAP unmount -q mnt; cmp out tree/bench/a/b/edited"},
		{"snap checkout", "rm -rf fork", "$SNAP -C tree checkout -q main ../fork", "cmp fork/bench/a/b/edited tree/bench/a/b/edited"},
		{"git checkout", "rm -rf fork; git clone -qsn tree fork", "git -C fork checkout -q", "cmp fork/bench/a/b/edited tree/bench/a/b/edited"},
	}},
	{name: "Mount of Go's src: read all", setUp: goSource, contenders: []contender{
		{"snap", snapMount, readAll, readCheck + snapUnmount},
		{"fuse-overlayfs", overlayMount, readAll, readCheck + overlayUnmount},
	}},
	{name: "Mount of Go's src: read all again", setUp: goSource, contenders: []contender{
		{"snap", snapMount + readAll, readAll, readCheck + snapUnmount},
		{"fuse-overlayfs", overlayMount + readAll, readAll, readCheck + overlayUnmount},
	}},
	{name: "Mount of Go's src: untar", setUp: goSource, contenders: []contender{
		{"snap", snapMount, untar, untarCheck + snapUnmount},
		{"fuse-overlayfs", overlayMount, untar, untarCheck + overlayUnmount},
	}},
}
