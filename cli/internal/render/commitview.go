package render

import (
	"context"
	"slices"
	"strings"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

// CommitView is how log and show were asked to present commits.
type CommitView struct {
	DiffView
	Oneline bool
	Dates   Dates
	Paths   []string
	Match   func(path string) bool // If set, it picks the files among Paths.

	format       string // As given to [CommitView.SetFormat], or "" for the usual one.
	isFormatOpen bool   // Its last line is not ended, so that a newline goes only between commits.

	store                  *repo.Store
	label                  string // the current one
	head                   objects.ID
	labels, tracking, tags map[objects.ID][]string
}

// Load learns which labels and tags stand at which commits. Call it before showing any.
func (v *CommitView) Load(ctx context.Context, store *repo.Store, forJSON bool) error {
	v.store = store
	if !forJSON && v.format != "" && !strings.Contains(strings.ToLower(v.format), "%d") {
		return nil
	}
	label, head, err := v.store.Head(ctx)
	if err != nil {
		return err
	}
	labels, err := v.store.Labels(ctx)
	if err != nil {
		return err
	}
	tracking, err := v.store.TrackingLabels(ctx)
	if err != nil {
		return err
	}
	v.tracking = map[objects.ID][]string{}
	for _, l := range tracking {
		v.tracking[l.Commit] = append(v.tracking[l.Commit], l.Name)
	}
	tags, err := v.store.Tags(ctx)
	if err != nil {
		return err
	}
	v.label = label
	v.head = head.Commit
	v.labels = map[objects.ID][]string{}
	for _, l := range labels {
		v.labels[l.Commit] = append(v.labels[l.Commit], l.Name)
	}
	v.tags = map[objects.ID][]string{}
	for _, t := range tags {
		v.tags[t.Commit] = append(v.tags[t.Commit], t.Name)
	}
	return nil
}

func (v *CommitView) decoration(o *term.Output, id objects.ID) term.Painted {
	var names []string
	if id == v.head {
		names = append(names, string(o.Paint(term.Cyan, "HEAD")))
	}
	for _, name := range v.labels[id] {
		if id == v.head && name == v.label {
			names[0] += " -> " + string(o.Paint(term.Green, name))
		} else {
			names = append(names, string(o.Paint(term.Green, name)))
		}
	}
	for _, name := range v.tracking[id] {
		names = append(names, string(o.Paint(term.Red, name)))
	}
	for _, name := range v.tags[id] {
		names = append(names, string(o.Paint(term.Magenta, "tag: "+name)))
	}
	if len(names) == 0 {
		return ""
	}
	return term.Painted(" (" + strings.Join(names, ", ") + ")")
}

// IsBrief reports whether commits are shown in any form but the usual one, which has blank lines between them.
func (v *CommitView) IsBrief() bool { return v.Oneline || v.format != "" }

// Separator is what goes between two commits.
func (v *CommitView) Separator() string {
	if v.IsBrief() && (!v.isFormatOpen || v.Wanted()) {
		return ""
	}
	return "\n"
}

// Changes is what is to be shown of a commit's changes.
func (v *CommitView) Changes(ctx context.Context, store *repo.Store, c repo.Commit) (repo.Diff, error) {
	d, err := store.Changes(ctx, c, v.Paths...)
	if err != nil {
		return repo.Diff{}, err
	}
	return v.Visible(d.Only(v.Match))
}

// Print shows a commit, and its changes if they are wanted.
func (v *CommitView) Print(ctx context.Context, o *term.Output, c repo.Commit) error {
	switch {
	case v.format != "":
		v.printFormatted(o, c)
		if !v.isFormatOpen || v.Wanted() {
			o.Printf("\n")
		}
	case v.Oneline:
		o.Printf("%s%s %s\n", o.Paint(term.Yellow, c.Revision().Short()), v.decoration(o, c.ID), words.Subject(c.Message))
	default:
		o.Printf("%s%s\n", o.Paint(term.Yellow, "commit "+c.ID.String()), v.decoration(o, c.ID))
		if len(c.Parents) > 1 {
			o.Printf("Merge:  %s\n", strings.Join(wire.List(c.Parents, objects.ID.Short), " "))
		}
		o.Printf("CA id:  %s\nAuthor: %s <%s>\nDate:   %s\n\n", c.Snapshot.String(), c.Author.Name, c.Author.Email, v.Dates.spell(c.Author.When))
		PrintMessage(o, c.Message)
	}
	if !v.Wanted() {
		return nil
	}
	d, err := v.Changes(ctx, v.store, c)
	if err != nil || d.Empty() {
		return err
	}
	if !v.Oneline && !v.isFormatOpen {
		o.Printf("\n")
	}
	return v.DiffView.Print(ctx, o, d)
}

// PrintMessage shows the message of a commit or a tag, indented.
func PrintMessage(o *term.Output, message string) {
	for line := range strings.Lines(strings.Trim(message, "\r\n")) {
		line = strings.TrimRight(line, "\r\n")
		if line == "" {
			o.Printf("\n")
		} else {
			o.Printf("    %s\n", line)
		}
	}
}

// CommitJSON is a commit as --json prints it.
type CommitJSON struct {
	*wire.Version
	Parents   []objects.ID   `json:"parents"`
	Author    wire.Signature `json:"author"`
	Committer wire.Signature `json:"committer"`
	Message   wire.Text      `json:"message"`
	Labels    []wire.Text    `json:"labels"`
	Tags      []wire.Text    `json:"tags"`
	Tracking  []wire.Text    `json:"tracking"`
	Run       *wire.Text     `json:"run"`
	Span      *wire.Action   `json:"span"`
	*DiffJSON
}

// JSON describes a commit, and its changes if they are wanted. It stops early if o has failed.
func (v *CommitView) JSON(ctx context.Context, o *term.Output, c repo.Commit) (CommitJSON, error) {
	by := wire.WriterOf(c)
	result := CommitJSON{
		Version:   wire.VersionOf(c.Revision()),
		Parents:   append([]objects.ID{}, c.Parents...),
		Author:    wire.SignatureOf(c.Author),
		Committer: wire.SignatureOf(c.Committer),
		Message:   wire.Text(c.Message),
		Labels:    wire.List(v.labels[c.ID], wire.TextOf),
		Tags:      wire.List(v.tags[c.ID], wire.TextOf),
		Tracking:  wire.List(v.tracking[c.ID], wire.TextOf),
		Run:       by.Run,
		Span:      by.Span,
		DiffJSON:  nil,
	}
	if !v.Wanted() {
		return result, nil
	}
	d, err := v.Changes(ctx, v.store, c)
	if err != nil {
		return result, err
	}
	result.DiffJSON, err = v.DiffView.JSON(ctx, o, d)
	return result, err
}

// IsTagged reports whether the tag of that name stands at a commit.
func (v *CommitView) IsTagged(id objects.ID, name string) bool {
	return slices.Contains(v.tags[id], name)
}
