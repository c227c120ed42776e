package gitcli

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// A submodule has settings of its own, which are not overridden, so git must not look inside one.
const skipSubmodules = "--ignore-submodules=dirty"

var diffFlags = []string{"--no-ext-diff", "--no-textconv", "--submodule=short", skipSubmodules}

// safeCommands are those that Run takes, each with the flags that make it safe. All are built
// into git, so no alias can replace one. Before adding another, add it to TestRunsNoPlantedProgram.
var safeCommands = map[string][]string{
	"cat-file":     nil,
	"check-attr":   nil,
	"check-ignore": nil,
	"config":       nil,
	"diff":         diffFlags,
	"diff-files":   diffFlags,
	"diff-index":   diffFlags,
	"diff-tree":    diffFlags,
	"for-each-ref": nil,
	"hash-object":  nil,
	"index-pack":   nil,
	"log":          diffFlags,
	"ls-files":     nil,
	"ls-tree":      nil,
	"merge-base":   nil,
	"pack-objects": nil,
	"read-tree":    nil,
	"reflog":       nil,
	"rev-list":     nil,
	"rev-parse":    nil,
	"show-ref":     nil,
	"status":       {skipSubmodules},
	"symbolic-ref": nil,
	"update-ref":   nil,
	"var":          nil,
}

type setting struct{ key, value string }

// fixedOverrides switch off the programs whose settings have fixed names.
var fixedOverrides = []setting{
	{key: "core.alternateRefsCommand", value: "true"},
	{key: "core.fsmonitor", value: ""},
	{key: "core.hooksPath", value: os.DevNull},
	{key: "credential.helper", value: ""},
	{key: "gc.auto", value: "0"},
	{key: "gpg.openpgp.program", value: os.DevNull},
	{key: "gpg.program", value: os.DevNull},
	{key: "gpg.ssh.program", value: os.DevNull},
	{key: "gpg.x509.program", value: os.DevNull},
	{key: "log.showSignature", value: "false"},
	{key: "maintenance.auto", value: "false"},
	{key: "status.submoduleSummary", value: "false"},
	{key: "submodule.recurse", value: "false"},

	// These are the only events that the safe commands raise. A git that can switch off a whole
	// event then ignores even a hook that was set after the settings were listed.
	{key: "hook.post-index-change.enabled", value: "false"},
	{key: "hook.reference-transaction.enabled", value: "false"},
}

// overridesFor returns the overrides for a repository whose settings have these keys.
func overridesFor(keys []string) []setting {
	overrides := slices.Clone(fixedOverrides)
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		section, rest, _ := strings.Cut(key, ".")
		dot := strings.LastIndexByte(rest, '.')
		if dot < 0 {
			continue
		}
		prefix := section + "." + rest[:dot+1]
		switch section + "." + rest[dot+1:] {
		case "filter.clean", "filter.smudge", "filter.process", "diff.textconv", "diff.command", "merge.driver":
			overrides = append(overrides, setting{key: key, value: ""})
		case "filter.required":
			overrides = append(overrides, setting{key: key, value: "false"})
		case "hook.command", "hook.event":
			overrides = append(overrides, setting{key: prefix + "enabled", value: "false"})
		}
	}
	return overrides
}

// fixedVariables outrank any setting.
var fixedVariables = []string{
	"GIT_ALLOW_PROTOCOL=", // No transport, which stops a lazy fetch in a git that lacks GIT_NO_LAZY_FETCH.
	"GIT_ASKPASS=" + os.DevNull,
	"GIT_EDITOR=:",
	"GIT_NO_LAZY_FETCH=1",
	"GIT_NO_REPLACE_OBJECTS=1",
	"GIT_OPTIONAL_LOCKS=0",
	"GIT_SEQUENCE_EDITOR=:",
	"GIT_TERMINAL_PROMPT=0",
	"LC_ALL=C",
}

// inheritedPrefixes begin the only variables of git's that pass through. They say who the person
// is and where their own settings are.
var inheritedPrefixes = []string{
	"GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CONFIG_GLOBAL=", "GIT_CONFIG_NOSYSTEM=", "GIT_CONFIG_SYSTEM=",
}

func isInherited(variable string) bool {
	if !strings.HasPrefix(variable, "GIT_") {
		return true
	}
	return slices.ContainsFunc(inheritedPrefixes, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
}

// environment carries the overrides in variables, since -c cannot name a key that contains "=".
func (r Repo) environment(overrides []setting) []string {
	//nolint:forbidigo // snap takes no setting from it. git needs it to find the settings of its user.
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool { return !isInherited(variable) })
	env = slices.Concat(env, r.Env, fixedVariables)
	if r.ObjectDir != "" {
		env = append(env, "GIT_OBJECT_DIRECTORY="+r.ObjectDir)
	}
	env = append(env, fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(overrides)))
	for i, s := range overrides {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, s.key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, s.value))
	}
	return env
}
