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
	warm      = "cd tree; find . -name .git -prune -o -type f -exec cat {} + > /dev/null\n"
	sameFiles = `cd tree; if [ -d .git ]; then test "$($SNAP ls -r | grep -vc '/$')" -ge "$(git ls-files | wc -l)"; fi; $SNAP id --dir . --against HEAD`
	committed = copyTree + `cd tree
[ -d .git ] || git init -q
git add -A; git commit -q --allow-empty -m base
$SNAP init -q; $SNAP commit -q --allow-empty -m base`
	edit      = "date +%s%N >> tree/bench/a/b/edited"
	snapHasIt = `cd tree; $SNAP cat HEAD:bench/a/b/edited | cmp - bench/a/b/edited`
)

var treeCases = []benchmark{
	{name: "First commit of the tree", needs: "tree", setUp: copyTree, contenders: []contender{
		{"snap", warm + `rm -rf "$SNAP_HOME" .snap; $SNAP init -q`, "cd tree; $SNAP commit -q -m first", sameFiles},
		{"git", warm + "rm -rf .git; git init -q", "cd tree; git add -A; git commit -q -m first", `cd tree; test -z "$(git status --porcelain)"`},
	}},
	{name: "Commit of one changed file", needs: "tree", quick: true, setUp: committed, contenders: []contender{
		{"snap", edit, "cd tree; $SNAP commit -q -m one", snapHasIt},
		{"git", edit, "cd tree; git add -A; git commit -q -m one", "cd tree; git show HEAD:bench/a/b/edited | cmp - bench/a/b/edited"},
	}},
	{name: "Clean status", needs: "tree", quick: true, setUp: committed, contenders: []contender{
		{"snap", "", "cd tree; $SNAP status -s > ../out", "test ! -s out"},
		{"git", "", "cd tree; git status -s > ../out", "test ! -s out"},
	}},
	{name: "A recorded command that changes nothing", needs: "tree", quick: true, setUp: committed, contenders: []contender{
		{"snap status", "", "cd tree; $SNAP status -s > ../out", "test ! -s out"},
		{"snap exec -- true", "", "cd tree; $SNAP exec -q --result ../out -- true", `grep -q '"exit_code": *0' out; rm out`},
	}},
}
