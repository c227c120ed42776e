#!/bin/sh
# Makes the packages in dist. `make dist` runs it, with VERSION, LDFLAGS and TARGETS set.
set -eu
umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -rf dist
mkdir dist
SOURCE_DATE_EPOCH=$(git log -1 --format=%ct 2>/dev/null || date +%s)
export SOURCE_DATE_EPOCH

# lay NAME makes $work/NAME: all of an installation under that name but the program.
lay() {
	docs=$work/$1/share/doc/$1
	mkdir -p "$work/$1/bin" "$docs"
	ln -s "$1" "$work/$1/bin/git-snap"
	ln -s "$1" "$work/$1/bin/git-remote-snap"
	go run ./tools/manual "$1" "$work/$1/share"
	ln -s "$1.1" "$work/$1/share/man/man1/git-snap.1"
	cp -R README.md LICENSE docs "$docs"
	go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/snap | sort -u | while read -r module dir; do
		find "$dir" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) | sort | while read -r file; do
			printf '\n== %s: %s ==\n\n' "$module" "${file##*/}"
			cat "$file"
		done
	done >"$docs/THIRD-PARTY"
}
lay snap
# Ubuntu's snapd owns /usr/bin/snap, so the Debian package goes by another name.
lay snap-vcs

for target in $TARGETS; do
	os=${target%/*} arch=${target#*/}
	name=snap-$VERSION-$os-$arch
	cp -PR "$work/snap" "$work/$name"
	GOOS=$os GOARCH=$arch go build -ldflags "-s -w $LDFLAGS" -o "$work/$name/bin/snap" ./cmd/snap
	tar -C "$work" --owner=0 --group=0 -czf "dist/$name.tar.gz" "$name"
	[ "$os" = linux ] || continue

	case $VERSION in
	v[0-9]*) release=${VERSION#v} ;;
	*) release=0~$VERSION ;;
	esac
	deb=$work/deb-$arch
	mkdir -p "$deb/DEBIAN"
	cp -PR "$work/snap-vcs" "$deb/usr"
	cp "$work/$name/bin/snap" "$deb/usr/bin/snap-vcs"
	cat >"$deb/DEBIAN/control" <<-END
		Package: snap-vcs
		Version: $release
		Architecture: $arch
		Maintainer: The snap project
		Installed-Size: $(du -sk "$deb/usr" | cut -f1)
		Recommends: fuse3, ca-certificates
		Section: vcs
		Priority: optional
		Description: version control for what programs do to files
		 It records what a command, a build or a coding agent changed in a directory,
		 and undoes one change among many. Run it as snap-vcs, or as git snap.
	END
	dpkg-deb --root-owner-group -Zgzip --build "$deb" "dist/snap-vcs_${release}_$arch.deb" >/dev/null
done
(cd dist && sha256sum -- * >"$work/sums")
mv "$work/sums" dist/SHA256SUMS
ls dist
