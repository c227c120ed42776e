package testenv

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Need returns the path of program. Without it the test is skipped, or fails
// when CI=true, so that CI never passes by skipping.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		lacks(t, program+" is not installed")
	}
	return path
}

// NeedPath is [Need] for a file or folder that an environment variable names.
func NeedPath(t testing.TB, variable string) string {
	t.Helper()
	if _, err := os.Stat(os.Getenv(variable)); err != nil {
		lacks(t, variable+" names nothing; CONTRIBUTING.md says what it is for")
	}
	return os.Getenv(variable)
}

// Setenv sets variables, each given as NAME=VALUE, until the test ends.
func Setenv(t testing.TB, variables []string) {
	t.Helper()
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

// lacks skips the test for want of something, or fails it in CI.
func lacks(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI must install what a test needs: %s", what)
	}
	t.Skipf("%s", what)
}

// Git runs git in dir and returns its standard output, untrimmed. A non-zero
// exit fails the test.
func Git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := GitCommand(t, dir, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("git %q: %v\n%s%s", args, err, out, &stderr)
	}
	return string(out)
}

// GitCommit writes files, which are content by path, and commits all that has changed in dir.
func GitCommit(t testing.TB, dir, message string, files map[string]string) {
	t.Helper()
	for path, content := range files {
		WriteFile(t, filepath.Join(dir, path), content)
	}
	Git(t, dir, "add", "--all")
	Git(t, dir, "commit", "--quiet", "--message", message)
}

// GitCommand prepares git for a test that feeds it input or expects it to
// fail. It reads no user or system files, and has a fixed identity and clock.
func GitCommand(t testing.TB, dir string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(Need(t, "git"), args...)
	cmd.Dir = dir
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GIT_") })
	cmd.Env = append(cmd.Env,
		"LC_ALL=C", "TZ=UTC",
		"XDG_CONFIG_HOME="+os.DevNull, // Hides the global ignore and attributes files.
		"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1",
		"GIT_CONFIG_COUNT=2",
		"GIT_CONFIG_KEY_0=init.defaultBranch", "GIT_CONFIG_VALUE_0=main",
		"GIT_CONFIG_KEY_1=maintenance.auto", "GIT_CONFIG_VALUE_1=false",
		"GIT_TERMINAL_PROMPT=0",
	)
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		cmd.Env = append(cmd.Env, role+"_NAME=Test", role+"_EMAIL=test@example.com", role+"_DATE=1700000000 +0000")
	}
	return cmd
}
