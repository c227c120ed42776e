package gitundo

import (
	"slices"
	"strings"

	"github.com/snap/snap/internal/lazy"
)

// Class is the part that a file plays in a git folder.
type Class int

// The classes.
const (
	Object  Class = iota // Of git's, LFS's or git-annex's.
	Program              // A hook, or a setting that can name a program or redirect git.
	Ref                  // A ref, HEAD, the list of stashes, or the state of a merge or rebase.
	Index
	Noise // Logs, caches, locks and the like.
	Other
)

// Patterns for paths relative to the git folder of one checkout.
var (
	programPattern = lazy.Regexp(`(?s)^(hooks(/.*)?|config|config\.worktree|commondir|gitdir|(remotes|branches)/[^/]+` +
		`|info/(attributes|grafts)|objects/info/(http-)?alternates)$`)
	objectPattern = lazy.Regexp(`(?s)^(objects/[0-9a-f]{2}/[0-9a-f]{38,62}` +
		`|objects/pack/[^/.][^/]*\.(pack|idx|rev|keep|promisor|mtimes)|(lfs|annex)/objects/.+)$`)
	noisePattern = lazy.Regexp(`(?s)^(.*\.lock|logs/(HEAD|refs/.+)|objects/(info/.+|pack/.+|(../)?tmp_.+)` +
		`|FETCH_HEAD|ORIG_HEAD|[A-Z]+_EDITMSG|gc\.(log|pid)|info/refs|gitk\.cache|rr-cache/.+` +
		`|lfs/(tmp|cache|logs|incomplete)/.+|fsmonitor--daemon.*)$`)
	indexPattern = lazy.Regexp(`^(index|sharedindex\.[0-9a-f]+)$`)
	refPattern   = lazy.Regexp(`(?s)^(HEAD|packed-refs|refs/.+|reftable/[^/]+)$`)

	// operationPattern matches the state of a merge, rebase, cherry-pick, revert or bisection.
	operationPattern = lazy.Regexp(`^(MERGE_(HEAD|MODE|MSG|RR|AUTOSTASH)|AUTO_MERGE|SQUASH_MSG` +
		`|(CHERRY_PICK|REVERT|REBASE)_HEAD|BISECT_[A-Z_]+|(rebase-merge|rebase-apply|sequencer)/.+)$`)
)

const (
	stashRef  = "refs/stash"
	stashLog  = "logs/refs/stash"
	tableList = "reftable/tables.list"
)

// Classify returns the class of a path in a git folder, also beneath modules/NAME and worktrees/NAME.
func Classify(path string) Class {
	parts := strings.Split(path, "/")
	if len(parts) < 3 {
		return classifyOwn(path)
	}
	switch parts[0] {
	case "worktrees":
		return Classify(strings.Join(parts[2:], "/"))
	case "modules":
		return classifyInModule(parts[2:])
	}
	return classifyOwn(path)
}

// classifyInModule guesses where the name of a submodule ends, as it may have slashes: where something
// that git knows begins. A file that is a program by any guess is one, so that no name can hide a hook.
func classifyInModule(parts []string) Class {
	first := Other
	for i := range parts {
		class := classifyOwn(strings.Join(parts[i:], "/"))
		if class == Program {
			return Program
		}
		if first == Other {
			first = class
		}
	}
	return first
}

// classifyOwn is Classify for a path relative to the git folder of its own checkout.
func classifyOwn(name string) Class {
	switch {
	case name == stashLog:
		// Dropping any stash but the newest changes only this file.
		return Ref
	case strings.HasPrefix(name, "hooks/"):
		return Program
	case objectPattern().MatchString(name):
		return Object
	case programPattern().MatchString(name) && !strings.HasSuffix(name, ".lock"):
		return Program
	case noisePattern().MatchString(name):
		return Noise
	case indexPattern().MatchString(name):
		return Index
	case refPattern().MatchString(name), operationPattern().MatchString(name):
		return Ref
	}
	return Other
}

// Matters says whether a change to a file is more than git's index, logs or caches, or an object that was added.
func Matters(path string, existedBefore bool) bool {
	class := Classify(path)
	if class == Object {
		return existedBefore
	}
	return !slices.Contains([]Class{Index, Noise}, class)
}
