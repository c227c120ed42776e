package repo

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/gitbridge"
	"github.com/snap/snap/internal/gitcli"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/report"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// GitOptions tunes [Store.ImportGit] and [Store.ExportGit].
type GitOptions struct {
	// Refs limits the work to these branches, labels or tags. FROM:TO renames one on the way.
	Refs []string
	// Force also moves those that have diverged or are ahead. It never moves a branch that is checked out.
	Force bool
	// Lease, in an import, forces only a label whose head is this commit.
	Lease ID
	// ObjectsOnly, in an export, moves no ref.
	ObjectsOnly bool
	// Unshallow, in an export, also sends the history beyond where the destination's is cut off.
	Unshallow bool
	// Trust accepts the hooks and settings of git's that a run has changed. Otherwise they give [ErrDenied].
	Trust bool
}

// RefOutcome says what a transfer did with one name.
type RefOutcome string

// The outcomes for a name. The last two make the transfer fail, once it has done all the rest.
const (
	RefCreated   RefOutcome = "created"
	RefAdvanced  RefOutcome = "advanced"
	RefForced    RefOutcome = "forced"
	RefUnchanged RefOutcome = "unchanged"
	RefAhead     RefOutcome = "ahead"    // the destination has it and more, and was left alone
	RefJoined    RefOutcome = "joined"   // the label was recorded beside that branch, and now has its history too
	RefKept      RefOutcome = "kept"     // the label was recorded beside that branch, and is joined once git has that checked out
	RefDiverged  RefOutcome = "diverged" // each side has commits that the other lacks, or the two tags differ
	RefRefused   RefOutcome = "refused"
)

// GitRef is one branch or tag of a transfer.
type GitRef struct {
	Name string // at the destination
	Tag  bool
	Git  string // its id in git
	// Peeled is the git id of an annotated tag's commit. Only [Store.GitRefs] sets it.
	Peeled string
	Revision
	Outcome RefOutcome
	Reason  string // why it was refused
}

// GitTransfer is the result of an import or export.
type GitTransfer struct {
	Refs    []GitRef
	Commits int // how many were converted
	// Omitted is what the destination cannot hold. An export looks at the snapshots that it moved a ref to.
	Omitted []Omission
	// Adopted is set if an import put the working directory on git's HEAD.
	Adopted bool
}

// Omission is the paths or keys of one kind that did not cross.
type Omission struct {
	Kind  string // "empty directory", "mode", "hard link", "key", "name" or "ignored file"
	Names []string
}

// failure is nil if every name that had to move did. join says how to join two histories.
func (t GitTransfer) failure(join func(GitRef) nextstep.Step) error {
	for _, r := range t.Refs {
		switch {
		case r.Outcome == RefDiverged && r.Tag:
			return refs.Reject(r.Name, Revision{}, "is a tag that names something else there", nextstep.Do(nextstep.ForceTag))
		case r.Outcome == RefDiverged:
			return refs.Reject(r.Name, Revision{}, "has diverged: snap and git each have commits that the other lacks", join(r))
		}
	}
	for _, r := range t.Refs {
		if r.Outcome == RefRefused {
			return fault.New(ErrIncomplete, "%q was not moved: %s", r.Name, r.Reason).Advise("give it another name, as in `%s:NAME`", r.Name)
		}
	}
	return nil
}

// splitGitName reads git's full name for a branch or tag. A short name is of the given kind.
func splitGitName(name string, isTag bool) (string, bool) {
	if short, ok := strings.CutPrefix(name, gitbridge.TagPrefix); ok {
		return short, true
	}
	short, ok := strings.CutPrefix(name, gitbridge.BranchPrefix)
	return short, isTag && !ok
}

// FullName is git's: refs/heads/NAME or refs/tags/NAME.
func (r GitRef) FullName() string {
	if r.Tag {
		return gitbridge.TagPrefix + r.Name
	}
	return gitbridge.BranchPrefix + r.Name
}

func (r GitRef) ref() refs.Ref {
	if r.Tag {
		return refs.Tag(r.Name)
	}
	return refs.Label(r.Name)
}

func (r *GitRef) refuse(reason string) {
	r.Outcome = RefRefused
	r.Reason = reason
}

// savingRegularly counts commits, and calls save now and then, so that an interruption costs little.
func savingRegularly(l *ledger.Ledger, task string, count *int, save func() error) func() error {
	const every = 10 * time.Second
	last := l.Now()
	return func() error {
		*count++
		l.Report.Progress(report.Progress{Task: task, Commits: 1})
		if l.Now().Sub(last) < every {
			return nil
		}
		err := save()
		last = l.Now()
		l.Folder.Disk.Point("git-checkpoint")
		return err
	}
}

// gitTarget completes the bridge's name for an object, and finds the commit that it leads to, if any.
func gitTarget(r objects.Reader, t gitbridge.Target) (refs.Target, Revision, error) {
	target := refs.Target{Kind: t.Kind, ID: t.ID}
	at, err := graph.Peel(r, t.Kind, t.ID)
	if err != nil || at.Kind != objects.KindCommit {
		return target, Revision{}, err
	}
	c, err := objects.ReadCommit(r, at.ID)
	target.Snapshot = c.Snapshot
	return target, Revision{Commit: at.ID, CA: c.Snapshot}, err
}

func interrupted(ctx context.Context, err error, commits int) error {
	if ctx.Err() != nil && err != nil {
		return fmt.Errorf("stopped after %s; the same command goes on from there: %w", words.Count(commits, "commit"), ctx.Err())
	}
	return err
}

// requireGitTrust refuses to go on if a run changed a hook, or a setting that names a program, in the working
// directory's checkout. With accept it trusts the change instead. It also fails if git is not installed.
func (s *Store) requireGitTrust(ctx context.Context, accept bool) error {
	if s.tree == nil {
		return gitcli.RequireGit()
	}
	return worktree.RequireGitTrust(ctx, s.ledger.Folder, s.tree.Root(), accept)
}

// staging returns what `git add` would make of the store's files. It follows [Store.requireGitTrust], and the caller must close it.
func (s *Store) staging(ctx context.Context) (gitbridge.Staging, error) {
	if s.tree == nil {
		return gitbridge.Staging{Allowed: trees.SetOf(s.env.Settings.ShareAllow...)}, nil
	}
	return s.tree.Staging(ctx)
}

// openGit opens the repository at a path, or the mirror of the one at a URL.
func openGit(ctx context.Context, l *ledger.Ledger, source string) (git *gitbridge.Repository, done func(), err error) {
	path, isLocal := gitbridge.LocalPath(source)
	if !isLocal {
		return openMirror(ctx, l, source)
	}
	git, err = gitbridge.Open(ctx, path)
	if err != nil {
		return nil, nil, err
	}
	return git, git.Close, nil
}

// openMirror brings the store's copy of the repository at a URL up to date. It is kept, so that the next transfer fetches only what is new.
func openMirror(ctx context.Context, l *ledger.Ledger, url string) (git *gitbridge.Repository, done func(), err error) {
	dir := filepath.Join(l.Folder.GitMirrors(), objects.Sum(objects.KindChunk, []byte(gitbridge.Redact(url))).String()[:32])
	lock, err := l.Folder.Disk.WaitExclusive(ctx, dir+".lock", "another transfer with the same URL")
	if err != nil {
		return nil, nil, err
	}
	l.Report.Progress(report.Progress{Task: "fetching"})
	git, err = gitbridge.Mirror(ctx, url, dir)
	if err != nil {
		lock.Release()
		return nil, nil, err
	}
	done = func() {
		git.Close()
		lock.Release()
	}
	return git, done, nil
}
