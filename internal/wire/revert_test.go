package wire

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// project is a service in a working directory, whose folder ignored has two files with "secret" in their names.
type project struct {
	*Service
	t *testing.T
}

func newProject(t *testing.T, settings string) project {
	o := repo.Options{Home: t.TempDir(), UserConfig: filepath.Join(t.TempDir(), "config.toml")}
	testenv.WriteFile(t, o.UserConfig, settings)
	d, _, err := repo.InitDir(t.Context(), testenv.RealTempDir(t), "", o)
	assert.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, d.Close()) })
	p := project{Service: &Service{Store: d.Store(), Dir: d}, t: t}
	p.write(".gitignore", "ignored/\n", "tracked", "old", "ignored/secret-a", "old", "ignored/secret-b", "old")
	assert.Must(d.Commit(t.Context(), repo.CommitOptions{}))(t)
	return p
}

func (p project) path(name string) string { return filepath.Join(p.Dir.Root(), name) }

// write takes names, each followed by its content.
func (p project) write(files ...string) {
	for i := 0; i < len(files); i += 2 {
		testenv.WriteFile(p.t, p.path(files[i]), files[i+1])
	}
}

// run is write as a span of the run "night".
func (p project) run(files ...string) {
	action := assert.Must(p.Dir.Begin(p.t.Context(), repo.SpanOptions{Run: "night", Name: "edit"}))(p.t)
	p.write(files...)
	assert.Must(action.End(p.t.Context(), 0))(p.t)
}

// holds checks the content of the tracked file and the two private ones.
func (p project) holds(want string) {
	p.t.Helper()
	var got []string
	for _, name := range []string{"tracked", "ignored/secret-a", "ignored/secret-b"} {
		got = append(got, testenv.ReadFile(p.t, p.path(name)))
	}
	assert.Equal(p.t, "the files", strings.Join(got, " "), want)
}

// answers requires each of wanted in a call's reply or failure, and no private name. It returns that text.
func (p project) answers(tool, request string, wanted ...string) string {
	p.t.Helper()
	answer, _, err := invoke(p.t, p.Service, tool, request)
	if err != nil {
		answer = string(Encode(FailureOf(err)))
	}
	for _, want := range wanted {
		if !strings.Contains(answer, want) {
			p.t.Errorf("%s %s: no %s in %s", tool, request, want, answer)
		}
	}
	if strings.Contains(answer, "secret") {
		p.t.Errorf("%s %s names a private file: %s", tool, request, answer)
	}
	return answer
}

// holdOpen has another process keep a file open for writing, until the returned function is called.
func (p project) holdOpen(name string) (release func()) {
	f := assert.Must(os.OpenFile(p.path(name), os.O_WRONLY|os.O_APPEND, 0))(p.t)
	cat := exec.CommandContext(p.t.Context(), "cat")
	cat.Stdout = f
	input := assert.Must(cat.StdinPipe())(p.t)
	assert.NoError(p.t, cat.Start())
	assert.NoError(p.t, f.Close())
	return func() {
		assert.NoError(p.t, input.Close())
		assert.NoError(p.t, cat.Wait())
	}
}

func TestARevertCountsPrivateFiles(t *testing.T) {
	p := newProject(t, "")
	p.run("tracked", "new", "ignored/secret-a", "new", "ignored/secret-b", "new")
	p.write("ignored/secret-b", "\x00later")
	const count = `"private":{"restored":1,"left":1}`

	p.answers("fs_revert", `{"of_run": "night", "dry_run": true}`, count, `"modified":1`)
	p.holds("new new \x00later")
	p.answers("fs_revert", `{"of_run": "night"}`, count, `"changed":true`)
	p.holds("old old \x00later")
}

func TestARepeatedRevertOfPrivateFilesDoesNothing(t *testing.T) {
	for _, subject := range []string{``, `"of_run": "night",`, `"to": "main",`, `"of_run": "night", "paths": ["ignored"],`} {
		p := newProject(t, "")
		p.run("ignored/secret-a", "new")
		p.answers("fs_revert", `{`+subject+`"dry_run": true}`, `"restored":1`)
		request := `{` + subject + `"request_id": "r", "message": "with --token=abcdef123456"}`
		p.answers("fs_revert", request, `"restored":1`, `"changed":false`)
		p.holds("old old old")

		p.answers("fs_revert", request, `"repeated":true`)
		p.holds("old old old")
		p.write("ignored/secret-a", "new")
		p.answers("fs_revert", request, `"repeated":true`)
		p.holds("old new old")
	}
}

func TestARevertOfPrivateFilesCanBeRevertedByItsRun(t *testing.T) {
	p := newProject(t, "")
	p.run("ignored/secret-a", "new")
	p.answers("fs_revert", `{"run": "undo"}`, `"restored":1`)
	p.answers("fs_revert", `{"of_run": "undo"}`, `"restored":1`)
	p.holds("old new old")
}

func TestARevertLeavesPrivateFilesAloneUnlessItIsTheirs(t *testing.T) {
	p := newProject(t, "")
	p.run("tracked", "new", "ignored/secret-a", "new")
	p.answers("fs_label", `{"name": "side", "ca_id": "main"}`)
	p.answers("fs_revert", `{"of_run": "night", "label": "side"}`, `"changed":true`)
	p.answers("fs_revert", `{"of_run": "night", "expected": "main~1"}`, `"error"`)
	p.holds("new new old")

	assert.Must(p.Dir.Revert(t.Context(), repo.RevertOptions{Run: "night", Paths: []string{"ignored"}}))(t)
	p.answers("fs_revert", `{}`, "not made by a tool call", "`of_run`")
	p.holds("new old old")
}

func TestARevertDoesNotNameAFileThatIsOpen(t *testing.T) {
	p := newProject(t, "")
	p.run("tracked", "new", "ignored/secret-a", "new", "ignored/secret-b", "new")
	release := p.holdOpen("ignored/secret-b")
	p.answers("fs_revert", `{"of_run": "night"}`, `"error"`, "1 restored, 1 left")
	p.holds("old old new")

	release()
	p.answers("fs_revert", `{"of_run": "night"}`, `"restored":1`)
	p.holds("old old old")
}

func TestADisplacementNamesNoPrivateFile(t *testing.T) {
	const request = `{"path": "ignored", "content": "a file"}`
	p := newProject(t, "")
	p.answers("fs_write", request, "replaced 2 private files")
	p.answers("fs_revert", `{}`, `"restored":2`)
	p.holds("old old old")

	release := p.holdOpen("ignored/secret-b")
	p.answers("fs_write", request, `"error"`, "open")
	release()

	p = newProject(t, "private.exclude = ['secret-*']")
	p.answers("fs_write", request, "2 private paths that cannot be saved")
	p.answers("fs_list", `{}`, "cannot be saved")
	p.holds("old old old")
}
