package exec

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snap/snap/internal/sandbox"
)

// toolFolders is where the tools in a sandbox can keep their files.
type toolFolders struct {
	cache, temp string
	writable    []string // The working directory, and what else was allowed.
}

// toolCache is a variable that moves a tool's cache to a folder within the private one.
type toolCache struct {
	variable, folder string
	// usual is where that folder is otherwise, in the home folder. The settings there must go on counting.
	usual    string
	settings []string
}

var toolCaches = []toolCache{
	{variable: "XDG_CACHE_HOME"},
	{variable: "GOCACHE", folder: "go-build"},
	{variable: "GOPATH", folder: "go"}, // The checksum database's cache has no variable of its own.
	{variable: "GOMODCACHE", folder: "go/pkg/mod"},
	{variable: "PIP_CACHE_DIR", folder: "pip"},
	{variable: "UV_CACHE_DIR", folder: "uv"},
	{variable: "UV_TOOL_DIR", folder: "uv-tools"},
	{variable: "npm_config_cache", folder: "npm"},
	{variable: "NPM_CONFIG_CACHE", folder: "npm"},
	{variable: "PNPM_HOME", folder: "pnpm"},
	{variable: "MAVEN_USER_HOME", folder: "maven"},
	{variable: "CARGO_HOME", folder: "cargo", usual: ".cargo", settings: []string{"config.toml", "config", "credentials.toml"}},
	{variable: "GRADLE_USER_HOME", folder: "gradle", usual: ".gradle", settings: []string{"gradle.properties", "init.gradle", "init.gradle.kts", "init.d"}},
}

func (f toolFolders) isWritable(path string) bool {
	return slices.ContainsFunc(f.writable, func(dir string) bool { return sandbox.Within(path, dir) })
}

// redirect points tools at the private folders. A cache that is somewhere writable stays there.
func (f toolFolders) redirect(env []string) []string {
	home := getenv(env, "HOME")
	for _, c := range toolCaches {
		present := getenv(env, c.variable)
		if c.usual != "" {
			present = cmp.Or(present, filepath.Join(home, c.usual))
		}
		if !f.isWritable(present) {
			env = append(env, c.variable+"="+filepath.Join(f.cache, c.folder))
			f.linkSettings(c, present)
		}
	}
	for _, name := range [...]string{"TMP", "TEMP", "GOTMPDIR"} {
		if getenv(env, name) != "" {
			env = append(env, name+"="+f.temp)
		}
	}

	// The user's own options come last, and so win. The JVM reads quotes there, and Maven's script does not.
	env = withOption(env, "JAVA_TOOL_OPTIONS", `-Djava.io.tmpdir="`+f.temp+`"`)
	if repository := filepath.Join(f.cache, "maven/repository"); !f.isWritable(filepath.Join(home, ".m2/repository")) && !strings.Contains(repository, " ") {
		env = withOption(env, "MAVEN_OPTS", "-Dmaven.repo.local="+repository)
	}
	return append(env, "TMPDIR="+f.temp, "CLAUDE_CODE_TMPDIR="+f.temp)
}

func withOption(env []string, variable, option string) []string {
	return append(env, variable+"="+strings.TrimSpace(option+" "+getenv(env, variable)))
}

// linkSettings lets a tool whose folder has moved find its settings. If that fails, the tool says what it lacks.
func (f toolFolders) linkSettings(c toolCache, from string) {
	for _, name := range c.settings {
		if _, err := os.Stat(filepath.Join(from, name)); err != nil {
			continue
		}
		cache, err := os.OpenRoot(f.cache) // An earlier command may have left symlinks in it.
		if err != nil {
			return
		}
		_ = cache.Mkdir(c.folder, 0o700)
		_ = cache.Symlink(filepath.Join(from, name), filepath.Join(c.folder, name))
		_ = cache.Close()
	}
}
