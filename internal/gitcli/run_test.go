package gitcli

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func newCheckout(t *testing.T, files map[string]string) Checkout {
	t.Helper()
	top := testenv.RealTempDir(t)
	testenv.Git(t, top, "init", "-q", "-b", "main")
	testenv.GitCommit(t, top, "first", files)
	dotGit := filepath.Join(top, ".git")
	return Checkout{Top: top, GitDir: dotGit, CommonDir: dotGit}
}

const missingBlob = "1111111111111111111111111111111111111111"

// plant returns a checkout that names a program in every place that it can, and the folder where each leaves its name.
func plant(t *testing.T) (Checkout, string) {
	t.Helper()
	ran := t.TempDir()
	bin := t.TempDir()
	install := func(path, name string) string {
		testenv.WriteFile(t, path, "#!/bin/sh\n: >'"+filepath.Join(ran, name)+"'\n")
		assert.NoError(t, os.Chmod(path, 0o755))
		return path
	}
	c := newCheckout(t, map[string]string{
		".gitattributes": "a filter=a=b.c diff=text\nb filter=long diff=outside\n",
		".gitmodules":    "[submodule \"sub\"]\npath = sub\nurl = ./sub\nignore = none\n",
		"a":              "1\n",
		"b":              "1\n",
	})
	sub := filepath.Join(c.Top, "sub")
	testenv.Git(t, c.Top, "init", "-q", "sub")
	testenv.GitCommit(t, sub, "first", map[string]string{".gitattributes": "s filter=inner\n", "s": "1\n"})
	testenv.GitCommit(t, c.Top, "second", map[string]string{"a": "2\n", "b": "2\n"})
	for kind, armour := range map[string]string{"openpgp": "PGP SIGNATURE", "ssh": "SSH SIGNATURE", "x509": "SIGNED MESSAGE"} {
		header, _, _ := strings.Cut(testenv.Git(t, c.Top, "cat-file", "commit", "HEAD"), "\n\n")
		signed := filepath.Join(bin, "commit")
		testenv.WriteFile(t, signed, header+"\ngpgsig -----BEGIN "+armour+"-----\n x\n -----END "+armour+"-----\n\nsigned\n")
		testenv.Git(t, c.Top, "branch", kind, strings.TrimSpace(testenv.Git(t, c.Top, "hash-object", "-w", "-t", "commit", signed)))
	}
	for _, name := range []string{"a", "b", "sub/s"} {
		testenv.WriteFile(t, filepath.Join(c.Top, name), "3\n")
	}
	testenv.Git(t, sub, "config", "filter.inner.clean", install(filepath.Join(bin, "inner"), "submodule"))
	for _, hook := range []string{"reference-transaction", "post-index-change"} {
		install(filepath.Join(c.GitDir, "hooks", hook), "hooks")
		install(filepath.Join(bin, hook), "core.hooksPath")
	}
	// They are in an included file, which a reader of the settings could overlook.
	set := func(key, value string) {
		testenv.Git(t, bin, "config", "--file", filepath.Join(bin, "included"), "--add", key, value)
	}
	for _, key := range []string{
		"core.alternateRefsCommand", "core.askPass", "core.editor", "core.fsmonitor", "core.pager", "core.sshCommand",
		"credential.helper", "diff.external", "diff.outside.command", "diff.text.textconv", "filter.a=b.c.clean",
		"filter.a=b.c.smudge", "filter.long.process", "gpg.program", "gpg.ssh.program", "gpg.x509.program",
		"hook.mine.command", "pager.log", "pager.status", "remote.origin.uploadpack", "sequence.editor",
	} {
		set(key, install(filepath.Join(bin, strings.ReplaceAll(key, "=", "-")), key))
	}
	set("hook.mine.event", "reference-transaction")
	set("hook.mine.event", "post-index-change")
	for key, value := range map[string]string{
		"alias.status": "!" + install(filepath.Join(bin, "alias"), "alias"), "core.hooksPath": bin,
		"diff.submodule": "diff", "filter.a=b.c.required": "true", "format.pretty": "%G?",
		"gpg.ssh.allowedSignersFile": os.DevNull, "hook.mine.enabled": "true", "hook.reference-transaction.enabled": "true",
		"log.showSignature": "true", "protocol.file.allow": "always", "remote.origin.promisor": "true",
		"remote.origin.url": sub, "status.submoduleSummary": "true", "submodule.recurse": "true",
	} {
		set(key, value)
	}
	testenv.Git(t, c.Top, "config", "include.path", filepath.Join(bin, "included"))
	return c, ran
}

