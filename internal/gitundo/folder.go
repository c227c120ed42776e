package gitundo

// State is a moment at which the git folder was recorded.
type State int

// The three states.
const (
	Before State = iota // Before the run.
	After               // After the run.
	Now
)

// Version is equal for equal content and mode, and empty where there is no such file.
type Version string

// File is a regular file or a symlink. Path is relative to the git folder.
type File struct {
	Path               string
	Before, After, Now Version
}

func (f File) in(state State) Version {
	return [...]Version{Before: f.Before, After: f.After, Now: f.Now}[state]
}

// changed reports whether the run changed the file.
func (f File) changed() bool { return f.Before != f.After }

// pending reports whether the run changed the file, and it is not back yet.
func (f File) pending() bool { return f.changed() && f.Now != f.Before }

// changedSince reports whether the file is neither as the run found it nor as the run left it.
func (f File) changedSince() bool { return f.Now != f.After && f.Now != f.Before }

// Folder is a git folder, with the means to read its past and to restore its files.
type Folder struct {
	GitDir string // Absolute. It may no longer exist.
	Files  []File // Every file that is there in any of the three states, sorted.

	// FilesStay is set if git changed working files, and those are not being undone. HEAD and the index must then go on describing them.
	FilesStay bool

	// Extract writes the files that want accepts, as they were in a state, beneath the empty directory dest.
	Extract func(state State, dest string, want func(path string) bool) error

	// Restore makes these files as they were Before (deleting one that was not there), with any parent
	// folders, each only if it still is as Now says. It returns those that it could not change, and why.
	Restore func(paths []string) (failed map[string]string, err error)

	// RestoreFolders makes the empty folders that were there Before and are missing now.
	RestoreFolders func() error
}

// Outcome is what an undo did, or in a dry run would do.
type Outcome struct {
	Done []string // What came back, in phrases such as `the branch "idea"` and `2 stashes`.
	Left []Left
}

// Left is something that the run changed, and that stays.
type Left struct {
	What    string
	Why     string
	Command string // A git command that puts it back, quoted for a shell. It may be empty.
}
