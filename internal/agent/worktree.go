package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/repo"
)

// WorktreeEvent is Claude Code's request for a worktree, or for the removal of one.
type WorktreeEvent struct {
	Folder string `json:"cwd"`
	Name   string `json:"name"`          // Of the one to make.
	Path   string `json:"worktree_path"` // Of the one to remove.
}

// ParseWorktree reads the event of the hook WorktreeCreate or WorktreeRemove.
func ParseWorktree(r io.Reader) (e WorktreeEvent, err error) {
	if err := json.NewDecoder(io.LimitReader(r, 1<<20)).Decode(&e); err != nil || e.Path == "" && !filepath.IsLocal(e.Name) {
		return e, fault.New(fault.ErrInvalid, "that is no event of Claude Code's that names a worktree").Advise("this command is only for its hooks")
	}
	return e, nil
}

// Fork makes the worktree a fork of d, or returns the one of that name that is there already.
// It goes in .forks. In .claude/worktrees, Claude Code refuses a folder with a .git of its own, and in the rest of .claude it asks before each write.
func (e WorktreeEvent) Fork(ctx context.Context, d *repo.Dir) (repo.Forked, error) {
	const mostTries = 100
	name := strings.ReplaceAll(e.Name, "/", "-")
	root := filepath.Join(d.Root(), ".forks", name)
	if home.LocalPointer(root) != nil {
		return repo.Forked{Root: root}, nil
	}
	if err := os.MkdirAll(filepath.Dir(root), 0o777); err != nil {
		return repo.Forked{}, err
	}
	// git must not take the forks for files of the project's.
	if err := os.WriteFile(filepath.Join(filepath.Dir(root), ".gitignore"), []byte("*\n"), 0o666); err != nil {
		return repo.Forked{}, err
	}
	label := "worktree-" + name
	for n := 2; ; n++ { // An earlier fork of that name may have left its work on a label or a branch.
		f, err := d.Fork(ctx, root, repo.ForkOptions{Label: label})
		if !errors.Is(err, repo.ErrExists) || n > mostTries || !home.IsEmptyDir(root) {
			return f, err
		}
		label = fmt.Sprintf("worktree-%s-%d", name, n)
	}
}
