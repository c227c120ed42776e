//go:build linux

package exec_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"net"
	"os"
	"testing"
)

func TestRenameAndLinkAcrossFolders(t *testing.T) {
	everyUser(t, func(w *world) {
		w.need("python3")
		w.sh(`mkdir x y; echo f > x/f; snap exec python3 -c 'import os; os.rename("x/f", "y/f"); os.link("y/f", "x/g")'`)
		w.prints("stat -c %h y/f; snap cat HEAD:x/g", "2\nf")
	})
}

func TestWorkspaceOrPointerDestroyed(t *testing.T) {
	everyUser(t, func(w *world) {
		w.sh(`snap init ../other; cp -r ../other/.snap ../pointer`)
		for _, damage := range []string{"find . -mindepth 1 -delete", "rm a; cp -f ../pointer/* .snap/"} {
			w.sh(`snap exec --result ../r.json sh -c '` + damage + `'`)
			w.prints(`snap -C / --store "$STORE" id --commit main`, w.result("../r.json").Commit)
			w.prints("test ! -e a; snap revert -q; cat a b", "a\nb")
		}
	})
}

func TestStoreAndSiblingsAreOutOfReach(t *testing.T) {
	everyUser(t, func(w *world) {
		w.env = append(w.env, "SPANS="+w.sh(`printf %s "$STORE/spans"`))
		w.sh("snap config --global user.name Test")
		for _, script := range []string{"echo x > ../other/new", "echo x >> ../other/file", "rm ../other/file", "echo x > ~/new"} {
			w.denied("", script)
		}
		for _, flags := range []string{"", "--allow-write ~", "--restrict-reads --allow-read / --allow-write ~/.local"} {
			for _, script := range []string{
				"touch $STORE/new", "cat $SPANS", "rm $SPANS", "mv ~/.local ~/moved", "touch ~/.local/share/snap/paths/new",
				"echo x >> ~/.config/snap/config.toml",
			} {
				w.denied(flags, script)
			}
		}
		w.prints("snap exec cat ../other/file", "secret")
		w.sh("snap exec --allow-write ~ touch ../other/new", "nothing can be added or removed")
		w.sh("snap exec --no-sandbox touch ~/new")
		w.exits(125, "snap exec --allow-write $STORE/packs true", "snap's own")
		w.exits(125, "XDG_CONFIG_HOME=$PWD/config snap exec true", "cannot protect", "--no-sandbox")
		w.exits(125, "cd ~; snap init; snap exec true", "cannot protect", "--no-sandbox")
	})
}

func TestSandboxSettings(t *testing.T) {
	everyUser(t, func(w *world) {
		w.sh("snap config sandbox.allow-write '~/other'; snap exec touch ../other/new")
		w.sh("snap config sandbox.enabled false; snap exec touch ~/new")
		w.denied("--restrict-reads", "touch ~/newer")
		w.exits(125, "snap exec --no-sandbox --no-network true", "need the sandbox")
	})
}

func TestRestrictReads(t *testing.T) {
	everyUser(t, func(w *world) {
		w.denied("--restrict-reads", "cat ../other/file")
		w.denied("--restrict-reads", "ls ../other")
		w.prints("snap exec --restrict-reads --allow-read ../other cat a ../other/file", "a\nsecret")
		w.prints("snap exec --restrict-reads cat /dev/stdin < ../other/file", "secret")
		w.denied("--restrict-reads --allow-read ../other", "touch ../other/new")
	})
}

func TestSockets(t *testing.T) {
	everyUser(t, func(w *world) {
		w.need("python3")
		needLandlock(w.T, 4)
		listen := func(network, address string) net.Addr {
			l, err := net.Listen(network, address)
			if err != nil {
				w.Fatal(err)
			}
			w.Cleanup(func() { _ = l.Close() })
			return l.Addr()
		}
		port := listen("tcp", "127.0.0.1:0").(*net.TCPAddr).Port
		tcp := fmt.Sprintf(`python3 -c 'import socket; socket.socket().connect(("127.0.0.1", %d))'`, port)
		w.sh("snap exec " + tcp)
		w.exits(1, "snap exec --no-network "+tcp, "Permission denied", "only part of the network")
		if landlock() >= 9 {
			listen("unix", w.home+"/other/s")
			unix := `python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect("../other/s")'`
			w.exits(1, "snap exec "+unix, "Permission denied")
			w.sh("snap exec --allow-write ../other/s " + unix)
		}
		if landlock() >= 10 {
			udp := `python3 -c 'import socket; socket.socket(type=socket.SOCK_DGRAM).bind(("127.0.0.1", 0))'`
			w.sh("snap exec " + udp)
			w.exits(1, "snap exec --no-network "+udp, "Permission denied")
		}
	})
}

