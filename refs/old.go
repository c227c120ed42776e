package refs

import (
	"github.com/snap/snap/internal/fault"
)

// NameError is for callers that have yet to test for [fault.ErrInvalid]. It matches any [fault.Error].
type NameError = fault.Error