func namesIn(t *testing.T, dir string) []string {
	t.Helper()
	var names []string
	for _, entry := range assert.Must(os.ReadDir(dir))(t) {
		names = append(names, entry.Name())
	}
	return names
}

var probes = []string{
	"status -v", "diff", "diff-files -p", "diff-index -p HEAD", "diff-tree -p HEAD", "log -p --all", "reflog show -p",
	"cat-file --filters HEAD:a", "cat-file --batch-check", "check-attr -a a", "check-ignore -nv a", "config --list", "config --edit",
	"for-each-ref", "hash-object a b", "ls-files -m", "ls-tree -r HEAD", "merge-base HEAD HEAD~", "rev-list --format=%G? --all",
	"rev-parse HEAD", "show-ref", "symbolic-ref refs/link refs/heads/main", "update-ref refs/heads/new HEAD",
	"reflog delete --updateref refs/heads/new@{0}", "var GIT_EDITOR", "read-tree --reset -u HEAD~", "pack-objects --revs --stdout", "index-pack --stdin",
}

func TestRunsNoPlantedProgram(t *testing.T) {
	testenv.EachGit(t, func(t *testing.T) {
		c, ran := plant(t)
		repo := c.Repo()
		repo.Env = []string{"GIT_COMMITTER_NAME=A", "GIT_COMMITTER_EMAIL=a@example.com"}
		untried := maps.Clone(safeCommands)
		for _, probe := range probes {
			args := strings.Fields(probe)
			delete(untried, args[0])
			_, err := repo.Run(t.Context(), strings.NewReader(missingBlob+"\n"), args...)
			if err != nil && !slices.Contains([]string{"check-ignore -nv a", "reflog show -p", "cat-file --batch-check", "pack-objects --revs --stdout", "index-pack --stdin"}, probe) {
				t.Errorf("%s: %v", probe, err)
			}
			assert.Equal(t, "programs run by "+probe, strings.Join(namesIn(t, ran), " "), "")
		}
		assert.Equal(t, "commands with no probe", len(untried), 0)
	})
}

// This shows that the test above can fail.
func TestPlainGitRunsPlantedPrograms(t *testing.T) {
	testenv.EachGit(t, func(t *testing.T) {
		c, ran := plant(t)
		more := []string{
			"hash-object b", "-c filter.a=b.c.required=false diff b", "cat-file -e " + missingBlob, "status sub",
			"log -1 openpgp", "log -1 ssh", "log -1 x509",
			"-c core.hooksPath=.git/hooks update-ref refs/heads/other HEAD",
		}
		for _, probe := range slices.Concat(more, probes) {
			cmd := testenv.GitCommand(t, c.Top, strings.Fields(probe)...)
			cmd.Env = append(cmd.Env, "GIT_NO_LAZY_FETCH=0")
			_ = cmd.Run() // Many fail, as the programs give no answer.
		}
		want := []string{
			"core.fsmonitor", "core.hooksPath", "diff.text.textconv", "filter.a=b.c.clean", "filter.a=b.c.smudge",
			"filter.long.process", "gpg.program", "gpg.ssh.program", "gpg.x509.program", "hooks", "remote.origin.uploadpack", "submodule",
		}
		if testenv.GitCommand(t, c.Top, "hook", "list", "post-index-change").Run() == nil {
			want = append(want, "hook.mine.command")
		}
		for _, name := range want {
			assert.Equal(t, name+" ran", slices.Contains(namesIn(t, ran), name), true)
		}
	})
}

