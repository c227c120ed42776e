package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/snap/snap/test/testenv"
)

const testToken = "0123456789secret"

// servedWithToken serves the shell's store, and returns its URL without and with the token.
func (sh *shell) servedWithToken() (public, private string) {
	sh.must("echo 'me read-write " + testToken + "' > ../tokens; chmod 600 ../tokens")
	public = sh.serve("--tokens ../tokens")
	return public, strings.Replace(public, "://", "://:"+testToken+"@", 1)
}

func TestASecretInAURLIsNeitherSavedNorPrinted(t *testing.T) {
	sh := newShell(t)
	testenv.Need(t, "git")
	sh.environ = append(sh.environ, "AWS_ENDPOINT_URL=http://127.0.0.1:1", "AWS_EC2_METADATA_DISABLED=true")
	public, private := sh.servedWithToken()
	for script, code := range map[string]int{
		"snap --store " + private + " log":                     0,
		"snap --store " + private + " status --json":           1,
		"snap init ../second --json --store " + private:        0,
		"snap " + private:                                      2,
		"snap show " + private:                                 1,
		"snap --store s3://k:" + testToken + "@b log":          1,
		"snap --store s3://k:a/" + testToken + "@b log --json": 1,
		"snap remote add b s3://k:" + testToken + "@b":         1,
		"git clone snap::" + private + " ../refused":           128,
	} {
		if out := sh.exits(code, script); strings.Contains(out, testToken) {
			t.Errorf("%s printed:\n%s", script, out)
		}
	}
	sh.exits(1, "snap -C ../second log main", "no bearer token")
	sh.exits(0, "snap -C ../second --store "+private+" pull -q; cat ../second/f", "8")
	sh.exits(0, "SNAP_TOKEN="+testToken+" git clone -q snap::"+public+" ../cloned; cat ../cloned/f", "8")
	sh.prints("cd ..; grep -rl "+testToken+" .; ls $SNAP_HOME/remotes | grep -c .", "./tokens\n1\n")
}

// listener stands for a server, and returns the credentials that it has been sent since it was last asked.
func listener(t *testing.T) (url string, heard func() []string) {
	var mutex sync.Mutex
	var sent []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		sent = append(sent, r.Header.Get("Authorization"))
		w.WriteHeader(http.StatusUnauthorized)
	}))
	t.Cleanup(server.Close)
	return server.URL, func() []string {
		mutex.Lock()
		defer mutex.Unlock()
		all := slices.Compact(sent)
		sent = nil
		return all
	}
}

func TestARemoteGetsNoTokenButItsOwn(t *testing.T) {
	sh := newShell(t)
	first, heardFirst := listener(t)
	second, heardSecond := listener(t)
	sh.environ = append(sh.environ, "SNAP_TOKEN=general")
	expect := func(script string, heard func() []string, want string) {
		t.Helper()
		sh.exits(1, script)
		if got := heard(); !slices.Equal(got, []string{want}) {
			t.Errorf("%s sent %q, want %q", script, got, want)
		}
	}
	expect("snap remote add my-backup "+second+"; snap fetch", heardSecond, "Bearer general")
	expect("snap remote add origin "+first+"; snap fetch", heardFirst, "Bearer general")
	expect("snap fetch my-backup", heardSecond, "")
	expect("snap push my-backup", heardSecond, "")
	expect("snap push "+second, heardSecond, "")
	expect("SNAP_TOKEN_MY_BACKUP=own snap push my-backup", heardSecond, "Bearer own")
	expect("SNAP_TOKEN_MY_BACKUP=own snap push origin", heardFirst, "Bearer general")
	expect("snap remote add saved "+strings.Replace(second, "://", "://:kept@", 1)+"; snap fetch saved", heardSecond, "Bearer kept")
	expect("snap clone "+second+" ../clone --store "+first, heardSecond, "")
	sh.exits(1, "snap fetch my-backup", "SNAP_TOKEN goes to one server only")
}

func TestASandboxedRunSeesNoToken(t *testing.T) {
	sh := newShell(t)
	_, private := sh.servedWithToken()
	sh.must("snap init -q ../second --store " + private + "; snap -C ../second --store " + private + " pull -q")
	script := fmt.Sprintf("SNAP_TOKEN=%s SNAP_TOKEN_B=%[1]s SNAP_STORE=%s snap-main -C ../second --store %[2]s exec -- sh -c 'env; ps -ww -o args= -p $PPID'", testToken, private)
	if out := sh.exits(0, script, "SNAP_STORE=http://127.0.0.1", "--store http://***"); strings.Contains(out, testToken) {
		t.Errorf("the run saw:\n%s", out)
	}
}

func TestAMountServerGetsItsTokenUnseen(t *testing.T) {
	testenv.NeedFUSE(t)
	sh := newShell(t)
	_, private := sh.servedWithToken()
	sh.must("snap --store " + private + " mount --read-only main $M")
	defer sh.must("snap --store " + private + " unmount $M")
	var listed struct{ Mounts []struct{ PID int } }
	sh.decode("snap mount --json", &listed)
	if len(listed.Mounts) != 1 {
		t.Fatalf("mounts: %+v", listed)
	}
	script := fmt.Sprintf("tail -n1 $M/f; ps -ww -o args= -p %d; grep -rl %s $SNAP_HOME $HOME && echo saved || true", listed.Mounts[0].PID, testToken)
	if out := sh.exits(0, script, "8\n", "--spawned"); strings.Contains(out, testToken) || strings.Contains(out, "saved") {
		t.Errorf("the token shows:\n%s", out)
	}
}
