package gittrust_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/gittrust"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

type checkout struct {
	*testing.T
	record gittrust.Record
	top    string
}

func newCheckout(t *testing.T) *checkout {
	c := &checkout{T: t, record: gittrust.Record{Store: layout.Store{Path: t.TempDir()}}, top: testenv.RealTempDir(t)}
	c.sh(`git init -q; git config include.path ../shared; git config includeIf.onbranch:other.path ../later
		git config core.hooksPath tools; git config filter.own.clean 'sh clean.sh'; mkdir tools; echo 1 > tools/pre-push; echo 1 > clean.sh`)
	return c
}

func (c *checkout) sh(script string) {
	c.Helper()
	cmd := testenv.GitCommand(c.T, c.top)
	cmd.Path = "/bin/sh"
	cmd.Args = []string{"sh", "-ec", script}
	if out, err := cmd.CombinedOutput(); err != nil {
		c.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (c *checkout) watched() gittrust.Watched {
	return gittrust.Watched{Workspace: "w", Root: c.top, Run: "night"}
}

func (c *checkout) run(script string) {
	c.Helper()
	assert.NoError(c, c.record.BeginSpan(c.Context(), c.watched()))
	c.sh(script)
	assert.NoError(c, c.record.EndSpan(c.Context(), c.watched()))
}

func (c *checkout) require(open ...gittrust.Watched) error {
	return c.record.Require(c.Context(), c.top, open, false)
}

func (c *checkout) stopsAt(name string, open ...gittrust.Watched) {
	c.Helper()
	err := c.require(open...)
	assert.Refused(c, err, fault.ErrDenied)
	assert.Equal(c, fmt.Sprint(err, " names ", name), strings.Contains(fmt.Sprint(err), name), true)
}

func TestARunsProgramNeedsTrustAndAPersonsDoesNot(t *testing.T) {
	testenv.EachGit(t, func(t *testing.T) {
		for script, name := range map[string]string{
			"echo 2 > .git/hooks/pre-push":                        ".git/hooks/pre-push",
			"echo 2 > tools/pre-push":                             "tools/pre-push",
			"chmod +x tools/pre-push":                             "tools/pre-push",
			"echo 2 > clean.sh":                                   "clean.sh",
			"git config credential.helper x":                      "credential.helper in .git/config",
			"git config remote.o.url ext::x":                      "remote.o.url",
			"git config -f shared core.sshCommand x":              "core.sshcommand in shared",
			"git config -f later filter.a.process x":              "filter.a.process in later",
			"git config -f .git/config.worktree hook.a.command x": "hook.a.command",
			"git init -q --bare b; git -C b config core.fsmonitor x; echo ../b > .git/commondir": "core.fsmonitor in b/config",
		} {
			c := newCheckout(t)
			c.run(script)
			c.run("true")
			c.stopsAt(name)
			assert.NoError(t, c.record.Require(t.Context(), c.top, nil, true))
			assert.NoError(t, c.require())

			c = newCheckout(t)
			c.run("true")
			c.sh(script)
			c.run("true")
			assert.NoError(t, c.require())
		}
	})
}

func TestOrdinaryUseOfGitNeedsNoTrust(t *testing.T) {
	c := newCheckout(t)
	c.run("git remote add o https://example.com/a; git config branch.main.remote o; git config user.name A; git add .; git commit -qm a")
	assert.NoError(t, c.require())
}

func TestTrustFollowsTheProgram(t *testing.T) {
	c := newCheckout(t)
	c.run("echo 2 > tools/pre-push")
	c.run("echo 1 > tools/pre-push")
	assert.NoError(t, c.require())

	c.sh("echo 2 > tools/pre-push") // The undo is undone.
	moved := filepath.Join(testenv.RealTempDir(t), "moved")
	assert.NoError(t, os.Rename(c.top, moved))
	c.top = moved
	c.stopsAt(`run "night"`)
	c.sh("echo mine > tools/pre-push")
	assert.NoError(t, c.require())
}

func TestWhatCannotBeJudgedYetIsNotTrusted(t *testing.T) {
	c := newCheckout(t)
	assert.NoError(t, c.record.BeginSpan(t.Context(), c.watched()))
	c.sh("git config core.pager open")
	c.stopsAt("core.pager", c.watched())

	c = newCheckout(t)
	c.run(`printf '[broken\n[core]\npager = x\n' > shared`)
	c.sh(`printf '[core]\npager = x\n' > shared`)
	c.run("true")
	c.stopsAt("core.pager")

	c = newCheckout(t)
	testenv.WriteFile(t, c.record.Store.GitTrust(), "{")
	c.run("true")
	c.stopsAt("damaged")
}

func TestASpanStartsNoGitWhileTheSettingsStay(t *testing.T) {
	c := newCheckout(t)
	c.run("true")
	bin := t.TempDir()
	assert.NoError(t, os.WriteFile(filepath.Join(bin, "git"), []byte("#!/bin/sh\n: >$0.ran\n"), 0o755))
	t.Setenv("PATH", bin)
	c.run("echo 2 > tools/pre-push")
	assert.Equal(t, "files beside git", len(assert.Must(os.ReadDir(bin))(t)), 1)
}
