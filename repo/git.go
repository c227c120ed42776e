package repo

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/gitbridge"
	"github.com/snap/snap/internal/words"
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
	// Excludes are the rules of the user's own git ignore file, for an import inside a checkout.
	Excludes []string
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
	Kind  string // "empty directory", "mode", "hard link", "key" or "name"
	Names []string
}

// advanceOutcome is the one rule for a name that a transfer would move from old to next.
func advanceOutcome[ID comparable](old, next ID, isTag, force bool, isAncestor func(a, of ID) (bool, error)) (RefOutcome, error) {
	var none ID
	switch old {
	case none:
		return RefCreated, nil
	case next:
		return RefUnchanged, nil
	}
	var forward, back bool
	var err error
	if !isTag {
		if forward, err = isAncestor(old, next); err == nil && !forward && !force {
			back, err = isAncestor(next, old)
		}
	}
	switch {
	case forward:
		return RefAdvanced, err
	case force:
		return RefForced, err
	case back:
		return RefAhead, err
	}
	return RefDiverged, err
}

func (o RefOutcome) moves() bool { return o == RefCreated || o == RefAdvanced || o == RefForced }

// failure is nil if every name that had to move did. way says how to join two histories.
func (t GitTransfer) failure(way func(GitRef) string) error {
	for _, r := range t.Refs {
		switch {
		case r.Outcome == RefDiverged && r.Tag:
			return &RejectedError{Label: r.Name, reason: "is a tag that names something else there", hint: "--force replaces it"}
		case r.Outcome == RefDiverged:
			return &RejectedError{Label: r.Name, reason: "has diverged: snap and git each have commits that the other lacks", hint: way(r)}
		}
	}
	for _, r := range t.Refs {
		if r.Outcome == RefRefused {
			return refuse(ErrIncomplete, "%q was not moved: %s", r.Name, r.Reason).try("give it another name, as in `%s:NAME`", r.Name)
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
		return refs.Ref{Space: refs.Tags, Name: r.Name}
	}
	return labelRef(r.Name)
}

// gitIDs opens the cache of conversions.
func (s *Store) gitIDs() *gitbridge.IDMap {
	if s.packs.IsRemote() { // A gc elsewhere could not prune a file here.
		return gitbridge.OpenIDMap("")
	}
	return gitbridge.OpenIDMap(s.gitIDsPath())
}

func (s *Store) gitIDsPath() string { return filepath.Join(s.path, "cache", "git.db") }

// checkpoints counts commits, and calls save now and then, so that an interruption costs little.
func (s *Store) checkpoints(task string, count *int, save func() error) func() error {
	const every = 10 * time.Second
	last := s.options.Now()
	return func() error {
		*count++
		s.options.Progress(Progress{Task: task, Commits: 1})
		if s.options.Now().Sub(last) < every {
			return nil
		}
		defer disk.Point("git-checkpoint")
		defer func() { last = s.options.Now() }()
		return save()
	}
}

// gitError gives the bridge's complaints about a repository their hints.
func gitError(err error) error {
	if e, ok := errors.AsType[*gitbridge.UnsupportedError](err); ok {
		return refuse(ErrFormat, "%v", e).try("%s", e.WayForward)
	}
	if errors.Is(err, gitbridge.ErrNoRepository) {
		return refuse(ErrNotFound, "%v", err).try("name the top of a checkout, or a bare repository")
	}
	return err
}

// gitTarget completes the bridge's name for an object.
func (s *Store) gitTarget(r objects.Reader, t gitbridge.Target) (target refs.Target, at Revision, err error) {
	for peeled := t; peeled.Kind == objects.KindTag || peeled.Kind == objects.KindCommit; {
		if peeled.Kind == objects.KindCommit {
			c, err := objects.ReadCommit(r, peeled.ID)
			return refs.Target{Kind: t.Kind, ID: t.ID, Snapshot: c.Snapshot}, Revision{peeled.ID, c.Snapshot}, err
		}
		tag, err := objects.ReadTag(r, peeled.ID)
		if err != nil {
			return target, at, err
		}
		peeled = gitbridge.Target{Kind: tag.Kind, ID: tag.Target}
	}
	return refs.Target{Kind: t.Kind, ID: t.ID}, at, nil
}

func (s *Store) bytesProgress(task string) func(int64) {
	return func(n int64) { s.options.Progress(Progress{Task: task, Bytes: n}) }
}

func interrupted(ctx context.Context, err error, commits int) error {
	if ctx.Err() != nil && err != nil {
		return fmt.Errorf("stopped after %s; the same command goes on from there: %w", words.Count(commits, "commit"), ctx.Err())
	}
	return gitError(err)
}
