package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/snap/snap/test/testenv"
)

// newUsersShell is a shell in a folder that all can enter. In its scripts, `as UID GID SCRIPT` runs as that user.
func newUsersShell(t *testing.T) *shell {
	if os.Geteuid() != 0 {
		t.Skip("only root can become other users")
	}
	testenv.Need(t, "setpriv")
	sh := newShell(t)
	sh.environ = append(sh.environ, "ROOT="+sh.root, "PATH="+filepath.Join(sh.root, "bin")+":"+os.Getenv("PATH"))
	sh.must(`cd ..; umask 022; mkdir bin; cp "$(command -v snap)" bin; chmod 755 . .. bin/snap; mkdir -m 1777 users
cat > bin/as <<'END'
#!/bin/sh
cd $ROOT/users
HOME=$PWD/home$1 SNAP_HOME=$PWD/snap$1 TMPDIR=$PWD exec setpriv --reuid $1 --regid $1 --groups $2 sh -ec "$3"
END
chmod 755 bin/as`)
	return sh
}

func TestAnotherUserCanReadNothing(t *testing.T) {
	sh := newUsersShell(t)
	sh.must(`as 4001 4001 'umask 022; mkdir -m 700 work; mkdir existing $SNAP_HOME; mkdir $SNAP_HOME/other
cd work; mkdir a b; echo private > a/f; echo private > b/f
snap init -q a; snap -C a commit -q; snap -C a exec -- true
snap init -q b --store ../existing; snap -C b commit -q
snap init -q --bare ../bare; snap -C a push -q $PWD/../bare
snap clone -q ../bare clone; snap -C a bundle create -q ../../all.bundle'`)
	sh.prints(`as 4002 4002 'ls all.bundle; find . -type f -readable 2>/dev/null || true'`, "all.bundle\n")
	sh.exits(1, `as 4002 4002 'snap --store bare log'`, "permission denied")
	sh.exits(1, `mkdir -m 777 ../users/roots; as 4002 4002 'snap init --bare roots'`, "not your own folder")
}

func TestAGroupSharesAStore(t *testing.T) {
	sh := newUsersShell(t)
	sh.must(`as 4001 4000 'umask 077; mkdir team; chgrp 4000 team; snap init -q --bare --shared team
snap init -q one --store team; cd one; echo 1 > f; snap commit -q --request-id a; snap exec -- touch g; snap runs
snap config gc.retention 1d; snap remote add up http://:` + testToken + `@127.0.0.1:1; snap gc'`)
	sh.must(`as 4002 4000 'umask 077; snap init -q two --store team; cd two; snap pull -q --local; snap exec -- touch h; snap runs; snap tag v1
snap config gc.retention 2d; snap remote add other /nowhere; snap gc --retention 0 --all; snap fsck
cd ..; snap clone -q team three; cd three; echo 3 > f; snap commit -q; snap push -q'`)
	sh.prints(`as 4001 4000 'cd one; snap pull -q --local; snap gc -q; snap runs -q >/dev/null; cat f h'`, "3\n")
	sh.prints(`as 4001 4000 'grep -rl `+testToken+` team'`, "team/tokens-4001.json\n")
	sh.prints(`as 4002 4000 'grep -rls `+testToken+` team || true'`, "")
	sh.exits(1, `as 4003 4003 'snap --store team log'`, "permission denied")
	sh.exits(1, `as 4001 4000 'snap init -q --bare own; snap init --bare --shared own'`, "keeps its modes")
}

func TestAnOpenStoreKeepsItsModesAndHidesItsTokens(t *testing.T) {
	sh := newShell(t)
	url, heard := listener(t)
	sh.must(`umask 022; cd $SNAP_HOME/stores/*; chmod 755 .; echo '{"origin": "http://:old@` + url[len("http://"):] + `"}' > remotes.json`)
	sh.prints(`snap status >/dev/null; cd $SNAP_HOME/stores/*; stat -c %a . $(grep -rl :old@ .)`, "755\n600\n")
	sh.exits(1, "snap fetch")
	if got := heard(); len(got) != 1 || got[0] != "Bearer old" {
		t.Errorf("the remote was sent %q", got)
	}
}
