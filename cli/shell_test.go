package cli

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// shell runs scripts in which snap is a real process. They start in a working
// directory whose label main holds f, of eight lines, and ignores *.o.
type shell struct {
	*testing.T
	root    string
	environ []string
}

func newShell(t *testing.T) *shell {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	sh := &shell{
		T:    t,
		root: root,
		environ: []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + root + "/home", "SNAP_HOME=" + root + "/snap-home", "TMPDIR=" + root + "/tmp", "M=" + root + "/m",
			"SNAP_AUTHOR_NAME=Tester", "SNAP_AUTHOR_EMAIL=tester@example.com",
		},
	}
	for _, dir := range []string{"w", "tmp", "home"} {
		if err := os.Mkdir(filepath.Join(root, dir), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	sh.must(`seq 8 > f; echo '*.o' > .gitignore; snap init -q; snap commit -qm first`)
	return sh
}

func (sh *shell) command(script string) *exec.Cmd {
	cmd := exec.CommandContext(sh.Context(), "sh", "-ec", script)
	cmd.Dir = sh.root + "/w"
	cmd.Env = sh.environ
	cmd.WaitDelay = time.Second
	return cmd
}

// kernelGaps matches the warnings that depend on the machine's version of Landlock.
var kernelGaps = regexp.MustCompile(`(?m)^(warning: |\{"warning":")(only part of the sandbox|this kernel's Landlock).*\n`)

// run returns stdout and stderr together.
func (sh *shell) run(script string) (string, int) {
	cmd := sh.command(script)
	out, _ := cmd.CombinedOutput() // The exit code tells.
	return kernelGaps.ReplaceAllString(string(out), ""), cmd.ProcessState.ExitCode()
}

func (sh *shell) must(script string) string {
	sh.Helper()
	return sh.exits(0, script)
}

// exits also requires each of wanted in the output.
func (sh *shell) exits(code int, script string, wanted ...string) string {
	sh.Helper()
	out, got := sh.run(script)
	if got != code {
		sh.Fatalf("%s\nexited %d, not %d:\n%s", script, got, code, out)
	}
	for _, want := range wanted {
		if !strings.Contains(out, want) {
			sh.Fatalf("%s\ndid not print %q:\n%s", script, want, out)
		}
	}
	return out
}

func (sh *shell) prints(script, want string) {
	sh.Helper()
	if got := sh.must(script); got != want {
		sh.Fatalf("%s\nprinted %q, not %q", script, got, want)
	}
}

func (sh *shell) decode(script string, into any) {
	sh.Helper()
	if out := sh.must(script); json.Unmarshal([]byte(out), into) != nil {
		sh.Fatalf("%s\nprinted no JSON: %s", script, out)
	}
}

// until waits for a script to succeed, for as long as the test may run.
func (sh *shell) until(script string) {
	for _, code := sh.run(script); code != 0; _, code = sh.run(script) {
		time.Sleep(20 * time.Millisecond)
	}
}
