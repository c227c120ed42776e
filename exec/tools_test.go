package exec_test

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

const newRepository = `git config --global user.name T; git config --global user.email t@example.com
	git init -q ../main; cd ../main; mkdir sub; touch sub/f; git add -A; git commit -qm first
	`

func TestGitCommitsFromAWorktreeThatCannotWriteHooks(t *testing.T) {
	everyUser(t, func(w *world) {
		w.need("git")
		w.sh(newRepository + `git pack-refs --all; git worktree add -q ../linked; snap init -q ../linked`)
		w.prints(`cd ../linked; snap exec -q -- sh -c 'echo 1 > sub/f; git commit -qam second'; git log -1 --format=%s`, "second")
		for _, script := range []string{"echo x > hooks/pre-commit", "echo x >> config", "rm config", "touch index.lock"} {
			w.sh(`cd ../linked; ! snap exec -- sh -c 'cd ../main/.git; `+script+`'`, "Permission denied", "--allow-write")
		}
		w.sh(`cd ../main/.git; rm -r logs; ln -s "$HOME/other" logs; cd ../../linked; ! snap exec -- touch ../other/new`, "Permission denied")
	})
}

func TestGitCommitsFromASubfolder(t *testing.T) {
	everyUser(t, func(w *world) {
		w.need("git")
		w.prints(newRepository+`cd sub; snap init -q; snap exec -q -- sh -c 'echo 1 > f; git commit -qam second' 2>/dev/null; git log -1 --format=%s`, "second")
		w.sh(`cd ../main/sub; ! snap exec -- touch ../beside`, "Permission denied")
	})
}

// toolchainWorld is for this user only, since a toolchain may be in a home folder.
func toolchainWorld(t *testing.T, program string) *world {
	t.Parallel()
	assert.NoError(t, errBuild)
	needLandlock(t, 3)
	w := newWorld(t)
	rustup := cmp.Or(os.Getenv("RUSTUP_HOME"), os.Getenv("HOME")+"/.rustup")
	w.env = append(w.env, "RUSTUP_HOME="+rustup, "TOOLS="+filepath.Dir(testenv.Need(t, program)))
	return w
}

func TestJavaHasATemporaryFolder(t *testing.T) {
	w := toolchainWorld(t, "javac")
	w.write("T.java", `class T { public static void main(String[] a) throws Exception { java.io.File.createTempFile("snap", ""); System.out.println("made"); } }`)
	w.sh("snap exec -- $TOOLS/java T.java >&2", "made")
}

func TestCargoHasACacheAndKeepsItsSettings(t *testing.T) {
	w := toolchainWorld(t, "cargo")
	w.sh("mkdir src ../.cargo-elsewhere")
	w.write("../.cargo-elsewhere/config.toml", "[alias]\nmine = \"build --offline\"\n")
	w.write("Cargo.toml", "[package]\nname = \"p\"\nversion = \"0.1.0\"\n")
	w.write("src/lib.rs", "")
	w.sh(`PATH=$PATH:$TOOLS CARGO_HOME=$HOME/.cargo-elsewhere snap exec -- sh -ec 'cargo mine; test -e $CARGO_HOME/.package-cache'`, "Finished")
}
