package wire

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/snap/snap/internal/words"
)

// BriefTool is an operation that answers a model in a few lines of text.
type BriefTool struct {
	Route
	Request reflect.Type
	// Answer takes a request in JSON.
	Answer func(ctx context.Context, s *Service, request []byte) (string, error)
}

// BriefTools is what a coding agent needs, which has tools of its own for editing: to find out what happened, and to undo it.
func BriefTools() []BriefTool {
	return []BriefTool{
		brief[explainRequest]("explain", "List the steps and runs that wrote a path, newest first.", (*page).explain),
		brief[Paging]("timeline", "List the runs, newest first. Each conversation is one.", (*page).timeline),
		brief[showRunRequest]("show_run", "List a run's steps, and the paths that it wrote.", (*page).showRun),
		brief[diffRequest]("fs_diff", "List what the last step changed, or what differs between two versions. A span id is a version too.", (*page).diff),
		brief[readRequest]("fs_read", "Read a file as it was at a version, such as SPAN^ for before a step.", (*page).read),
		brief[listRequest]("fs_list", "List a directory as it was at a version.", (*page).list),
		brief[statRequest]("fs_stat", "Get the type, mode and size that a path had at a version.", (*page).stat),
		brief[revertRequest]("fs_revert", "Undo the last step, or a step, prompt or run, and keep later work. It covers what shell commands did, "+
			"to ignored files too. A conflict changes nothing.", (*page).revert),
		brief[tagRequest]("fs_tag", "Name the files as they are now. fs_revert with `to` returns to them.", (*page).tag),
	}
}

// brief finds an operation by its tool's name, and gives it other words.
func brief[Request, Reply any](tool, description string, word func(*page, Reply)) BriefTool {
	var o Operation[Request, Reply]
	for _, e := range Endpoints() {
		if found, ok := e.(Operation[Request, Reply]); ok && found.Tool == tool {
			o = found
		}
	}
	o.Description = description
	answer := func(ctx context.Context, s *Service, request []byte) (string, error) {
		reply, warned, err := o.decodeAndCall(ctx, s, request)
		if err != nil {
			return "", err
		}
		var p page
		word(&p, reply)
		for _, warning := range warned.Warnings {
			p.line("Warning: %s", warning)
		}
		return cmp.Or(p.String(), "There is nothing to list.\n"), nil
	}
	return BriefTool{Route: o.Route, Request: reflect.TypeFor[Request](), Answer: answer}
}

// page is an answer that is being written.
type page struct{ strings.Builder }

func (p *page) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

func (p *page) more(next Page) {
	if next.NextOffset != nil {
		p.line("More follow at offset %d.", *next.NextOffset)
	}
}

// plain quotes a name that could be taken for more than one line, or for something else.
func plain(t Text) string {
	if quoted := strconv.Quote(string(t)); quoted[1:len(quoted)-1] != string(t) {
		return quoted
	}
	return string(t)
}

func titleOf(a Action) string {
	return plain(Text(words.Title(strings.Join(append([]string{string(a.Name)}, List(a.Args, plain)...), " "))))
}

func (p *page) explain(r explainReply) {
	for _, w := range r.Writes {
		by := "in no run"
		if w.Span != nil {
			by = fmt.Sprintf("span %.12s of run %s", w.Span.ID, plain(*w.Run))
		}
		p.line("%s %s (%s)", w.Commit.Short(), plain(Text(words.Title(string(w.Message)))), by)
		for _, c := range w.Changes {
			p.line("  %s %s", c.Status, plain(c.Path))
		}
	}
	p.more(r.Page)
}

func (p *page) run(r RunSummary) {
	p.line("%s %s %s, %s, %s", plain(r.Run), r.Started.Format(time.DateTime), r.Status, words.Count(r.SpanCount, "step"), words.Count(r.FileCount, "file"))
}

func (p *page) timeline(r timelineReply) {
	for _, run := range r.Runs {
		p.run(run)
	}
	p.more(r.Page)
}

func (p *page) showRun(r showRunReply) {
	p.run(r.RunSummary)
	for _, s := range r.Spans {
		outcome := string(s.Status)
		if s.Commit == nil {
			outcome += ", no tracked change"
		}
		p.line("span %.12s %s (%s)", s.ID, titleOf(s.Action), outcome)
	}
	if len(r.Paths) > 0 {
		p.line("Wrote: %s", strings.Join(List(r.Paths, plain), ", "))
	}
	p.more(r.Page)
}

func (p *page) changes(changes []Change) {
	for _, c := range changes {
		switch {
		case c.Patch != "":
			p.line("%s", strings.TrimSuffix(string(c.Patch), "\n"))
		case c.OldPath != "":
			p.line("%s %s -> %s", c.Status, plain(c.OldPath), plain(c.Path))
		default:
			p.line("%s %s", c.Status, plain(c.Path))
		}
		if c.PatchCut {
			p.line("The rest of this patch is left out.")
		}
	}
}

func (p *page) diff(r diffReply) {
	p.changes(r.Changes)
	p.more(r.Page)
}

func (p *page) read(r readReply) {
	p.line("%s has %s, given as %s.", plain(r.Path), words.Count(int(r.Size), "byte"), r.Encoding)
	if r.NextOffset != nil {
		p.line("More follow at offset %d.", *r.NextOffset)
	}
	p.WriteString("\n" + r.Content.Content)
}

func (p *page) entry(e pathEntry) { p.line("%s %s %d %s", e.Type, e.Mode, e.Size, plain(e.Path)) }

func (p *page) list(r listReply) {
	for _, e := range r.Entries {
		p.entry(e)
	}
	p.more(r.Page)
}

func (p *page) stat(r statReply) { p.entry(r.pathEntry) }

func (p *page) revert(r revertReply) {
	lead := "Undone"
	if r.Preview != nil {
		lead = "It would undo"
		p.changes(r.Changes)
	}
	if r.Files == (Tally{}) {
		p.line("No tracked file changes.")
	} else {
		p.line("%s: %d added, %d modified, %d deleted.", lead, r.Files.Added, r.Files.Modified, r.Files.Deleted)
	}
	if r.Private != nil {
		p.line("Ignored files: %d put back, %d left.", r.Private.Restored, r.Private.Left)
	}
}

func (p *page) tag(r Name) { p.line("Tagged as %s.", plain(r.Name)) }
