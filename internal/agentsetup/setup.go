package agentsetup

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/home"
)

// Setup says where hooks go, and what they run.
type Setup struct {
	Root string // The project's. If it is empty, the hooks go in the user's own settings, for every project.
	// Snap is the start of a shell command that runs this program.
	Snap string
	Home home.Folder
	// Forks also installs the hooks that make a client's worktrees forks. Without it, any that are there stay.
	Forks bool

	Environ []string
	Getenv  func(name string) string
	// LookPath returns the path of a program, or "".
	LookPath func(name string) string
}

// command cannot fail, whatever becomes of the program: an exit code of 2 or 3 would block the agent's tool.
func (s Setup) command() string {
	if s.Root == "" {
		return s.Snap + " agent hook --init || true"
	}
	return s.Snap + " agent hook || true"
}

// forkSuffix ends the command that makes or removes a fork. Its failure must reach the client, which would otherwise use no folder.
const forkSuffix = " agent worktree"

func isOwnCommand(command string) bool {
	return slices.ContainsFunc([]string{" agent hook || true", " agent hook --init || true", forkSuffix}, func(suffix string) bool {
		return strings.HasSuffix(command, suffix)
	})
}

// File is where a client's hooks go.
func (s Setup) File(c Client) string {
	if s.Root == "" {
		return filepath.Join(c.userFolder(s), c.userFile)
	}
	return filepath.Join(s.Root, c.projectFile)
}

// Change is what was done to one client's settings.
type Change struct {
	File     string
	Changed  bool
	Created  bool // The file is new, or when removing, has been deleted.
	Excluded bool // It was put in git's info/exclude, or taken out.
}

// Install puts the hooks in place, unless they are. A file that cannot be parsed is left alone.
func (s Setup) Install(ctx context.Context, c Client) (Change, error) {
	change := Change{File: s.File(c)}
	old, exists, err := readSettings(change.File)
	if err != nil {
		return change, err
	}
	r := s.readReceipt(change.File)
	text, err := s.withHooks(c, old, &r)
	if err != nil {
		return change, errUnparsed(change.File, err)
	}
	if bytes.Equal(text, old) {
		return change, nil
	}
	if !exists {
		r.Created = true
		r.Folders = append(r.Folders, missingFolders(filepath.Dir(change.File))...)
		change.Created = true
		change.Excluded, err = s.exclude(ctx, c, &r)
		if err != nil {
			return change, err
		}
	}
	if err := s.writeReceipt(change.File, r); err != nil {
		return change, err
	}
	change.Changed = true
	return change, writeSettings(change.File, text)
}

// Remove takes out the hooks, and whatever was created for them and has had no other use since.
func (s Setup) Remove(c Client) (Change, error) {
	change := Change{File: s.File(c)}
	old, exists, err := readSettings(change.File)
	if err != nil || !exists {
		return change, err
	}
	r := s.readReceipt(change.File)
	text, isEmpty, err := withoutHooks(c, old, r)
	if err != nil {
		return change, errUnparsed(change.File, err)
	}
	change.Changed = !bytes.Equal(text, old)
	switch {
	case !change.Changed:
		return change, nil
	case isEmpty && (r.Created || c.item == ""):
		change.Created = true
		change.Excluded, err = s.delete(change.File, r)
	default:
		err = writeSettings(change.File, text)
	}
	if err != nil {
		return change, err
	}
	return change, s.Home.Disk.Remove(s.receiptFile(change.File))
}

func (s Setup) delete(file string, r receipt) (wasExcluded bool, err error) {
	if err := os.Remove(file); err != nil {
		return false, err
	}
	for _, folder := range r.Folders {
		_ = os.Remove(folder) // One that holds something else stays.
	}
	return r.Excluded != "", unexclude(r)
}

func errUnparsed(file string, cause error) error {
	return fault.New(fault.ErrInvalid, "%s is left as it is, since snap cannot edit it: %v", file, cause).Advise("mend that file, and try again")
}

func readSettings(file string) (text []byte, exists bool, err error) {
	const largest = 16 << 20
	info, err := os.Stat(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	if err == nil && (!info.Mode().IsRegular() || info.Size() > largest) {
		return nil, true, errUnparsed(file, errors.New("it is not a file of up to 16 MiB"))
	}
	text, err = os.ReadFile(file)
	return text, true, err
}

// writeSettings keeps the file's mode, and a symlink that leads to it.
func writeSettings(file string, text []byte) error {
	actual, err := home.RealPath(file)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(actual), 0o777); err != nil {
		return err
	}
	info, err := os.Stat(actual)
	if err != nil {
		return os.WriteFile(actual, text, 0o666)
	}
	if err := (disk.Disk{}).WriteSecret(actual, text); err != nil {
		return err
	}
	return os.Chmod(actual, info.Mode().Perm())
}

// missingFolders lists dir and those above it that do not exist, innermost first.
func missingFolders(dir string) (missing []string) {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); err == nil {
			break
		}
		missing = append(missing, dir)
	}
	return missing
}
