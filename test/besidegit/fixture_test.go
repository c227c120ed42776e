package besidegit

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

var ctx = context.Background()

// checkout is a clone of a repository that a teammate has a clone of too. Its files a and b start with the lines 1 to 9.
type checkout struct {
	*repo.Dir
	t        *testing.T
	top      string
	options  repo.Options
	warnings []string
}

// functions are those that every script may use. put FILE N TEXT replaces a line, and mate SCRIPT is the teammate's push.
const functions = `umask 022
put() { awk -v n="$2" -v text="$3" '{ print NR == n ? text : $0 }' "$1" >"$1.new"; cat "$1.new" >"$1"; rm "$1.new"; }
mate() { (cd "$TOP/mate"; git pull -q; eval "$1"; git add -A; git commit -qm mate; git push -q); }
`

const firstCommit = `cd "$TOP"; git init -q --bare --template= -b main origin; git init -q --template= -b main mate; cd mate
seq 9 >a; seq 9 >b; echo .env >.gitignore; git add -A; git commit -qm first; git remote add origin ../origin; git push -qu origin main
git clone -q --template= ../origin ../work; cd ../work; git config pull.rebase false; echo secret >.env
`

// newCheckout runs setup in the clone, and then starts recording it.
func newCheckout(t *testing.T, setup string) *checkout { return newCheckoutAt(t, "", setup) }

func newCheckoutAt(t *testing.T, folder, setup string) *checkout {
	t.Helper()
	c := &checkout{t: t, top: testenv.RealTempDir(t)}
	c.options = repo.Options{Home: filepath.Join(c.top, "home"), Warn: func(message string) { c.warnings = append(c.warnings, message) }}
	assert.NoError(t, os.Mkdir(c.path(""), 0o755))
	c.sh(firstCommit + setup)
	var err error
	c.Dir, _, err = repo.InitDir(ctx, c.path(folder), "", c.options)
	assert.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

func (c *checkout) path(name string) string { return filepath.Join(c.top, "work", name) }

// reopen does what each command of snap's does first.
func (c *checkout) reopen() {
	c.t.Helper()
	root := c.Root()
	assert.NoError(c.t, c.Close())
	c.Dir = assert.Must(repo.OpenDir(ctx, root, c.options))(c.t)
}

// sh runs a script as the person, and returns its output, trimmed.
func (c *checkout) sh(script string) string {
	c.t.Helper()
	cmd := testenv.GitCommand(c.t, c.path(""))
	cmd.Path = "/bin/sh"
	cmd.Args = []string{"sh", "-ec", functions + script}
	cmd.Env = append(cmd.Env, "TOP="+c.top, "GIT_EDITOR=:")
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// run records a script as a span of a run.
func (c *checkout) run(name, script string) repo.Recorded {
	c.t.Helper()
	action := assert.Must(c.Begin(ctx, repo.SpanOptions{Run: name, Name: "sh"}))(c.t)
	c.sh(script)
	return assert.Must(action.End(ctx, 0))(c.t)
}

func (c *checkout) undo(o repo.RevertOptions) repo.Reverted {
	c.t.Helper()
	return assert.Must(c.Revert(ctx, o))(c.t)
}

func (c *checkout) label() string {
	c.t.Helper()
	c.reopen()
	label, _, err := c.Store().Head(ctx)
	assert.NoError(c.t, err)
	return label
}

// lines is a file's lines, with spaces between them.
func (c *checkout) lines(name string) string {
	c.t.Helper()
	return strings.Join(strings.Fields(string(assert.Must(os.ReadFile(c.path(name)))(c.t))), " ")
}

// The writers that are no run.
const (
	byGit    = "git"
	byPerson = "person"
	unsure   = "unsure"
)

func writerOf(l repo.BlameLine) string {
	switch {
	case l.Unsure:
		return unsure
	case l.Commit != nil && l.Commit.Span != nil:
		return l.Commit.Span.Run
	case l.Commit != nil && (l.Commit.Author.Name == "git" || l.Commit.Origin.Data != ""):
		return byGit
	}
	return byPerson
}

// blame lists the lines of a file that are not git's, each with its writer.
func (c *checkout) blame(name string) string {
	c.t.Helper()
	c.reopen()
	var lines []string
	for _, l := range assert.Must(c.Store().Blame(ctx, "", name))(c.t) {
		if writer := writerOf(l); writer != byGit {
			lines = append(lines, strings.TrimSpace(l.Text)+":"+writer)
		}
	}
	return strings.Join(lines, " ")
}

func same[V any](t *testing.T, got, want V) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func contains(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%q lacks %q", text, part)
	}
}
