package wire

import (
	"fmt"
	"time"

	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

// Entry is what stands at a path.
type Entry struct {
	Type string     `json:"type"`
	Mode string     `json:"mode"`
	Size int64      `json:"size"`
	ID   objects.ID `json:"id"`
}

// EntryOf is nil for nothing.
func EntryOf(e objects.Entry) *Entry {
	if !e.Exists() {
		return nil
	}
	return &Entry{Type: e.Type.String(), Mode: fmt.Sprintf("%04o", e.Mode), Size: e.Size, ID: e.ID}
}

// Tally is a [repo.Tally].
type Tally struct {
	Added    int `json:"added"`
	Modified int `json:"modified"`
	Deleted  int `json:"deleted"`
}

// Change is a path or key that differs between two versions.
type Change struct {
	Path    Text   `json:"path"`
	OldPath Text   `json:"old_path,omitempty"`
	Status  string `json:"status"`
	From    *Entry `json:"from"`
	To      *Entry `json:"to"`
	Lines   *Lines `json:"lines,omitempty"`
	Patch   Text   `json:"patch,omitempty"`
	// PatchCut is set if Patch stops short, for its size.
	PatchCut bool `json:"patch_cut,omitempty"`
}

// Lines counts those of a change.
type Lines struct {
	Added   int  `json:"added"`
	Deleted int  `json:"deleted"`
	Binary  bool `json:"binary"`
}

// ChangeOf leaves out the lines and the patch.
func ChangeOf(c objects.Change) Change {
	return Change{Path: Text(c.Path), OldPath: Text(c.OldPath), Status: c.Status(), From: EntryOf(c.From), To: EntryOf(c.To)}
}

// Signature is who did something, and when.
type Signature struct {
	Name  Text   `json:"name"`
	Email Text   `json:"email"`
	At    string `json:"at"`
}

// SignatureOf keeps the time's zone.
func SignatureOf(s objects.Signature) Signature {
	return Signature{Name: Text(s.Name), Email: Text(s.Email), At: s.When.Format(time.RFC3339Nano)}
}

// Period has no end or duration while it lasts.
type Period struct {
	Started  time.Time  `json:"started"`
	Ended    *time.Time `json:"ended"`
	Duration *int64     `json:"duration_ms"`
}

// PeriodOf is in UTC.
func PeriodOf(status objects.SpanStatus, start, end time.Time) Period {
	if status == objects.SpanRunning {
		return Period{Started: start.UTC()}
	}
	return Period{Started: start.UTC(), Ended: new(end.UTC()), Duration: new(end.Sub(start).Milliseconds())}
}

// Action is a span.
type Action struct {
	ID       Text               `json:"id"`
	Name     Text               `json:"name"`
	Args     []Text             `json:"args"`
	Dir      Text               `json:"dir"`
	Status   objects.SpanStatus `json:"status"`
	ExitCode *int               `json:"exit_code"` // null while it runs, or if it never said
	Period
}

// ActionOf translates s.
func ActionOf(s objects.Span) Action {
	a := Action{
		ID:       Text(s.ID),
		Name:     Text(s.Name),
		Args:     List(s.Args, TextOf),
		Dir:      Text(s.Dir),
		Status:   s.Status,
		ExitCode: &s.ExitCode,
		Period:   PeriodOf(s.Status, s.Start, s.End),
	}
	if !ledger.HasResult(s) {
		a.ExitCode = nil
	}
	return a
}

// RunSummary is a run as a timeline shows it.
type RunSummary struct {
	Run    Text               `json:"run"`
	Status objects.SpanStatus `json:"status"`
	Period
	SpanCount int `json:"span_count"`
	FileCount int `json:"file_count"`
}

// RunSummaryOf translates r.
func RunSummaryOf(r repo.RunSummary) RunSummary {
	return RunSummary{
		Run:       Text(r.Name),
		Status:    r.Status,
		Period:    PeriodOf(r.Status, r.Start, r.End),
		SpanCount: r.SpanCount,
		FileCount: r.FileCount,
	}
}

// Writer is a commit and the action behind it, if any.
type Writer struct {
	*Version
	Author  Signature `json:"author"`
	Message Text      `json:"message"`
	Run     *Text     `json:"run"`
	Span    *Action   `json:"span"`
	// OneOf and Possibly are as in [repo.Doubt].
	OneOf    []Suspect `json:"one_of,omitempty"`
	Possibly []Suspect `json:"possibly,omitempty"`
}

// Suspect is a span that may have made a change.
type Suspect struct {
	Span  Text `json:"span_id"`
	Run   Text `json:"run"`
	Title Text `json:"title"`
}

// SuspectOf translates s.
func SuspectOf(s repo.Suspect) Suspect {
	return Suspect{Span: Text(s.Span), Run: Text(s.Run), Title: Text(s.Title)}
}

// WriterOf translates c.
func WriterOf(c repo.Commit) Writer {
	w := Writer{Version: VersionOf(c.Revision()), Author: SignatureOf(c.Author), Message: Text(c.Message)}
	doubt := c.Doubt()
	w.OneOf = List(doubt.OneOf, SuspectOf)
	w.Possibly = List(doubt.Possibly, SuspectOf)
	if c.Span != nil {
		w.Run = new(Text(c.Span.Run))
		w.Span = new(ActionOf(*c.Span))
	}
	return w
}

// Write is a commit and what it did to one path.
type Write struct {
	Writer
	Changes []PathChange `json:"changes"`
	Actor   Text         `json:"actor,omitempty"` // the token that brought the commit to the store
}

// PathChange is a [repo.PathChange].
type PathChange struct {
	Path    Text   `json:"path"`
	OldPath Text   `json:"old_path,omitempty"`
	Status  string `json:"status"`
}

// WriteOf translates w.
func WriteOf(w repo.Write) Write {
	changes := List(w.Changes, func(c repo.PathChange) PathChange {
		return PathChange{Path: Text(c.Path), OldPath: Text(c.OldPath), Status: c.Status}
	})
	return Write{Writer: WriterOf(w.Commit), Changes: changes, Actor: Text(w.Actor)}
}
