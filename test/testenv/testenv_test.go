package testenv

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
)

func TestAsUser(t *testing.T) {
	t.Run("permissions (a+b) apply", func(t *testing.T) {
		if !AsUser(t) {
			return
		}
		path := filepath.Join(t.TempDir(), "secret")
		assert.NoError(t, os.WriteFile(path, nil, 0))
		if _, err := os.ReadFile(path); !errors.Is(err, fs.ErrPermission) {
			t.Fatalf("reading a file of mode 0: %v", err)
		}
	})
}

func TestFailuresAreReported(t *testing.T) {
	switch os.Getenv("TESTENV_CASE") {
	case "user":
		if AsUser(t) {
			t.Fatal("failed on purpose")
		}
		return
	case "need":
		Need(t, "snap-no-such-program")
		return
	}
	for name, want := range map[string]string{"user": "failed on purpose", "need": "CI must install"} {
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), "CI=true", "TESTENV_CASE="+name)
		if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
			t.Errorf("%s: %v\n%s", name, err, out)
		}
	}
}

func TestGitIgnoresTheCallersSettings(t *testing.T) {
	home, dir := t.TempDir(), t.TempDir()
	assert.NoError(t, os.WriteFile(filepath.Join(home, ".gitconfig"), []byte("[broken"), 0o644))
	t.Setenv("HOME", home)
	t.Setenv("GIT_DIR", home)
	Git(t, dir, "init")
	Git(t, dir, "commit", "--allow-empty", "-m", "first")
	if got := Git(t, dir, "log", "--format=%an %at %D"); got != "Test 1700000000 HEAD -> main\n" {
		t.Errorf("log: %q", got)
	}
}

func TestGitCommitRecordsNestedFiles(t *testing.T) {
	dir := t.TempDir()
	Git(t, dir, "init")
	GitCommit(t, dir, "First", map[string]string{"a/b": "content"})
	assert.Equal(t, "the file", Git(t, dir, "show", "HEAD:a/b"), "content")
}

func TestNoiseDependsOnItsSeedAlone(t *testing.T) {
	assert.Equal(t, "the same seed gives the same bytes", bytes.Equal(Noise("a", 64), Noise("a", 64)), true)
	assert.Equal(t, "another seed gives the same bytes", bytes.Equal(Noise("a", 64), Noise("b", 64)), false)
}
