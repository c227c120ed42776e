package gitsync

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
	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Syncer moves history between a store and git.
type Syncer struct {
	worktree.Env
	Names revision.Resolver
	Tree  *worktree.Dir // The working directory, or nil for a store that was opened alone.
}

// Options tunes a transfer. repo's GitOptions describes each field.
type Options struct {
	Refs        []string
	Force       bool
	Lease       objects.ID
	ObjectsOnly bool
	Unshallow   bool
	Trust       bool
}

// Outcome says what a transfer did with one name. repo's RefOutcome describes each.
type Outcome string

// The outcomes that this package gives or acts on. The rest are those of [ledger.Outcome].
const (
	Advanced  = Outcome(ledger.Advanced)
	Unchanged = Outcome(ledger.Unchanged)
	Ahead     = Outcome(ledger.Ahead)
	Diverged  = Outcome(ledger.Diverged)

	Joined  Outcome = "joined"
	Kept    Outcome = "kept"
	Refused Outcome = "refused"
)

// Ref is one branch or tag of a transfer.
type Ref struct {
	Name   string // at the destination
	Tag    bool
	Git    string
	Peeled string
	objects.Revision
	Outcome Outcome
	Reason  string // why it was refused
}

// Transfer is the result of an import or export.
type Transfer struct {
	Refs    []Ref
	Commits int
	Omitted []Omission
	Adopted bool
}

// Omission is the paths or keys of one kind that did not cross.
type Omission struct {
	Kind  string
	Names []string
}

// failure is nil if every name that had to move did. join says how to join two histories.
func (t Transfer) failure(join func(Ref) nextstep.Step) error {
	for _, r := range t.Refs {
		switch {
		case r.Outcome == Diverged && r.Tag:
			return refs.Reject(r.Name, objects.Revision{}, "is a tag that names something else there", nextstep.Do(nextstep.ForceTag))
		case r.Outcome == Diverged:
			return refs.Reject(r.Name, objects.Revision{}, "has diverged: snap and git each have commits that the other lacks", join(r))
		}
	}
	for _, r := range t.Refs {
		if r.Outcome == Refused {
			return fault.New(fault.ErrIncomplete, "%q was not moved: %s", r.Name, r.Reason).Advise("give it another name, as in `%s:NAME`", r.Name)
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
func (r Ref) FullName() string {
	if r.Tag {
		return gitbridge.TagPrefix + r.Name
	}
	return gitbridge.BranchPrefix + r.Name
}

func (r Ref) ref() refs.Ref {
	if r.Tag {
		return refs.Tag(r.Name)
	}
	return refs.Label(r.Name)
}

func (r *Ref) refuse(reason string) {
	r.Outcome = Refused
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
func gitTarget(r objects.Reader, t gitbridge.Target) (refs.Target, objects.Revision, error) {
	target := refs.Target{Kind: t.Kind, ID: t.ID}
	at, err := graph.Peel(r, t.Kind, t.ID)
	if err != nil || at.Kind != objects.KindCommit {
		return target, objects.Revision{}, err
	}
	c, err := objects.ReadCommit(r, at.ID)
	target.Snapshot = c.Snapshot
	return target, objects.Revision{Commit: at.ID, CA: c.Snapshot}, err
}

func interrupted(ctx context.Context, err error, commits int) error {
	if ctx.Err() != nil && err != nil {
		return fmt.Errorf("stopped after %s; the same command goes on from there: %w", words.Count(commits, "commit"), ctx.Err())
	}
	return err
}

// RequireTrust refuses to go on if a run changed a hook, or a setting that names a program, in the working
// directory's checkout. With accept it trusts the change instead. It also fails if git is not installed.
func (s Syncer) RequireTrust(ctx context.Context, accept bool) error {
	if s.Tree == nil {
		return gitcli.RequireGit()
	}
	return worktree.RequireGitTrust(ctx, s.Ledger.Folder, s.Tree.Root(), accept)
}

// Staging returns what `git add` would make of the store's files. It follows [Syncer.RequireTrust], and the caller must close it.
func (s Syncer) Staging(ctx context.Context) (gitbridge.Staging, error) {
	if s.Tree == nil {
		return gitbridge.Staging{Allowed: trees.SetOf(s.Settings.ShareAllow...)}, nil
	}
	return s.Tree.Staging(ctx)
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
