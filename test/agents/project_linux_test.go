package agents

import (
	"bytes"
	"encoding/json"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// project is a git checkout with an ignored .env, a home folder, and a model to talk to.
type project struct {
	*testing.T
	dir, home, bin string
	environ        []string
	model          *model
	url            string
}

func newProject(t *testing.T) *project {
	root := testenv.RealTempDir(t)
	p := &project{T: t, dir: root + "/project", home: root + "/home", bin: root + "/bin", model: &model{scripts: map[string][]turn{}}}
	for _, folder := range []string{p.dir, p.home, p.bin, root + "/tmp"} {
		assert.NoError(t, os.Mkdir(folder, 0o755))
	}
	p.environ = []string{"HOME=" + p.home, "PATH=" + p.bin + ":" + os.Getenv("PATH"), "TMPDIR=" + root + "/tmp", "SHELL=/bin/bash"}
	p.link("snap", os.Getenv(snapVariable))
	server := httptest.NewServer(p.model)
	t.Cleanup(server.Close)
	p.url = server.URL

	testenv.Git(t, p.dir, "init", "-q")
	testenv.GitCommit(t, p.dir, "Start", map[string]string{".gitignore": ".env\n", "app.js": "start\n"})
	testenv.WriteFile(t, p.dir+"/.env", "TOKEN=original\n")
	return p
}

// link puts a program on PATH.
func (p *project) link(name, target string) {
	assert.NoError(p, os.Symlink(target, filepath.Join(p.bin, name)))
}

func (p *project) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(p.Context(), filepath.Join(p.bin, args[0]), args[1:]...)
	cmd.Dir = p.dir
	cmd.Env = p.environ
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// run returns stdout and stderr together.
func (p *project) run(args ...string) string {
	p.Helper()
	out, err := p.command(args...).CombinedOutput()
	if err != nil {
		p.Fatalf("%q: %v\n%s", args, err, out)
	}
	return string(out)
}

// interruptAt presses Ctrl-C once a file has appeared.
func (p *project) interruptAt(file string, args ...string) {
	var out bytes.Buffer
	cmd := p.command(args...)
	cmd.Stdout = &out
	cmd.Stderr = &out
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	assert.NoError(p, cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for !p.has(file) {
		select {
		case err := <-ended:
			p.Fatalf("%q ended early: %v\n%s", args, err, &out)
		case <-time.After(20 * time.Millisecond):
		}
	}
	assert.NoError(p, syscall.Kill(-cmd.Process.Pid, syscall.SIGINT))
	p.Logf("it ended with %v", <-ended)
}

func (p *project) has(file string) bool {
	_, err := os.Stat(filepath.Join(p.dir, file))
	return err == nil
}

// ask runs snap for its JSON.
func ask[T any](p *project, args ...string) (answer T) {
	p.Helper()
	out := assert.Must(p.command(append([]string{"snap", "--json"}, args...)...).Output())(p)
	assert.NoError(p, json.Unmarshal(out, &answer))
	return answer
}

type stepJSON struct {
	ID    string
	Title string
	Input string
}

// creditedInputs returns what was asked of each step that the last change to a path may be put down to.
func (p *project) creditedInputs(run, path string) (inputs []string) {
	p.Helper()
	type write struct {
		Span    *stepJSON
		Private string `json:"span_id"`
		OneOf   []struct {
			Span string `json:"span_id"`
		} `json:"one_of"`
	}
	explained := ask[struct{ Writes, Private []write }](p, "explain", path)
	last := append(explained.Writes, explained.Private...)[0]
	credited := map[string]bool{last.Private: true}
	if last.Span != nil {
		credited[last.Span.ID] = true
	}
	for _, suspect := range last.OneOf {
		credited[suspect.Span] = true
	}
	for _, step := range ask[struct{ Spans []stepJSON }](p, "show", "--run", run, "--private").Spans {
		if credited[step.ID] {
			inputs = append(inputs, step.Input)
		}
	}
	return inputs
}

// checkCredit requires that a path is put down to the call that named it, alone or as one of several.
func (p *project) checkCredit(run, path string, alone bool) {
	p.Helper()
	inputs := p.creditedInputs(run, path)
	if !strings.Contains(strings.Join(inputs, "\n"), path) || alone && len(slices.Compact(inputs)) > 1 {
		p.Errorf("%s is put down to %q:\n%s", path, inputs, p.run("snap", "explain", path))
	}
}

// image leaves out the empty folders that an interrupted Codex leaves behind, and opencode's own. A tracked file's time is not kept.
func (p *project) image() testenv.Image {
	image := testenv.ReadImage(p, p.dir).Without(".git", ".snap", ".agents", ".aws", ".opencode")
	image.ForgetTime("app.js")
	return image
}
