#!/bin/sh
# Installs the committed snap in each way that a user can, and has each copy do the main job.
# It needs the packages of `make dist`.
set -eu
project=$(pwd)
version=$(git describe --tags --always)
arch=$(go env GOARCH)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# works BIN COMMAND... runs COMMAND with only BIN and the system on PATH, in an empty home.
works() (
	HOME=$(mktemp -d "$work/home-XXXXXX") PATH=$1:/usr/bin:/bin
	unset XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME SNAP_HOME SNAP_STORE
	shift
	mkdir "$HOME/site" && cd "$HOME/site" && seq 9 >page
	"$@" init 2>&1 | grep -qF "\`$* commit\`"
	"$@" commit -q
	"$@" exec -q --run bad -- sed -i 1d page
	"$@" exec -q --run good -- sh -c 'echo 10 >>page'
	"$@" explain page 2>&1 | grep -q 'run bad'
	"$@" revert -q --run bad
	seq 10 | cmp - page
	hooksWork "$@"
	timelineWorks "$@"
	if command -v git-remote-snap >/dev/null; then
		git clone -q "snap::$HOME/site" ../copy
		cmp page ../copy/page
	fi
	echo "ok: $("$@" version), as $*"
)

# hooksWork COMMAND... plays an agent that deletes an ignored file. It runs the installed hook with snap off the PATH.
hooksWork() {
	echo .env >.gitignore && echo key >.env
	"$@" agent install -q claude >/dev/null
	hook=$(python3 -c 'import json; print(json.load(open(".claude/settings.local.json"))["hooks"]["PreToolUse"][0]["hooks"][0]["command"])')
	event='{"session_id":"1","transcript_path":"t","cwd":"%s","hook_event_name":"%s","tool_name":"Bash","tool_use_id":"1","tool_input":{"command":"rm .env"}}'
	printf "$event" "$PWD" PreToolUse | PATH=/nonexistent /bin/sh -c "$hook"
	rm .env
	printf "$event" "$PWD" PostToolUse | PATH=/nonexistent /bin/sh -c "$hook"
	"$@" undo -q
	grep -qx key .env
}

# timelineWorks COMMAND... finds that step on the first page of the timeline.
timelineWorks() {
	mkfifo ../address
	"$@" ui -q --no-open >../address &
	server=$!
	trap 'kill $server' EXIT
	read -r url <../address
	curl -qsfL --noproxy '*' -c ../cookies -o ../timeline "$url"
	grep -qF 'Bash: rm .env' ../timeline
}

isVersion() { "$1" version | grep -qE "^snap version $version(-dirty)?\$"; }

git clone -q "file://$project" "$work/clone"
make -s -C "$work/clone" install BINDIR="$work/made"
isVersion "$work/made/snap"
works "$work/made" snap
works "$work/made" git snap
make -s -C "$work/clone" install BINDIR="$work/renamed" NAME=snap-vcs
[ ! -e "$work/renamed/snap" ]
works "$work/renamed" snap-vcs
(cd "$work/clone" && GOBIN=$work/go go install ./cmd/snap)
"$work/go/snap" version | grep -qF "$(git describe --tags --exact-match 2>/dev/null || git rev-parse --short=12 HEAD)"
works "$work/go" snap
for bin in made renamed; do [ -x "$work/$bin/git-remote-snap" ]; done

(cd dist && sha256sum --quiet -c SHA256SUMS)
mkdir "$work/archive"
tar -C "$work/archive" --strip-components=1 -xzf dist/snap-*-linux-"$arch".tar.gz
isVersion "$work/archive/bin/snap"
[ -x "$work/archive/bin/git-remote-snap" ]
works "$work/archive/bin" snap
grep -q 'no\\*-sandbox' "$work/archive/share/man/man1/snap-exec.1"

dpkg-deb -x dist/snap-vcs_*_"$arch".deb "$work/deb"
[ -z "$(find "$work/deb" -name snap -o -name _snap -o -name 'snap.*')" ]
isVersion "$work/deb/usr/bin/snap-vcs"
[ -x "$work/deb/usr/bin/git-remote-snap" ]
works "$work/deb/usr/bin" snap-vcs
works "$work/deb/usr/bin" git snap
bash -c ". '$work/deb/usr/share/bash-completion/completions/snap-vcs' && complete -p snap-vcs" >/dev/null

# The SDK's examples, in a module of their own.
mkdir "$work/program" && cd "$work/program"
cp "$work/clone/go.sum" "$work/clone/repo/example_test.go" .
module=$(cd "$work/clone" && go list -m)
go mod init example.com/program 2>/dev/null
go mod edit -require "$module@v0.0.0" -replace "$module=$work/clone"
go test -mod=mod -vet=off .
