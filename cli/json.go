package cli

import (
	"time"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/repo"
)

// The shapes that several commands print. They only ever gain fields.

type skippedJSON struct {
	Path   wire.Text `json:"path"`
	Reason wire.Text `json:"reason"`
	Failed bool      `json:"failed"`
}

func skippedOf(s repo.Skipped) skippedJSON {
	return skippedJSON{Path: wire.Text(s.Path), Reason: wire.Text(s.Reason), Failed: s.Failed}
}

// idsJSON is a [wire.Version] to embed where there may be none. Its ids are then null.
type idsJSON struct {
	CA     *objects.ID `json:"ca_id"`
	Commit *objects.ID `json:"commit"`
}

func idsOf(r repo.Revision) (ids idsJSON) {
	if v := wire.VersionOf(r); v != nil {
		ids = idsJSON{&v.CA, v.Commit}
	}
	return ids
}

// namedJSON is a label or a tag.
type namedJSON struct {
	Name wire.Text `json:"name"`
	idsJSON
}

// moveJSON is a move of a label, to its ids.
type moveJSON struct {
	Label *wire.Text `json:"label"`
	idsJSON
	From      *wire.Version `json:"from"`
	Op        refs.Op       `json:"op"`
	At        time.Time     `json:"at"`
	Message   wire.Text     `json:"message"`
	RequestID wire.Text     `json:"request_id,omitempty"`
	Repeated  bool          `json:"repeated"`
	Actor     wire.Text     `json:"actor,omitempty"`
}

func moveOf(m repo.Move) moveJSON {
	return moveJSON{
		Label: labelOf(m.Label), idsJSON: idsOf(m.To), From: wire.VersionOf(m.From), Op: m.Op, At: m.At.UTC(),
		Message: wire.Text(m.Message), RequestID: wire.Text(m.RequestID), Repeated: m.Repeated, Actor: wire.Text(m.Actor),
	}
}

// labelOf is null for no label.
func labelOf(name string) *wire.Text {
	if name == "" {
		return nil
	}
	return new(wire.Text(name))
}
