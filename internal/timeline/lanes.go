package timeline

import (
	"cmp"
	"slices"
)

// Mark is what one lane shows beside an event.
type Mark string

// The marks.
const (
	Empty   Mark = "empty"
	Alone   Mark = "alone"   // The event itself, which overlapped nothing earlier.
	Ends    Mark = "ends"    // The event itself, whose line goes down to when it began.
	Through Mark = "through" // A later event was under way.
	Began   Mark = "began"   // The same, for the first event that it overlapped.
)

const maxLanes = 6

// assignLanes gives each event the first lane that is free, from its end back to its start.
func assignLanes(events []*Event) {
	width := 1
	rows := make([][maxLanes]Mark, len(events))
	for i, e := range events {
		last := i
		for e.Span != nil && last+1 < len(events) && events[last+1].At.After(e.Span.Start) && !isLeadIn(events[last+1]) {
			last++
		}
		lane := slices.Index(rows[i][:], "")
		if lane < 0 { // It takes the last lane over.
			lane = maxLanes - 1
		}
		width = max(width, lane+1)
		for row := i; row <= last; row++ {
			rows[row][lane] = Through
		}
		rows[last][lane], rows[i][lane] = Began, Ends
		if last == i {
			rows[i][lane] = Alone
		}
	}
	for i, e := range events {
		for _, mark := range rows[i][:width] {
			e.Lanes = append(e.Lanes, cmp.Or(mark, Empty))
		}
	}
}

// isLeadIn reports whether an event is the edits that snap commits as a step begins, which came before it whatever the clock says.
func isLeadIn(e *Event) bool {
	return e.Kind == Person && e.Title == byHand
}
