package repo

import (
	"context"

	"github.com/snap/snap/internal/gitsync"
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

// FullName is git's: refs/heads/NAME or refs/tags/NAME.
func (r GitRef) FullName() string { return gitsync.Ref{Name: r.Name, Tag: r.Tag}.FullName() }

func gitRefOf(r gitsync.Ref) GitRef {
	return GitRef{Name: r.Name, Tag: r.Tag, Git: r.Git, Peeled: r.Peeled, Revision: r.Revision, Outcome: RefOutcome(r.Outcome), Reason: r.Reason}
}

func gitTransferOf(t gitsync.Transfer, err error) (GitTransfer, error) {
	omitted := convertAll(t.Omitted, func(o gitsync.Omission) Omission { return Omission(o) })
	return GitTransfer{Refs: convertAll(t.Refs, gitRefOf), Commits: t.Commits, Omitted: omitted, Adopted: t.Adopted}, err
}

func (s *Store) git() gitsync.Syncer { return gitsync.Syncer{Env: s.env, Names: s.names, Tree: s.tree} }

// ImportGit brings in the branches and tags of the git repository at source, a path
// or URL, with their history. A label moves only forwards unless forced. If one has
// diverged, git's side is logged as a result, and the error is a [*RejectedError].
//
// It changes no file. If source is the working directory, that is put on git's HEAD, and what was recorded beside git is no divergence.
func (s *Store) ImportGit(ctx context.Context, source string, o GitOptions) (GitTransfer, error) {
	return gitTransferOf(s.git().Import(ctx, source, gitsync.Options(o)))
}

// ExportGit writes labels and tags, with their history, to the git repository at dest, a path or URL.
// A folder that is missing or empty is made a bare one. git gets what `git add` would have stored in the working
// directory's checkout, and otherwise equal histories give equal git ids everywhere. A branch moves only forwards
// unless forced; one that has diverged gives a [*RejectedError]. With named labels, the tags in their history go too.
func (s *Store) ExportGit(ctx context.Context, dest string, o GitOptions) (GitTransfer, error) {
	return gitTransferOf(s.git().Export(ctx, dest, gitsync.Options(o)))
}

// GitRefs lists every label and tag with the id that it has, or would have, in git.
func (s *Store) GitRefs(ctx context.Context) ([]GitRef, error) { return s.GitRefsFor(ctx, "") }

// GitRefsFor is [Store.GitRefs] for the git repository at the path dest, in which a commit that it holds keeps its id.
func (s *Store) GitRefsFor(ctx context.Context, dest string) ([]GitRef, error) {
	all, err := s.git().Refs(ctx, dest)
	return convertAll(all, gitRefOf), err
}
