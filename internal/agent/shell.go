package agent

import (
	"path"
	"slices"
	"strings"

	"github.com/snap/snap/internal/lazy"
)

// commandStart finds a command's program and the word after it, past any cd and variables. What it cannot follow does not match.
var commandStart = lazy.Regexp(`^(?:\s*cd\s+` + shellWord + `\s*(?:&&|;))*\s*(?:\w+=` + shellWord + `?\s+)*` +
	`([\w./+-]{1,200})(?:[ \t]+([a-z][a-z-]{0,23}))?(?:[\s;&|]|$)`)

const shellWord = `(?:"[^"\\]*"|'[^']*'|[\w./:,@%+~-]+)`

// withSubcommands are the programs whose first argument is known not to be the user's own text.
var withSubcommands = []string{
	"apt", "apt-get", "brew", "bun", "bundle", "cargo", "composer", "conda", "deno", "docker", "dotnet", "gem", "gh", "git", "go",
	"gradle", "gradlew", "helm", "hg", "jj", "just", "kubectl", "make", "mix", "mvn", "mvnw", "npm", "npx", "pip", "pip3", "pnpm", "podman",
	"poetry", "rails", "rake", "rustup", "snap", "swift", "terraform", "uv", "yarn",
}

// publicWords is all of a shell command that a commit may hold: its program and subcommand.
func publicWords(command string) []string {
	match := commandStart().FindStringSubmatch(command)
	if match == nil {
		return nil
	}
	program, subcommand := path.Base(match[1]), match[2]
	if subcommand == "" || !slices.Contains(withSubcommands, program) {
		return []string{program}
	}
	return []string{program, subcommand}
}

var (
	quotedText = lazy.Regexp(`"(?:[^"\\]|\\.)*"|'[^']*'`)
	jobStart   = lazy.Regexp(`[^&|>]&(?:[\s)]|$)`)
	jobWait    = lazy.Regexp(`\bwait\b`)
)

// leavesJob reports whether a command puts something in the background with &, and does not wait for it.
func leavesJob(command string) bool {
	command, _, _ = strings.Cut(command, "<<") // What follows is no command.
	command = quotedText().ReplaceAllString(command, "x")
	return jobStart().MatchString(command) && !jobWait().MatchString(command)
}
