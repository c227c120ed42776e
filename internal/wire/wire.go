package wire

import (
	"github.com/snap/snap/internal/fault"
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
func badRequest(format string, args ...any) error {
	return fault.New(fault.ErrInvalid, format, args...)
}

// require refuses an empty field, which the kernel would read as HEAD.
func require(field string, value Text) error {
	if value == "" {
		return badRequest("%s is required", field)
	}
	return nil
}
