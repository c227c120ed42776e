//go:build linux

package exec_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// binaryVariable hands the built snap to the copy of the tests that runs as another user.
const binaryVariable = "SNAP_TEST_BINARY"

var dependOnce sync.Once

func TestMain(m *testing.M) {
	if os.Getenv(binaryVariable) != "" {
		dependOnce.Do(func() {}) // Another user may not be able to read the source.
		m.Run()
		return
	}
	dir, err := os.MkdirTemp("", "snap-binary-")
	if err != nil {
		errBuild = err
	} else {
		defer os.RemoveAll(dir) //nolint:errcheck // The tests are over.
		errBuild = buildBinary(dir)
	}
	m.Run()
}

// errBuild fails each test that needs the binary, if that could not be built.
var errBuild error

// buildBinary builds snap in dir, where any user may run it.
func buildBinary(dir string) error {
	binary := filepath.Join(dir, "snap")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "../cmd/snap")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	if err := os.Chmod(dir, 0o755); err != nil {
		return err
	}
	return os.Setenv(binaryVariable, binary)
}

// world is a home folder that holds the store, the working directory "work" and its sibling "other".
type world struct {
	*testing.T
	home, dir string
	env       []string
}

// everyUser runs test as this user and, if that is root, as an ordinary one too.
func everyUser(t *testing.T, test func(*world)) {
	t.Parallel()
	assert.NoError(t, errBuild)
	needLandlock(t, 3)
	dependOnce.Do(func() { testenv.DependOnSource(t) })
	if os.Geteuid() == 0 {
		t.Run("root", func(t *testing.T) { test(newWorld(t)) })
	}
	t.Run("user", func(t *testing.T) {
		if testenv.AsUser(t) {
			test(newWorld(t))
		}
	})
}

func landlock() int {
	abi, _ := ll.LandlockGetABIVersion()
	return abi
}

func needLandlock(t *testing.T, abi int) {
	if landlock() >= abi {
		return
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI needs Landlock %d", abi)
	}
	t.Skipf("this kernel lacks Landlock %d", abi)
}

func newWorld(t *testing.T) *world {
	home := t.TempDir()
	w := &world{
		T:    t,
		home: home,
		dir:  home,
		env: []string{
			"HOME=" + home, "TMPDIR=" + home + "/tmp", "GIT_CONFIG_NOSYSTEM=1", "LC_ALL=C",
			// The system's tools come first: a version manager's shims need their owner's home.
			"PATH=" + filepath.Dir(os.Getenv(binaryVariable)) + ":/usr/bin:/bin:" + os.Getenv("PATH"),
		},
	}
	w.sh("mkdir work other tmp; echo secret > other/file; cd work; echo a > a; echo b > b; snap init; snap commit -m Start")
	w.dir = home + "/work"
	w.env = append(w.env, "STORE="+strings.TrimSpace(w.sh("echo ~/.local/share/snap/stores/*")))
	return w
}

func (w *world) command(script string) *exec.Cmd {
	cmd := exec.CommandContext(w.Context(), "/bin/sh", "-ec", script)
	cmd.Dir = w.dir
	cmd.Env = w.env
	cmd.WaitDelay = time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// exits checks a script's exit code and what its stderr mentions, and returns its stdout.
func (w *world) exits(code int, script string, mentions ...string) string {
	w.Helper()
	var stderr strings.Builder
	cmd := w.command(script)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != code {
		w.Fatalf("%s\nended with %v, want exit code %d\n%s%s", script, err, code, out, &stderr)
	}
	for _, text := range mentions {
		if !strings.Contains(stderr.String(), text) {
			w.Errorf("%s\ndid not mention %q:\n%s", script, text, &stderr)
		}
	}
	return string(out)
}

func (w *world) sh(script string, mentions ...string) string {
	w.Helper()
	return w.exits(0, script, mentions...)
}

func (w *world) prints(script, want string) {
	w.Helper()
	if got := strings.TrimSpace(w.sh(script)); got != want {
		w.Errorf("%s\nprinted %q, want %q", script, got, want)
	}
}

// denied checks that a script is refused under the flags, both itself and as a grandchild.
func (w *world) denied(flags, script string) {
	w.Helper()
	w.exits(9, fmt.Sprintf(`snap exec %s sh -c '(%s) || exit 9'`, flags, script), "Permission denied")
	w.exits(9, fmt.Sprintf(`snap exec %s sh -c 'sh -c "$0" || exit 9' '%s'`, flags, script), "Permission denied")
}

func (w *world) write(name, content string) {
	w.Helper()
	if err := os.WriteFile(filepath.Join(w.dir, name), []byte(content), 0o644); err != nil {
		w.Fatal(err)
	}
}

func (w *world) need(program string) {
	if w.command("command -v "+program).Run() != nil {
		testenv.Need(w, program)
	}
}

type result struct {
	CA          string `json:"ca_id"`
	Commit, Run string
	ExitCode    int `json:"exit_code"`
}

func (w *world) result(path string) (r result) {
	w.Helper()
	if err := json.Unmarshal([]byte(w.sh("cat "+path)), &r); err != nil {
		w.Fatal(err)
	}
	return r
}

// talk is a script under way.
type talk struct {
	*world
	cmd *exec.Cmd
	in  io.Writer
	out *bufio.Reader
	all []byte // what it has printed
}

func (w *world) start(script string) *talk {
	cmd := w.command(script)
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		w.Fatal(err)
	}
	return &talk{world: w, cmd: cmd, in: in, out: bufio.NewReader(out), all: nil}
}

func (k *talk) say(text string) {
	if _, err := io.WriteString(k.in, text); err != nil {
		k.Fatal(err)
	}
}

// await reads up to and including text.
func (k *talk) await(text string) (seen string) {
	k.Helper()
	giveUp := time.AfterFunc(30*time.Second, func() { _ = syscall.Kill(-k.cmd.Process.Pid, syscall.SIGKILL) })
	defer giveUp.Stop()
	for !strings.HasSuffix(seen, text) {
		c, err := k.out.ReadByte()
		if err != nil {
			k.Fatalf("waiting for %q: %v, after %q", text, err, k.all)
		}
		seen += string(c)
		k.all = append(k.all, c)
	}
	return seen
}

func (k *talk) ends(code int) {
	k.Helper()
	err := k.cmd.Wait()
	if k.cmd.ProcessState.ExitCode() != code {
		k.Fatalf("ended with %v, want exit code %d", err, code)
	}
}
