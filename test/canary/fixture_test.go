package canary

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/snap/snap/cli"
	"github.com/snap/snap/internal/kernel"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// asSnap is the variable that makes the test binary act as snap.
const asSnap = "SNAP_TEST_AS_SNAP"

func TestMain(m *testing.M) {
	if os.Getenv(asSnap) != "" {
		os.Exit(cli.Main())
	}
	m.Run()
}

// project is a git checkout that snap records. It has the tracked file control, and three private ones.
type project struct {
	t    *testing.T
	root string // It holds the working directory, and all else that the test makes.
	home string // snap's
	env  []string
}

func newProject(t *testing.T) *project {
	root := testenv.RealTempDir(t)
	return newProjectAt(t, root, filepath.Join(root, "snap-home"))
}

func newProjectAt(t *testing.T, root, home string) *project {
	p := &project{t: t, root: root, home: home}
	for _, name := range []string{"bin", "user", "tmp", "work"} {
		assert.NoError(t, os.MkdirAll(p.path(name), 0o755))
	}
	assert.NoError(t, os.Symlink(assert.Must(os.Executable())(t), p.path("bin/snap")))
	p.env = []string{
		asSnap + "=1", "PATH=" + p.path("bin") + ":" + os.Getenv("PATH"), "HOME=" + p.path("user"), "TMPDIR=" + p.path("tmp"),
		"SNAP_HOME=" + home, "GIT_CONFIG_NOSYSTEM=1", "SNAP_AUTHOR_NAME=Test", "SNAP_AUTHOR_EMAIL=test@example.com", "VALUE=" + credential,
	}

	testenv.Git(t, p.path("work"), "init", "--quiet")
	testenv.WriteFile(t, p.path("work/.gitignore"), ".env\nnotes/\n")
	testenv.WriteFile(t, p.path("work/control"), control)
	for name, content := range privateFiles {
		testenv.WriteFile(t, p.path("work/"+name), content)
	}
	p.sh("snap init; snap commit -m Start")
	return p
}

func (p *project) path(name string) string { return filepath.Join(p.root, name) }

// command prepares a shell script to run in the working directory.
func (p *project) command(script string) *exec.Cmd {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = p.path("work")
	cmd.Env = p.env
	return cmd
}

// sh runs a script that must succeed, and returns its standard output.
func (p *project) sh(script string) []byte {
	p.t.Helper()
	var stderr bytes.Buffer
	cmd := p.command(script)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		p.t.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return out
}

// use opens the working directory through the SDK.
func (p *project) use(work func(*repo.Dir)) {
	d := assert.Must(repo.OpenDir(p.t.Context(), p.path("work"), repo.Options{Home: p.home}))(p.t)
	defer func() { assert.NoError(p.t, d.Close()) }()
	work(d)
}

// stores returns the folders of the main store and the private one.
func (p *project) stores() (main, private string) {
	p.use(func(d *repo.Dir) {
		main = d.Store().Path()
		checkpoints := kernel.Of(d.Store()).Checkpoints()
		defer checkpoints.Close()
		private = checkpoints.Folder.Path
	})
	return main, private
}
