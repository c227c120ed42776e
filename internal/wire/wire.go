// Package wire holds the JSON shapes of every surface, and the operations that HTTP, MCP
// and `snap fs` share. Each translates a request into calls on the kernel. Replies only ever gain fields.
package wire

import (
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

// Version names a snapshot and, unless it is a bare CA id, its commit.
type Version struct {
	CA     objects.ID  `json:"ca_id"`
	Commit *objects.ID `json:"commit"`
}

// VersionOf is nil for the zero revision.
func VersionOf(r repo.Revision) *Version {
	if r.IsZero() {
		return nil
	}
	return &Version{r.CA, nullable(r.Commit)}
}

func nullable(id objects.ID) *objects.ID {
	if id.IsZero() {
		return nil
	}
	return &id
}

// List converts each item, and is never nil, so that none at all is [] rather than null.
func List[From, To any](items []From, convert func(From) To) []To {
	list := make([]To, len(items))
	for i, item := range items {
		list[i] = convert(item)
	}
	return list
}

// badRequest is a [repo.ErrInvalid] found before the kernel was asked.
type badRequest string

func (e badRequest) Error() string { return string(e) }
func (e badRequest) Unwrap() error { return repo.ErrInvalid }

// require refuses an empty field, which the kernel would read as HEAD.
func require(field string, value Text) error {
	if value == "" {
		return badRequest(field + " is required")
	}
	return nil
}