func TestPrivateFoldersAndStreams(t *testing.T) {
	everyUser(t, func(w *world) {
		w.prints(`snap exec sh -ec 'mkdir -p $TMPDIR/x/y; touch $TMPDIR/x/y/z; chmod 0 $TMPDIR/x/y; chmod 500 $TMPDIR/x $TMPDIR'; ls ~/tmp`, "")
		w.prints(`snap exec sh -c 'echo kept > $XDG_CACHE_HOME/f'; snap exec sh -c 'cat $XDG_CACHE_HOME/f'`, "kept")
		w.exits(1, `cd ../other; snap init; snap exec sh -c 'cat $XDG_CACHE_HOME/f'`, "No such file")
		w.prints(`GOCACHE=~/other/c snap exec --allow-write ~/other printenv GOCACHE`, w.home+"/other/c")
		w.prints(`snap exec -q sh -ec 'echo o > /dev/stdout; echo e > /dev/stderr; : > /dev/null' > ~/o 2> ~/e; cat ~/o; tail -1 ~/e`, "o\ne")
		w.denied("< ../other/file", "echo x > /dev/stdin")
	})
}

func TestMakeGitAndPython(t *testing.T) {
	everyUser(t, func(w *world) {
		w.need("make")
		w.need("git")
		w.need("python3")
		w.write("Makefile", "out: a\n\tt=$$(mktemp) && cp a $$t && mv $$t out\n")
		w.prints("snap exec make -s -j2; snap cat HEAD:out", "a")
		w.prints(`snap exec sh -ec 'git init -q; git add .; git -c user.name=T -c user.email=t@example.com commit -qm One'; git log --format=%s`, "One")
		w.write("script.py", `import multiprocessing, os, tempfile
with multiprocessing.Lock(), tempfile.TemporaryFile(), open("made", "w") as f:
    f.write(str(os.isatty(os.openpty()[1])))
`)
		w.prints("snap exec python3 script.py; snap cat HEAD:made", "True")
	})
}

func TestGoTestWithAModuleToFetch(t *testing.T) {
	everyUser(t, func(w *world) {
		w.need("go")
		var archive bytes.Buffer
		z := zip.NewWriter(&archive)
		f, _ := z.Create("example.com/dep@v1.0.0/dep.go")
		fmt.Fprint(f, "package dep\n")
		if err := z.Close(); err != nil {
			w.Fatal(err)
		}
		w.sh("mkdir -p ../proxy/example.com/dep/@v")
		w.write("../proxy/example.com/dep/@v/v1.0.0.zip", archive.String())
		w.write("../proxy/example.com/dep/@v/v1.0.0.mod", "module example.com/dep\n")
		w.write("../proxy/example.com/dep/@v/v1.0.0.info", `{"Version":"v1.0.0"}`)
		w.write("go.mod", "module m\ngo 1.18\nrequire example.com/dep v1.0.0\n")
		w.write("m.go", "package m\nimport _ \"example.com/dep\"\n")
		// A test file costs a build of the standard library in the empty cache.
		if os.Getenv("CI") == "true" {
			w.write("m_test.go", "package m\nimport \"testing\"\nfunc TestTemp(t *testing.T) { t.TempDir() }\n")
		}
		w.sh("GOPROXY=file://$HOME/proxy GOSUMDB=off GOTOOLCHAIN=local GOFLAGS='-mod=mod -modcacherw' snap exec go test -vet=off ./...")
		w.sh("snap cat HEAD:go.sum | grep example.com/dep; ls ~/.local/share/snap/cache/*/go/pkg/mod/example.com/dep@v1.0.0/dep.go")
	})
}
