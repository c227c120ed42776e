package peer

import (
	"github.com/snap/snap/internal/fault"
)

// Error is for callers that have yet to use [fault.NextStep]. Nothing returns it.
type Error struct {
	error
	Hint string
}

// ErrDenied is [fault.ErrDenied].
var ErrDenied = fault.ErrDenied
