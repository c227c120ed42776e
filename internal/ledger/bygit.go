package ledger

import (
	"slices"
	"strconv"
	"strings"

	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/objects"
)

// git is the committer of what it did to a checkout. It is the author too, unless it only carried somebody's edits along.
const (
	gitName  = "git"
	gitEmail = "git@snap.invalid"
)

// The trailers of a commit of git's.
const (
	headTrailer   = "Git-Head: "
	duringTrailer = "During-Span: "
	unsureTrailer = "Unsure: "
)

// IsGits reports whether c holds what git did to the files, and nobody's own work.
func IsGits(c objects.Commit) bool { return c.Author.Email == gitEmail }

// IsCarried reports whether c repeats an earlier commit, whose changes git brought along.
func IsCarried(c objects.Commit) bool { return c.Committer.Email == gitEmail && !IsGits(c) }

// GitWork is what the message of a commit of git's says.
type GitWork struct {
	Title  string
	Head   string   // The git commit that was checked out.
	Span   string   // The id of the span that typed the command, if any did.
	Unsure []string // The paths that may hold somebody's edits too.
}

func (w GitWork) message() string {
	var trailers []string
	if w.Head != "" {
		trailers = append(trailers, headTrailer+w.Head)
	}
	if w.Span != "" {
		trailers = append(trailers, duringTrailer+w.Span)
	}
	for _, path := range w.Unsure {
		trailers = append(trailers, unsureTrailer+strconv.Quote(path))
	}
	return strings.TrimSpace(w.Title + "\n\n" + strings.Join(trailers, "\n"))
}

// GitWorkOf reads the message of a commit of git's. For any other commit the result is zero.
func GitWorkOf(c objects.Commit) GitWork {
	if !IsGits(c) {
		return GitWork{}
	}
	lines := strings.Split(c.Message, "\n")
	w := GitWork{Title: lines[0]}
	for _, line := range lines[1:] {
		if head, ok := strings.CutPrefix(line, headTrailer); ok {
			w.Head = head
		} else if span, ok := strings.CutPrefix(line, duringTrailer); ok {
			w.Span = span
		} else if path, err := strconv.Unquote(strings.TrimPrefix(line, unsureTrailer)); err == nil {
			w.Unsure = append(w.Unsure, path)
		}
	}
	return w
}

// IsUnsure reports whether c is git's, and may hold somebody's edits to path too.
func IsUnsure(c objects.Commit, path string) bool { return slices.Contains(GitWorkOf(c).Unsure, path) }

func (l *Ledger) gitSignature() objects.Signature {
	return objects.Signature{Name: gitName, Email: gitEmail, When: l.Now()}
}

// NewGitCommit is [Ledger.NewCommit] for what git did.
func (l *Ledger) NewGitCommit(b *pack.Batch, snapshot objects.Snapshot, w GitWork, parents ...objects.Revision) (objects.Revision, error) {
	git := l.gitSignature()
	return writeCommit(b, snapshot, objects.Commit{Author: git, Committer: git, Message: w.message()}, parents)
}

// NewCarriedCommit is [Ledger.NewCommit] for the changes of an earlier commit, which keep their author, message and span.
func (l *Ledger) NewCarriedCommit(b *pack.Batch, snapshot objects.Snapshot, original objects.Commit, parent objects.Revision) (objects.Revision, error) {
	c := objects.Commit{Author: original.Author, Committer: l.gitSignature(), Message: original.Message, Span: original.Span}
	return writeCommit(b, snapshot, c, []objects.Revision{parent})
}