func TestIsNotRedirectedAndTakesNoLock(t *testing.T) {
	testenv.EachGit(t, func(t *testing.T) {
		c := newCheckout(t, map[string]string{"mine": "1"})
		other := newCheckout(t, map[string]string{"theirs": "1"})
		testenv.Git(t, c.Top, "config", "core.worktree", other.Top)
		testenv.NextTick(t)
		testenv.WriteFile(t, filepath.Join(c.Top, "mine"), "1")
		index := testenv.ReadFile(t, filepath.Join(c.GitDir, "index"))
		testenv.Setenv(t, []string{
			"GIT_DIR=" + other.GitDir, "GIT_COMMON_DIR=" + other.GitDir, "GIT_WORK_TREE=" + other.Top,
			"GIT_INDEX_FILE=" + other.GitDir + "/index", "GIT_OBJECT_DIRECTORY=" + other.GitDir + "/objects",
			"GIT_CONFIG_PARAMETERS='status.branch'='true'",
		})
		out := assert.Must(c.Repo().Run(t.Context(), nil, "status", "--short"))(t)
		assert.Equal(t, "status", string(out), "")
		assert.Equal(t, "index", testenv.ReadFile(t, filepath.Join(c.GitDir, "index")), index)
	})
}

func TestFailures(t *testing.T) {
	repo := newCheckout(t, map[string]string{"a": "1"}).Repo()
	for _, args := range [][]string{nil, {"commit"}, {"-c", "a.b=c", "status"}, {"some-alias"}} {
		assert.Refused(t, assert.ErrOf(repo.Run(t.Context(), nil, args...)), fault.ErrInvalid)
	}
	_, err := repo.Run(t.Context(), nil, "rev-parse", "-q", "--verify", "absent")
	assert.Equal(t, "exit 1", ExitedWith(err, 1), true)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.Refused(t, assert.ErrOf(repo.Run(ctx, nil, "status")), context.Canceled)

	t.Setenv("PATH", t.TempDir())
	_, err = repo.Run(t.Context(), nil, "status")
	assert.Refused(t, err, ErrNoGit)
	assert.Equal(t, "has advice", fault.NextStep(err).IsZero(), false)
}

func TestFind(t *testing.T) {
	testenv.EachGit(t, func(t *testing.T) {
		main := newCheckout(t, map[string]string{"dir/a": "1"})
		linked := filepath.Join(testenv.RealTempDir(t), "linked")
		linkedDir := filepath.Join(main.GitDir, "worktrees/linked")
		testenv.Git(t, main.Top, "worktree", "add", "-q", linked)
		source := newCheckout(t, map[string]string{"s": "1"})
		testenv.Git(t, main.Top, "-c", "protocol.file.allow=always", "submodule", "add", "-q", source.Top, "lib/a #b")
		module := filepath.Join(main.GitDir, "modules/lib/a #b")

		for dir, want := range map[string]Checkout{
			main.Top + "/dir":      main,
			linked + "/dir":        {Top: linked, GitDir: linkedDir, CommonDir: main.GitDir},
			main.Top + "/lib/a #b": {Top: main.Top + "/lib/a #b", GitDir: module, CommonDir: module},
		} {
			got, _ := Find(dir)
			assert.Equal(t, dir, got, want)
		}

		pointAt := func(target string) func(string) error {
			return func(dotGit string) error { return os.WriteFile(dotGit, []byte("gitdir: "+target+"\n"), 0o600) }
		}
		for name, write := range map[string]func(dotGit string) error{
			"another repository": pointAt(main.GitDir),
			"another worktree":   pointAt(linkedDir),
			"another submodule":  pointAt(module),
			"a plain folder":     pointAt(main.Top),
			"a symlink":          func(dotGit string) error { return os.Symlink(main.GitDir, dotGit) },
			"a FIFO":             func(dotGit string) error { return syscall.Mkfifo(dotGit, 0o600) },
			"a forged worktree": func(dotGit string) error {
				forged := filepath.Join(filepath.Dir(dotGit), "forged")
				for name, text := range map[string]string{"HEAD": "ref: refs/heads/main", "commondir": main.GitDir, "gitdir": dotGit} {
					testenv.WriteFile(t, filepath.Join(forged, name), text)
				}
				return pointAt(forged)(dotGit)
			},
		} {
			top := testenv.RealTempDir(t)
			assert.NoError(t, write(filepath.Join(top, ".git")))
			_, found := Find(top)
			assert.Equal(t, name+" was accepted", found, false)
		}

		testenv.WriteFile(t, filepath.Join(source.GitDir, "commondir"), main.GitDir)
		got, _ := Find(source.Top)
		assert.Equal(t, "with a planted commondir", got, source)
	})
}
