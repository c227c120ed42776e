package gitcli

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
)

// Setting is one of git's settings. Its key is in lower case, but for the subsection.
type Setting struct{ Key, Value string }

// IsInclude reports whether the value names another file of settings, with or without a condition.
func (s Setting) IsInclude() bool {
	return s.Key == "include.path" || strings.HasPrefix(s.Key, "includeif.") && strings.HasSuffix(s.Key, ".path")
}

// ParseSettings reads the output of `git config --list -z`.
func ParseSettings(out []byte) []Setting {
	var all []Setting
	for _, field := range Fields(out) {
		all = append(all, parseSetting(field))
	}
	return all
}

func parseSetting(field string) Setting {
	key, value, hasValue := strings.Cut(field, "\n")
	if !hasValue {
		value = "true"
	}
	return Setting{Key: key, Value: value}
}

// SettingsIn has git read the text of one file of settings. It follows no include.
func SettingsIn(ctx context.Context, text []byte) ([]Setting, error) {
	out, err := NoRepo().Run(ctx, bytes.NewReader(text), "config", "--file", "-", "--no-includes", "--list", "-z")
	return ParseSettings(out), err
}

// UserSettingsFiles lists where git looks for the settings of the machine and the user. They need not exist.
//
//nolint:forbidigo // These are the variables that git will be given.
func UserSettingsFiles() []string {
	files := []string{"/etc/gitconfig", os.Getenv("GIT_CONFIG_SYSTEM"), os.Getenv("GIT_CONFIG_GLOBAL")}
	files = append(files, ExpandHome("~/.gitconfig"), ExpandHome("~/.config/git/config"))
	if base := os.Getenv("XDG_CONFIG_HOME"); base != "" {
		files = append(files, filepath.Join(base, "git", "config"))
	}
	return files
}

// ExpandHome reads a leading ~/ as git does.
func ExpandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return os.Getenv("HOME") + "/" + rest //nolint:forbidigo // It is the variable that git will be given.
	}
	return path
}

// Locate returns the folders that git itself would use in dir. Unlike [Find] it takes a .git file
// and a commondir file at their word, so snap must only read there, and only for a person's command or to watch them.
func Locate(dir string) (Checkout, bool) {
	for top := resolve("", dir); top != ""; top = filepath.Dir(top) {
		if c, found := LocateAt(top); found {
			return c, true
		}
		if top == filepath.Dir(top) {
			break
		}
	}
	return Checkout{}, false
}

// LocateAt is [Locate] for the top of a checkout. It does not look further up.
func LocateAt(top string) (Checkout, bool) {
	gitDir := resolve(top, ".git")
	if target, ok := strings.CutPrefix(readSmall(gitDir), "gitdir: "); ok {
		gitDir = resolve(top, target)
	}
	if !isDir(gitDir) || isEmptyDir(gitDir) {
		return Checkout{}, false
	}
	return Checkout{Top: resolve(top, "."), GitDir: gitDir, CommonDir: CommonDir(gitDir)}, true
}
