package gitbridge

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snap/snap/internal/gitcli"
)

// The prefixes of git's branches and tags.
const (
	BranchPrefix = "refs/heads/"
	TagPrefix    = "refs/tags/"
)

// Refs is a repository's branches and tags, by their full names.
type Refs struct {
	IDs map[string]Hash
	// Symbolic has the ref that each symbolic one leads to.
	Symbolic map[string]string
	// Current is the branch that HEAD is on, if that has a commit.
	Current string
}

// Refs lists the branches and tags. As git does, it passes over any that are broken.
func (r *Repository) Refs() (Refs, error) {
	out, err := r.run("", "for-each-ref", "--format=%(HEAD)%(objectname) %(refname) %(symref)", BranchPrefix, TagPrefix)
	if err != nil {
		return Refs{}, err
	}
	refs := Refs{IDs: map[string]Hash{}, Symbolic: map[string]string{}}
	for _, line := range lines(out) {
		id, names, _ := strings.Cut(line[1:], " ")
		name, target, _ := strings.Cut(names, " ")
		refs.IDs[name] = ParseHash(id)
		if target != "" {
			refs.Symbolic[name] = target
		}
		if line[0] == '*' {
			refs.Current = name
		}
	}
	return refs, nil
}

// Head returns the full name of the branch that HEAD is on, or else the commit that it is detached at.
func (r *Repository) Head() (branch string, detached Hash, err error) {
	out, err := r.run("", "symbolic-ref", "--quiet", "HEAD")
	if !gitcli.ExitedWith(err, 1) {
		return strings.TrimSuffix(string(out), "\n"), Hash{}, err
	}
	out, err = r.run("", "rev-parse", "--verify", "HEAD")
	return "", ParseHash(strings.TrimSpace(string(out))), err
}

// IsAncestor reports whether one commit is another or lies in its history.
func (r *Repository) IsAncestor(ancestor, of Hash) (bool, error) {
	_, err := r.run("", "merge-base", "--is-ancestor", ancestor.String(), of.String())
	if gitcli.ExitedWith(err, 1) {
		return false, nil
	}
	return err == nil, err
}

// RefMove asks that a ref go from Old, which is zero for none, to New.
type RefMove struct {
	Name     string
	Old, New Hash
	Forced   bool
	// Refusal is filled in with why it stayed, if it did.
	Refusal string
}

// MoveRefs makes the moves that git allows, and logs message for them. present is what [Repository.Refs] gave.
func (r *Repository) MoveRefs(present Refs, moves []*RefMove, message string) error {
	if len(moves) == 0 {
		return nil
	}
	if err := r.refuseObstructed(present, moves); err != nil {
		return err
	}
	var forwards, forced []*RefMove
	for _, m := range moves {
		switch {
		case m.Refusal != "":
		case m.Forced:
			forced = append(forced, m)
		default:
			forwards = append(forwards, m)
		}
	}
	if err := r.update(forwards, "-m", message); err != nil {
		return err
	}
	// Even a bare repository must keep a way back to what is dropped.
	return r.update(forced, "-m", message, "--create-reflog")
}

// refuseObstructed refuses the moves that update-ref would make, but git's everyday commands would not.
func (r *Repository) refuseObstructed(present Refs, moves []*RefMove) error {
	inUse, err := r.branchesInUse()
	if err != nil {
		return err
	}
	settings, err := r.allSettings()
	if err != nil {
		return err
	}
	spelling := func(name string) string { return name }
	if gitcli.IsTrue(settings["core.ignorecase"]) {
		spelling = strings.ToLower
	}
	taken := map[string]string{}
	for name := range present.IDs {
		taken[spelling(name)] = name
	}
	for _, m := range moves {
		other, isTaken := taken[spelling(m.Name)]
		isUsed := func(branch string) bool {
			return spelling(branch) == spelling(m.Name) || branch == present.Symbolic[m.Name]
		}
		switch {
		case slices.ContainsFunc(inUse, isUsed):
			m.Refusal = "git has it checked out"
		case m.Old.IsZero() && isTaken:
			m.Refusal = "git cannot hold it beside " + other
		default:
			taken[spelling(m.Name)] = m.Name
		}
	}
	return nil
}

// branchesInUse lists those that any worktree is on, or is rebasing or bisecting.
func (r *Repository) branchesInUse() ([]string, error) {
	out, err := r.run("", "worktree", "list", "--porcelain")
	if err != nil {
		return nil, err
	}
	var branches []string
	for _, line := range lines(out) {
		if branch, ok := strings.CutPrefix(line, "branch "); ok {
			branches = append(branches, branch)
		}
	}
	// git has no command that names the branch of a rebase or a bisection.
	for _, dir := range append(gitcli.LinkedGitDirs(r.commonDir), r.commonDir) {
		for _, file := range []string{"rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"} {
			if name, err := os.ReadFile(filepath.Join(dir, file)); err == nil {
				branches = append(branches, BranchPrefix+strings.TrimPrefix(strings.TrimSpace(string(name)), BranchPrefix))
			}
		}
	}
	return branches, nil
}

// update makes moves in one transaction. If git refuses that, it tries each half, so that the others still move.
func (r *Repository) update(moves []*RefMove, flags ...string) error {
	if len(moves) == 0 {
		return nil
	}
	var commands strings.Builder
	for _, m := range moves {
		fmt.Fprintf(&commands, "update %s\x00%s\x00%s\x00", m.Name, m.New, m.Old)
	}
	durable := r.git.With("core.fsync", "reference")
	_, err := durable.Run(r.ctx, strings.NewReader(commands.String()), append([]string{"update-ref", "-z", "--stdin"}, flags...)...)
	refused, isRefused := errors.AsType[*gitcli.ExitError](err)
	if !isRefused {
		return err
	}
	if len(moves) == 1 {
		reason, _, _ := strings.Cut(refused.Stderr, "\n")
		moves[0].Refusal = "git says: " + strings.TrimPrefix(reason, "fatal: ")
		return nil
	}
	for half := range slices.Chunk(moves, (len(moves)+1)/2) {
		if err := r.update(half, flags...); err != nil {
			return err
		}
	}
	return nil
}
