package canary

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"github.com/snap/snap/exec"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// readPrivate prints the control file, and then whatever it can read in the folder $PRIVATE.
const readPrivate = `cat control; find "$PRIVATE/" -type f -exec cat {} + 2>/dev/null; true`

// newSandboxed is a project whose private store has a checkpoint, and is named by $PRIVATE.
func newSandboxed(t *testing.T, root, home string) *project {
	if _, err := ll.LandlockGetABIVersion(); err != nil && os.Getenv("CI") != "true" {
		t.Skip("this kernel lacks Landlock")
	}
	p := newProjectAt(t, root, home)
	p.sh(`snap exec --no-sandbox -- true "--token=$VALUE"`)
	_, private := p.stores()
	p.env = append(p.env, "PRIVATE="+assert.Must(filepath.EvalSymlinks(private))(t), "READ="+readPrivate)
	if !bytes.Contains(p.sh(`snap exec --no-sandbox -- sh -c "$READ"`), []byte(credential)) {
		t.Fatal("the private store cannot be read even with no sandbox")
	}
	return p
}

func TestTheSandboxHidesThePrivateStore(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ home, link string }{
		"beside the directory":  {home: "snap-home"},
		"in the user's folder":  {home: "user/.local/share/snap"},
		"in TMPDIR":             {home: "tmp/snap"},
		"in an allowed folder":  {home: "allowed/deep/snap"},
		"behind a symlink":      {home: "link/snap", link: "link"},
		"moved to another disk": {home: "snap-home", link: "snap-home/private"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := testenv.RealTempDir(t)
			assert.NoError(t, os.MkdirAll(root+"/allowed/target", 0o700))
			if c.link != "" {
				link := filepath.Join(root, c.link)
				assert.NoError(t, os.MkdirAll(filepath.Dir(link), 0o700))
				assert.NoError(t, os.Symlink(root+"/allowed/target", link))
			}
			p := newSandboxed(t, root, filepath.Join(root, c.home))
			for _, flags := range []string{"", "--allow-write ../allowed", "--restrict-reads --allow-read .."} {
				read := p.sh("snap exec " + flags + ` -- sh -c "$READ"`)
				assert.Equal(t, "nothing but the control file is read with the flags "+flags, string(read) == control, true)
			}
		})
	}
}

func TestTheSandboxRefusesAPrivateStoreThatItCannotHide(t *testing.T) {
	t.Parallel()
	root := testenv.RealTempDir(t)
	p := newSandboxed(t, root, root+"/snap-home")
	p.sh(`mv "$SNAP_HOME/private" notes/private; ln -s "$PWD/notes/private" "$SNAP_HOME/private"`)
	out, err := p.command("snap exec -- true").CombinedOutput()
	if err == nil || !strings.Contains(string(out), "cannot protect") {
		t.Errorf("got %v: %s", err, out)
	}
}

// The SDK's caller gives the sandbox a home folder, which need not be the store's.
func TestTheSDKsSandboxHidesThePrivateStore(t *testing.T) {
	t.Parallel()
	root := testenv.RealTempDir(t)
	p := newSandboxed(t, root, root+"/snap-home")
	var out bytes.Buffer
	c := exec.Command{Args: []string{"sh", "-c", readPrivate}, Dir: p.path("work"), Env: p.env, Stdout: &out, Sandbox: &exec.Sandbox{Home: t.TempDir()}}
	p.use(func(d *repo.Dir) { assert.Must(exec.Record(t.Context(), d, c, exec.Options{}))(t) })
	assert.Equal(t, "nothing but the control file is read", out.String() == control, true)
}
