package dirstate

import (
	"slices"

	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/objects"
)

// OpenSpan is an action that is under way in a directory.
type OpenSpan struct {
	Span    []byte // encoded
	Message rawjson.String
	Earlier objects.Revision
	// Hooked is set if no process stands behind it. Otherwise it lives as long as its action lock is held.
	Hooked   bool
	NoIgnore bool `json:",omitempty"`
	// Uncommitted says why it can make no commit, if that is known.
	Uncommitted string `json:",omitempty"`

	Key          rawjson.String   `json:",omitempty"` // What its caller knows it by.
	Parent       string           `json:",omitempty"` // The id of the span that it was opened in.
	Paths        []rawjson.String `json:",omitempty"` // All that it writes, if it has said.
	ReadOnly     bool             `json:",omitempty"`
	Checkpointed bool             `json:",omitempty"` // It began with a checkpoint.
	// Committed is its latest commit, if it made one while another span began or ended.
	Committed objects.Revision `json:",omitzero"`
	// Steps counts the spans that have been opened in it, and StepsTally what their commits changed.
	Steps      int           `json:",omitempty"`
	StepsTally objects.Tally `json:",omitzero"`
}

// Decode returns the span as it began.
func (o OpenSpan) Decode() objects.Span {
	span, _ := objects.DecodeSpan(o.Span) // It was checked before it was written, and its record is checksummed.
	return span
}

// ID is the span's own.
func (o OpenSpan) ID() string { return o.Decode().ID }

// IsKeyed reports whether it is a hooked span that others may overlap.
func (o OpenSpan) IsKeyed() bool { return o.Key != "" }

// OpenSpans is the spans that are under way, oldest first.
type OpenSpans []OpenSpan

// Where returns those that match.
func (all OpenSpans) Where(matches func(OpenSpan) bool) OpenSpans {
	return slices.DeleteFunc(slices.Clone(all), func(o OpenSpan) bool { return !matches(o) })
}

// Writers returns those that may write.
func (all OpenSpans) Writers() OpenSpans {
	return all.Where(func(o OpenSpan) bool { return !o.ReadOnly })
}

// Find returns the one that has an id, or nil.
func (all OpenSpans) Find(id string) *OpenSpan {
	if i := slices.IndexFunc(all, func(o OpenSpan) bool { return o.ID() == id }); i >= 0 {
		return &all[i]
	}
	return nil
}

// RunInside is the run of what begins inside the span parent: that span's if it is open, and otherwise its own.
func (all OpenSpans) RunInside(parent, own string) string {
	if open := all.Find(parent); open != nil {
		return open.Decode().Run
	}
	return own
}

// Without returns all but the one that has an id.
func (all OpenSpans) Without(id string) OpenSpans {
	return all.Where(func(o OpenSpan) bool { return o.ID() != id })
}

// IsWriting reports whether any of them may be changing the files.
func (all OpenSpans) IsWriting() bool { return len(all.Writers()) > 0 }

// NoIgnore reports whether any of them records ignored files.
func (all OpenSpans) NoIgnore() bool {
	return slices.ContainsFunc(all, func(o OpenSpan) bool { return o.NoIgnore })
}

// Uncommitted says why they can make no commit, or is "". While one cannot, none can, since its changes would go in too.
func (all OpenSpans) Uncommitted() string {
	for _, o := range all {
		if o.Uncommitted != "" {
			return o.Uncommitted
		}
	}
	return ""
}
