package watch

import (
	"context"
	"time"
)

// Place is a directory to watch, and what belongs to it.
type Place struct {
	Root   string
	Socket string // Its folder must exist.
	// Store is the folder of the directory's store. The watcher ends when that goes.
	Store   string
	IsLocal bool // That store is a folder, and not a URL.
}

// Options says what [Serve] watches, and for how long.
type Options struct {
	Place

	// Upkeep, if set and the store is local, is called once the directory has been used and then left alone for Rest.
	// Its context ends at the next use. If it reports that it did not finish, it is called again.
	Upkeep func(ctx context.Context) (finished bool)
	Rest   time.Duration // A minute, if zero.
	// Linger is how long the watcher outlasts the last use: half an hour, if zero.
	Linger time.Duration

	// MaxFolders is how many folders may be watched. If it is zero, that is half of what the kernel allows one user.
	MaxFolders int
	// NoMarks does without fanotify, as where the kernel refuses it.
	NoMarks bool
}
