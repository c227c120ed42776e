package main

// Debian's kernel source ends its .gitignore with rules that ignore everything.
const setUp = `
git config --global user.name bench
git config --global user.email bench@example.com
git config --global core.untrackedCache true
git config --global checkout.workers 0
git config --global gc.auto 0
git config --global maintenance.auto false
cp -a "$TREE" tree
rm -rf tree/.git tree/.snap
if [ -f tree/.gitignore ]; then sed -i '/^# Debian packaging/,$d' tree/.gitignore; fi
mkdir -p tree/bench/a/b
echo start > tree/bench/a/b/edited
`

const (
	warm      = "cd tree; find . -name .git -prune -o -type f -exec cat {} + > /dev/null\n"
	sameFiles = `cd tree; if [ -d .git ]; then test "$($SNAP ls -r | grep -vc '/$')" -ge "$(git ls-files | wc -l)"; fi; $SNAP id --dir . --against HEAD`
	committed = `cd tree
[ -d .git ] || git init -q
git add -A; git commit -q --allow-empty -m base
$SNAP init -q; $SNAP commit -q --allow-empty -m base`
	edit      = "date +%s%N >> tree/bench/a/b/edited"
	snapHasIt = `cd tree; $SNAP cat HEAD:bench/a/b/edited | cmp - bench/a/b/edited`
)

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

var cases = []benchmark{
	{name: "First commit of the tree", contenders: []contender{
		{"snap", warm + `rm -rf "$SNAP_HOME" .snap; $SNAP init -q`, "cd tree; $SNAP commit -q -m first", sameFiles},
		{"git", warm + "rm -rf .git; git init -q", "cd tree; git add -A; git commit -q -m first", `cd tree; test -z "$(git status --porcelain)"`},
	}},
	{name: "Commit of one changed file", quick: true, setUp: committed, contenders: []contender{
		{"snap", edit, "cd tree; $SNAP commit -q -m one", snapHasIt},
		{"git", edit, "cd tree; git add -A; git commit -q -m one", "cd tree; git show HEAD:bench/a/b/edited | cmp - bench/a/b/edited"},
	}},
	{name: "Clean status", quick: true, setUp: committed, contenders: []contender{
		{"snap", "", "cd tree; $SNAP status -s > ../out", "test ! -s out"},
		{"git", "", "cd tree; git status -s > ../out", "test ! -s out"},
	}},
	{name: "A recorded command that changes nothing", quick: true, setUp: committed, contenders: []contender{
		{"snap status", "", "cd tree; $SNAP status -s > ../out", "test ! -s out"},
		{"snap exec -- true", "", "cd tree; $SNAP exec -q --result ../out -- true", `grep -q '"exit_code": *0' out; rm out`},
	}},
	{
		name:  "A 10 GiB random file",
		setUp: "mkdir big; head -c 10G /dev/urandom > big/file",
		contenders: []contender{
			{"snap commit", "rm -rf big-home big-out big/.snap; SNAP_HOME=$SCRATCH/big-home $SNAP init -q big", "SNAP_HOME=$SCRATCH/big-home $SNAP -C big commit -q", ""},
			{"snap checkout", "", "SNAP_HOME=$SCRATCH/big-home $SNAP -C big checkout -q main $SCRATCH/big-out", "cmp big/file big-out/file"},
			{"cp and sync", "rm -rf big-out", "cp big/file big-out; sync big-out", "cmp big/file big-out"},
		},
		tearDown: "rm -rf big big-home big-out",
	},
	{
		name: "Mount and read the first file", quick: true,
		setUp: committed + "\ngit repack -qad; cd ..; mkdir ten; cd ten; for i in 0 1 2 3 4 5 6 7 8 9; do echo $i > $i; done; $SNAP init -q; $SNAP commit -q",
		contenders: []contender{
			{"snap, the tree", "", "$SNAP -C tree mount -q main ../mnt; cat mnt/bench/a/b/edited > out", "$SNAP unmount -q mnt; cmp out tree/bench/a/b/edited"},
			{"snap, ten files", "", "$SNAP -C ten mount -q main ../mnt; cat mnt/5 > out", "$SNAP unmount -q mnt; cmp out ten/5"},
		},
	},
	{name: "Have a fork of the tree ready", setUp: committed + "\ngit repack -qad", tearDown: "rm -rf fork", contenders: []contender{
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
