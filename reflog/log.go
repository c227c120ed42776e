package reflog

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
)

// MaxRecord is the size of the largest record, in bytes.
const MaxRecord = 64 << 20

var (
	// ErrUncertain marks a failed write that could not be afterUndo.
	ErrUncertain = errors.New("the write may or may not have landed")

	// ErrRewritten reports that a [Cursor] no longer belongs to the log.
	ErrRewritten = errors.New("the log was rewritten")
)

// DamagedError reports bytes that no crash could have left.
type DamagedError struct {
	Path   string
	Offset int64 // Where the fault was noticed.
	Reason string
}

func (e *DamagedError) Error() string {
	return fmt.Sprintf("the log %q is damaged at byte %d: %s", e.Path, e.Offset, e.Reason)
}

// Unwrap gives the error the kind [fault.ErrDamaged], and its next step.
func (e *DamagedError) Unwrap() error {
	return fault.New(fault.ErrDamaged, "%s", e.Error()).Try(nextstep.RepairLog)
}

// Log names a log, which need not exist yet. It holds nothing open, and is safe
// for concurrent use. Records that it returns belong to the caller.
type Log struct {
	disk           disk.Disk
	path, lockPath string
	warn           func(string)
	warned         atomic.Value // The latest warning, so that it is not repeated.
}

// New returns the log at path. All its users must agree on lockPath, a file
// that is never replaced or removed. warn, if not nil, hears of torn tails.
func New(d disk.Disk, path, lockPath string, warn func(string)) *Log {
	return &Log{disk: d, path: path, lockPath: lockPath, warn: warn}
}

func (l *Log) warnIfTorn(v *view) {
	if !v.torn() || l.warn == nil {
		return
	}
	text := fmt.Sprintf("set aside an unfinished write of %d bytes at byte %d of %q", v.size-v.end, v.end, l.path)
	if v.end < v.acknowledged {
		text = fmt.Sprintf("the log %q has lost its last records, from byte %d on; a repair of the store finds any commit that they named", l.path, v.end)
	}
	if l.warned.Swap(text) != text {
		l.warn(text)
	}
}
