package gitcli

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Settings is what git is set to, in a repository or outside any.
type Settings struct {
	values map[string]string

	// Files lists those that git read, and those that it would read if they existed or their condition held.
	Files []string
	// ByBranch says that some are included only on certain branches.
	ByBranch bool
}

// NoRepo returns the means to ask git what it is set to outside any repository.
func NoRepo() Repo { return Repo{GitDir: os.DevNull, WorkTree: "/"} }

// Settings lists the settings. For a damaged repository, git leaves out its own without a word.
func (r Repo) Settings(ctx context.Context) (Settings, error) {
	out, err := r.Run(ctx, nil, "config", "--list", "--show-origin", "-z")
	if err != nil {
		return Settings{}, err
	}
	s := Settings{values: map[string]string{}, Files: standardFiles()}
	fields := Fields(out)
	for i := 0; i+1 < len(fields); i += 2 {
		one := parseSetting(fields[i+1])
		s.values[one.Key] = one.Value
		file, isFile := strings.CutPrefix(fields[i], "file:")
		if !isFile {
			continue
		}
		file = expandPath(r.WorkTree, file)
		s.Files = append(s.Files, file)
		if one.IsInclude() {
			s.Files = append(s.Files, expandPath(filepath.Dir(file), one.Value))
			s.ByBranch = s.ByBranch || strings.HasPrefix(one.Key, "includeif.onbranch:")
		}
	}
	slices.Sort(s.Files)
	s.Files = slices.Compact(s.Files)
	return s, nil
}

// Get returns the value of a key, whose section and name are in lower case, and whether it is set.
func (s Settings) Get(key string) (string, bool) {
	value, ok := s.values[key]
	return value, ok
}

// IsTrue reports whether a key is set to what git takes for true.
func (s Settings) IsTrue(key string) bool { return IsTrue(s.values[key]) }

// IsTrue reports whether git takes the value of a setting for true.
func IsTrue(value string) bool {
	value = strings.ToLower(value)
	if n, err := strconv.Atoi(value); err == nil {
		return n != 0
	}
	return value == "true" || value == "yes" || value == "on"
}

// IgnoreFile returns the path of the ignore file that git reads beside the repository's own, or "". s is r's settings.
func (r Repo) IgnoreFile(ctx context.Context, s Settings) (string, error) {
	if _, ok := s.Get("core.excludesfile"); !ok {
		return userFile("ignore"), nil
	}
	out, err := r.Run(ctx, nil, "config", "--type=path", "-z", "--get", "core.excludesfile")
	return expandPath(r.WorkTree, strings.TrimSuffix(string(out), "\x00")), err
}

// Surroundings is all that decides which files git takes its settings from, but for the repository.
func Surroundings() []string {
	program, _ := exec.LookPath("git") // Without one it is empty.
	all := []string{program}
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"} {
		all = append(all, getenv(name))
	}
	return all
}

// standardFiles lists the usual places of the user's and the machine's settings.
func standardFiles() []string {
	files := UserSettingsFiles()
	if program, err := exec.LookPath("git"); err == nil {
		files = append(files, filepath.Join(filepath.Dir(filepath.Dir(program)), "etc", "gitconfig"))
	}
	return slices.DeleteFunc(files, func(file string) bool { return file == "" })
}

// userFile is the path of a file in the user's folder of git settings, or "" if there is no such folder.
func userFile(name string) string {
	if base := getenv("XDG_CONFIG_HOME"); base != "" {
		return filepath.Join(base, "git", name)
	}
	if home := getenv("HOME"); home != "" {
		return filepath.Join(home, ".config", "git", name)
	}
	return ""
}

// expandPath locates a path that may start at the user's folder, or be relative to base.
func expandPath(base, path string) string {
	path = ExpandHome(path)
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return base + "/" + path // Join would drop a ".." that follows a symlink.
}

//nolint:forbidigo // snap takes no setting from it. It says where git will look.
func getenv(name string) string { return os.Getenv(name) }
