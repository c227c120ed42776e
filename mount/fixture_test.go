//go:build linux

package mount_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/snap/snap/mount"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

var ctx = context.Background()

// TestMain doubles as the server, so that tests can kill it, and can map files
// and start programs in the mount without holding up the runtime that serves it.
func TestMain(m *testing.M) {
	syscall.Umask(0o022)
	if len(os.Args) == 5 && os.Args[1] == "serve" {
		if err := serve(os.Args[2], os.Args[3], os.Args[4] == "true"); err != nil {
			log.Fatal(err)
		}
		return
	}
	m.Run()
}

// serve ends with its standard input, so no mount outlives a test that dies.
func serve(root, rev string, readOnly bool) error {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel()
	}()
	store, err := repo.Open(filepath.Join(root, "store"), options(root))
	if err != nil {
		return err
	}
	o := mount.Options{MountOptions: repo.MountOptions{ReadOnly: readOnly}, Log: os.Stderr}
	server, err := mount.Serve(ctx, store, rev, filepath.Join(root, "mnt"), o)
	if err != nil {
		return err
	}
	fmt.Println("ready")
	return assert.ErrOf(server.Wait(ctx))
}

func options(root string) repo.Options {
	return repo.Options{Home: filepath.Join(root, "home"), Author: func() (string, string) { return "Test", "test@example.com" }}
}

// fixture is a store and one mount point.
type fixture struct {
	*testing.T
	root, dir string
	options   repo.Options
	store     *repo.Store
	readOnly  bool
	server    *exec.Cmd
	log       bytes.Buffer
}

func newFixture(t *testing.T) *fixture {
	testenv.Need(t, "fusermount3")
	if device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0); err == nil {
		assert.NoError(t, device.Close())
	} else if os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	root := assert.Must(filepath.EvalSymlinks(t.TempDir()))(t)
	f := &fixture{T: t, root: root, dir: filepath.Join(root, "mnt"), options: options(root)}
	f.store = assert.Must(repo.Init(filepath.Join(root, "store"), f.options))(t)
	t.Cleanup(func() {
		if f.server != nil {
			f.kill()
		}
		_ = exec.Command("fusermount3", "-u", "-z", f.dir).Run() // It fails if nothing is mounted.
		assert.Equal(t, "the server's log", f.log.String(), "")
		assert.NoError(t, f.store.Close())
	})
	return f
}

// mounted serves main with the given paths and contents, in pairs.
func mounted(t *testing.T, files ...string) *fixture {
	f := newFixture(t)
	if len(files) > 0 {
		f.publish(files...)
	}
	f.mount("main")
	return f
}

// publish commits paths and contents to main from outside the mount.
func (f *fixture) publish(files ...string) repo.Revision {
	return assert.Must(f.store.Edit(ctx, "main", repo.PublishOptions{}, func(w *repo.Workspace) (err error) {
		for i := 0; i < len(files); i += 2 {
			err = errors.Join(err, w.WriteFile(files[i], strings.NewReader(files[i+1])))
		}
		return err
	}))(f).To
}

func (f *fixture) mount(rev string) {
	f.Helper()
	// Killing the server fails every call that waits on it, so no test can hang.
	limit, cancel := context.WithTimeout(ctx, 2*time.Minute)
	f.Cleanup(func() { time.AfterFunc(time.Second, cancel) })
	f.server = exec.CommandContext(limit, assert.Must(os.Executable())(f), "serve", f.root, rev, fmt.Sprint(f.readOnly))
	f.server.Stderr = &f.log
	assert.Must(f.server.StdinPipe())(f)
	out := bufio.NewReader(assert.Must(f.server.StdoutPipe())(f))
	assert.NoError(f, f.server.Start())
	if _, err := out.ReadString('\n'); err != nil {
		f.Fatal("the server did not start")
	}
}

func (f *fixture) kill() {
	_ = f.server.Process.Kill()
	_ = f.server.Wait()
	f.server = nil
}

func (f *fixture) unmount() repo.Unmounted {
	f.Helper()
	u, err := mount.Unmount(ctx, f.dir, mount.UnmountOptions{}, f.options)
	// A child that another test is just starting holds a copy of every descriptor.
	for tries := 0; errors.Is(err, mount.ErrInUse) && tries < 100; tries++ {
		time.Sleep(20 * time.Millisecond)
		u, err = mount.Unmount(ctx, f.dir, mount.UnmountOptions{}, f.options)
	}
	assert.NoError(f, err)
	if f.server != nil {
		assert.NoError(f, f.server.Wait())
		f.server = nil
	}
	return u
}

func (f *fixture) path(name string) string { return filepath.Join(f.dir, name) }

// workspace opens the mount as a command run inside it would.
func (f *fixture) workspace() *repo.Dir {
	d := assert.Must(repo.OpenDir(ctx, f.dir, f.options))(f)
	f.Cleanup(func() { assert.NoError(f, d.Close()) })
	return d
}

func (f *fixture) commit() repo.Revision {
	f.Helper()
	c, err := f.workspace().Commit(ctx, repo.CommitOptions{AllowEmpty: true})
	assert.NoError(f, err)
	return c.To
}

// everywhere runs verify in the mount, there again after a commit, and in a checkout of that commit.
func (f *fixture) everywhere(verify func(dir string)) {
	verify(f.dir)
	f.commit()
	verify(f.dir)
	out := filepath.Join(f.TempDir(), "checkout")
	assert.Must(f.store.Checkout(ctx, "main", out))(f)
	verify(out)
}

// stagedBytes is the disk space that the mount's own copies of files take up.
func (f *fixture) stagedBytes() (total int64) {
	for _, path := range assert.Must(filepath.Glob(filepath.Join(f.root, "store/workspaces/*/stage/data/*")))(f) {
		var st syscall.Stat_t
		if syscall.Stat(path, &st) == nil {
			total += st.Blocks * 512
		}
	}
	return total
}

func fails(t testing.TB, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

func read(path ...string) string {
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		return err.Error()
	}
	return string(data)
}

func write(path, content string) error { return os.WriteFile(path, []byte(content), 0o644) }

func stat(t assert.T, path ...string) *syscall.Stat_t {
	return assert.Must(os.Lstat(filepath.Join(path...)))(t).Sys().(*syscall.Stat_t)
}

// paths lists all that is beneath dir.
func paths(t assert.T, dir string) string {
	var all []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
		all = append(all, path)
		return err
	})
	return strings.Join(assert.Must(all, err)(t)[1:], " ")
}

func shell(t testing.TB, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}
