package ledger

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
)

// The trailers of a commit whose writer is in doubt.
const (
	oneOfTrailer    = "One-Of: "
	possiblyTrailer = "Possibly: "
)

// SharedPrefix starts the id of a span that stands for several of one run, any of which may have made its commit.
const SharedPrefix = "1of-"

// IsShared reports whether a span stands for several.
func IsShared(span objects.Span) bool { return strings.HasPrefix(span.ID, SharedPrefix) }

// ConversationSuffix ends the name of the run of an agent's conversation.
func ConversationSuffix(conversation string) string {
	return "-" + objects.Sum(objects.KindChunk, []byte(conversation)).String()[:8]
}

// NoResult is the exit code of a span that went well as far as is known: it had not ended yet, or its end never came.
const NoResult = -1

// HasResult reports whether it is known how a span ended.
func HasResult(span objects.Span) bool {
	return span.Status != objects.SpanRunning && (span.Status != objects.SpanOK || span.ExitCode != NoResult)
}

// Suspect is a span that may have made a change. The names of its fields are part of the store's format.
type Suspect struct {
	Span  string
	Run   string
	Title string
}

// Doubt is who may have made a change that is no one span's.
type Doubt struct {
	OneOf    []Suspect `json:",omitempty"` // One of these did.
	Possibly []Suspect `json:",omitempty"` // These were closed too late to tell, so a person may have.
}

// IsZero reports whether there is no doubt.
func (d Doubt) IsZero() bool { return len(d.OneOf)+len(d.Possibly) == 0 }

// Names reports whether any suspect matches.
func (d Doubt) Names(matches func(Suspect) bool) bool {
	return slices.ContainsFunc(slices.Concat(d.OneOf, d.Possibly), matches)
}

// Subject words the doubt in a line.
func (d Doubt) Subject() string {
	lead, suspects := "One of: ", d.OneOf
	if len(suspects) == 0 {
		lead, suspects = "Edits made after, and possibly by: ", d.Possibly
	}
	var titles []string
	for _, s := range suspects {
		titles = append(titles, s.Title)
	}
	return words.Title(lead + strings.Join(titles, "; "))
}

// Message is that of the commit which holds the change.
func (d Doubt) Message() string {
	message := d.Subject() + "\n"
	for _, s := range d.OneOf {
		message += "\n" + oneOfTrailer + s.String()
	}
	for _, s := range d.Possibly {
		message += "\n" + possiblyTrailer + s.String()
	}
	return message
}

func (s Suspect) String() string {
	return s.Span + " " + strconv.Quote(s.Run) + " " + strconv.Quote(s.Title)
}

// DoubtOf reads the message of a commit. For most, the result is zero.
func DoubtOf(c objects.Commit) Doubt {
	var d Doubt
	if c.Span != nil && !IsShared(*c.Span) {
		return d
	}
	for line := range strings.Lines(c.Message) {
		d.OneOf = appendSuspect(d.OneOf, line, oneOfTrailer)
		d.Possibly = appendSuspect(d.Possibly, line, possiblyTrailer)
	}
	return d
}

func appendSuspect(suspects []Suspect, line, trailer string) []Suspect {
	text, found := strings.CutPrefix(line, trailer)
	if !found {
		return suspects
	}
	var s Suspect
	if _, err := fmt.Sscanf(text, "%s %q %q", &s.Span, &s.Run, &s.Title); err != nil {
		return suspects
	}
	return append(suspects, s)
}
