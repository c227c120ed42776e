package ui

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/snap/snap/internal/kernel"
	"github.com/snap/snap/internal/timeline"
)

const eventsOnPage = 60

type timelineView struct {
	timeline.Filter
	Entries     []entry
	Newer, Next *link
	Stamp       string // "" if the page is not to follow along
	IsFiltered  bool
	HasSteps    bool
}

// entry is an event, and the headings that come before it.
type entry struct {
	*timeline.Event
	StartsDay, StartsRun, StartsPrompt bool
	Above                              []timeline.Mark // the lanes beside those headings
}

func (s *Server) timelinePage(r *http.Request) (view, error) {
	query, here, skip := r.URL.Query(), linkOf("", r), number(r, "from")
	v := timelineView{Filter: timeline.Filter{Path: query.Get("path"), Run: query.Get("run"), Text: query.Get("text")}}
	v.IsFiltered = v.Filter != timeline.Filter{}
	if skip == 0 {
		v.Stamp = s.timeline.Stamp(r.Context()) // It is read first, so that nothing is missed.
	} else {
		v.Newer = new(here.With("from", strconv.Itoa(max(skip-eventsOnPage, 0))))
	}
	page, err := s.timeline.Page(r.Context(), v.Filter, skip, eventsOnPage)
	if err != nil {
		return view{}, err
	}
	if page.Next > 0 {
		v.Next = new(here.With("from", strconv.Itoa(page.Next)))
	}
	v.Entries = entriesOf(page.Events, kernel.Of(s.dir.Store()).Ledger.Now().Location())
	v.HasSteps = slices.ContainsFunc(page.Events, func(e *timeline.Event) bool { return e.Kind == timeline.Step })
	if !v.HasSteps && !v.IsFiltered {
		last, err := kernel.Of(s.dir.Store()).Ledger.Spans.Log.Last()
		v.HasSteps = last != nil || err != nil
	}
	return view{Template: "timeline", Title: "Timeline", Data: v}, nil
}

func entriesOf(events []*timeline.Event, zone *time.Location) (entries []entry) {
	var day, run string
	var prompt int
	for _, e := range events {
		n := entry{Event: e, StartsDay: e.At.In(zone).Format(time.DateOnly) != day}
		day = e.At.In(zone).Format(time.DateOnly)
		if e.Span != nil {
			n.StartsRun = e.Span.Run != run || n.StartsDay
			n.StartsPrompt = e.Prompt.Number > 0 && (n.StartsRun || e.Prompt.Number != prompt)
			run, prompt = e.Span.Run, e.Prompt.Number
		}
		for _, mark := range e.Lanes {
			if mark == timeline.Through || mark == timeline.Began {
				n.Above = append(n.Above, timeline.Through)
			} else {
				n.Above = append(n.Above, timeline.Empty)
			}
		}
		entries = append(entries, n)
	}
	return entries
}
