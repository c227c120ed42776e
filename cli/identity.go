package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	gitconfig "github.com/go-git/go-git/v5/plumbing/format/config"

	"github.com/snap/snap/internal/gitbridge"
)

type identity struct{ name, email string }

func (id identity) or(other identity) identity {
	return identity{cmp.Or(id.name, other.name), cmp.Or(id.email, other.email)}
}

// author takes the name and the address each from the first source that has one.
func (r *repository) author() (name, email string) {
	id := identity{r.env.getenv("SNAP_AUTHOR_NAME"), r.env.getenv("SNAP_AUTHOR_EMAIL")}
	for _, source := range [...]func() identity{r.settingsIdentity, r.gitIdentity, systemIdentity} {
		if id.name == "" || id.email == "" {
			id = id.or(source())
		}
	}
	return id.name, id.email
}

func (r *repository) settingsIdentity() identity {
	settings, _ := r.settings() // Opening the store has reported a bad file.
	return identity{settings.UserName, settings.UserEmail}
}

func systemIdentity() identity {
	login := "unknown"
	name := ""
	if u, err := user.Current(); err == nil {
		login, name = u.Username, u.Name
	}
	host, _ := os.Hostname()
	return identity{cmp.Or(name, login), login + "@" + cmp.Or(host, "localhost")}
}

func (r *repository) gitIdentity() identity {
	id := identity{r.env.getenv("GIT_AUTHOR_NAME"), r.env.getenv("GIT_AUTHOR_EMAIL")}
	r.env.readGitConfigs(func(file string, c *gitconfig.Config, err error) {
		found := identity{c.Section("user").Option("name"), c.Section("user").Option("email")}
		id = id.or(found)
		if err != nil && (found.name == "" || found.email == "") {
			r.ui.warn(fmt.Sprintf("cannot read a name and address from %s: %v; `snap config --global user.name NAME` and user.email set them", file, err))
		}
	})
	return id
}

// readGitConfigs visits git's settings, the strongest first, with as much as could be parsed of each.
func (e *environment) readGitConfigs(visit func(file string, c *gitconfig.Config, err error)) {
	files := []string{e.getenv("GIT_CONFIG_GLOBAL")}
	if files[0] == "" {
		files = []string{e.inHome(".gitconfig"), e.xdg("XDG_CONFIG_HOME", ".config", "git/config")}
	}
	for _, file := range append([]string{enclosingGitConfig(e.cwd)}, files...) {
		e.readGitConfig(file, 0, visit)
	}
}

// readGitConfig reads one file, and beneath it those it includes unconditionally.
func (e *environment) readGitConfig(file string, depth int, visit func(string, *gitconfig.Config, error)) {
	const deepest = 3
	text, err := os.ReadFile(file)
	if err != nil || depth > deepest {
		return
	}
	c := gitconfig.New()
	visit(file, c, gitconfig.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\uFEFF")))).Decode(c))
	for _, path := range slices.Backward(e.hostPaths(filepath.Dir(file), c.Section("include").OptionAll("path"))) {
		e.readGitConfig(path, depth+1, visit)
	}
}

// enclosingGitConfig finds the settings of the git repository, linked worktree or submodule around dir.
func enclosingGitConfig(dir string) string {
	gitDir := filepath.Join(dir, ".git")
	if _, err := os.Stat(gitDir); err != nil {
		if dir == filepath.Dir(dir) {
			return ""
		}
		return enclosingGitConfig(filepath.Dir(dir))
	}
	if link, err := os.ReadFile(gitDir); err == nil {
		gitDir = relativeTo(dir, strings.TrimSpace(strings.TrimPrefix(string(link), "gitdir:")))
	}
	if link, err := os.ReadFile(filepath.Join(gitDir, "commondir")); err == nil {
		gitDir = relativeTo(gitDir, strings.TrimSpace(string(link)))
	}
	return filepath.Join(gitDir, "config")
}

// gitExcludes reads the ignore file that the user has for all git repositories.
func (e *environment) gitExcludes() []string {
	var file string
	e.readGitConfigs(func(_ string, c *gitconfig.Config, _ error) {
		file = cmp.Or(file, c.Section("core").Option("excludesfile"))
	})
	return gitbridge.ReadExcludes(cmp.Or(arg(e.hostPaths(e.cwd, []string{file}), 0), e.xdg("XDG_CONFIG_HOME", ".config", "git/ignore")))
}
