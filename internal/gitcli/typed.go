package gitcli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Typed runs git for a command that a person typed: an import, an export or a ship. Hooks, filters, credential
// helpers and transports all work, and there is no time limit. So the caller must first have asked package gittrust.
type Typed struct {
	// Dir is the top of a checkout, or a bare repository. git finds the repository there by
	// itself, and so refuses one that belongs to another user. It does not look further up.
	Dir string
	Env []string // More variables, as NAME=VALUE, such as GIT_INDEX_FILE.

	settings []string // Options that override settings.
}

// With returns t with a setting overridden.
func (t Typed) With(key, value string) Typed {
	// -c cannot name a key that contains "=".
	variable := fmt.Sprintf("SNAP_GIT_SETTING_%d", len(t.settings))
	t.settings = append(slices.Clone(t.settings), "--config-env="+key+"="+variable)
	t.Env = append(slices.Clone(t.Env), variable+"="+value)
	return t
}

// locatingVariables would send git to another repository than the one that is meant.
var locatingVariables = []string{
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_COMMON_DIR", "GIT_CONFIG", "GIT_DIR", "GIT_GRAFT_FILE", "GIT_IMPLICIT_WORK_TREE",
	"GIT_INDEX_FILE", "GIT_NAMESPACE", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX", "GIT_QUARANTINE_PATH", "GIT_SHALLOW_FILE", "GIT_WORK_TREE",
}

// Start starts the git command args[0].
func (t Typed) Start(ctx context.Context, args ...string) (*Process, error) {
	//nolint:forbidigo // snap takes no setting from it. git needs it to find its user's settings and credentials.
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(locatingVariables, name)
	})
	env = append(env, "GIT_CEILING_DIRECTORIES="+filepath.Dir(t.Dir), "GIT_NO_REPLACE_OBJECTS=1", "GIT_OPTIONAL_LOCKS=0")
	// Dir was named, so a bare repository there is not one that git has stumbled on.
	global := append([]string{"--no-pager", "-c", "safe.bareRepository=all"}, t.settings...)
	return invocation{dir: t.Dir, env: append(env, t.Env...), global: global, args: args}.start(ctx)
}

// Run runs the git command args[0], and returns its standard output, even if it fails. stdin may be nil.
func (t Typed) Run(ctx context.Context, stdin io.Reader, args ...string) ([]byte, error) {
	p, err := t.Start(ctx, args...)
	if err != nil {
		return nil, err
	}
	return p.Output(stdin)
}
