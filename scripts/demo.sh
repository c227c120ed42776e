#!/bin/sh
# Shows snap at work on a scratch copy of Go's net package, and checks each claim.
set -eu
PATH=$(cd "$(dirname "$0")/../bin" && pwd):$PATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export SNAP_HOME="$scratch/home" XDG_CONFIG_HOME="$scratch/config" SNAP_PAGER=cat
unset SNAP_STORE SNAP_RUN
original=$(go env GOROOT)/src/net
cp -RL "$original" "$scratch/net"
chmod -R u+w "$scratch/net"
cd "$scratch/net"

title() { printf '\n\n== %s ==\n' "$1"; }
run() { printf '\n$ %s\n' "$1" && eval "$1"; }
# fails runs a command that must exit with the given code.
fails() {
	code=0
	run "$2" || code=$?
	echo "(exit $code)"
	[ "$code" = "$1" ]
}

title "Snapshot a real tree"
run 'snap init'
run 'snap commit -m "Go: package net"'
run 'snap tag start'

title "Work on two labels, and merge them"
run 'snap switch -c docs'
run 'echo "// Reviewed." >> http/server.go; snap commit -m "Review the server"'
run 'snap switch main'
run 'mv http/server.go http/serve.go; snap commit -m "Rename the server"'
run 'snap merge docs'
run 'tail -n 1 http/serve.go'

title "A stale push is rejected; pull, and push again"
run 'cp -Rp . ../second'
run 'echo first > NOTES; snap commit -m "Add notes"'
run 'cd ../second; echo second > TODO'
fails 3 'snap push'
run 'snap pull'
run 'snap commit -m "Add a list"; snap push --label release'
run 'snap log --graph --oneline --all'

title "Reset, and get every byte back"
run 'cd ../net; snap reset start'
run 'snap id --dir . --against start'
diff -r -x .snap "$original" .
echo "diff -r finds no difference from the original."

title "Overnight: three runs, one of them bad"
run "snap exec --run notes -- sh -c 'echo \"// Checked overnight.\" >> url/url.go'"
run "snap exec --run tidy -- sh -c 'sed -i.old \"s/^package url/package uri/\" url/url.go; rm url/url.go.old pipe.go'"
run "snap exec --run more -- sh -c 'echo \"// And again.\" >> url/url.go; echo done > REPORT'"

title "The morning after"
run 'snap runs'
run 'snap explain url/url.go'
run 'snap show --run tidy --stat'
run 'snap revert --run tidy'
run 'snap diff start HEAD'
grep -q '^package url' url/url.go
grep -q 'And again' url/url.go
cmp "$original/pipe.go" pipe.go
echo
echo "The bad run is undone, and the work before and after it is intact."

title "What git cannot restore: a run deletes ignored files and .git"
mkdir "$scratch/app"
cd "$scratch/app"
export GIT_AUTHOR_NAME=Demo GIT_AUTHOR_EMAIL=demo@example.com GIT_COMMITTER_NAME=Demo GIT_COMMITTER_EMAIL=demo@example.com
export GIT_CONFIG_GLOBAL=/dev/null
git init -q -b main
printf '.env\nnode_modules/\n' >.gitignore
echo API_KEY=not-a-real-key >.env
cp -RL "$original/http" node_modules
chmod -R u+w node_modules
git add .
git commit -q -m "Never pushed"
cp -Rp . ../app-before
run 'snap init'
run 'snap exec --run clean-up -- rm -rf node_modules .env .git'
run 'snap undo'
run 'git fsck && git log --oneline'
diff -r -x .snap -x .git ../app-before .
[ "$(git rev-parse HEAD)" = "$(git -C ../app-before rev-parse HEAD)" ]
echo
echo "The ignored files and the unpushed commit are back."
