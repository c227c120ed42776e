package cli

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/snap/snap/cli/internal/term"
)

// resultFile is where --result goes. snap writes it with rights that the command
// lacks, so the place is pinned before the command starts, and whatever the
// command leaves under that name is replaced, never followed.
type resultFile struct {
	path   string
	folder *os.Root
	name   string   // within folder
	device *os.File // in place of both, for such as /dev/fd/3
}

// openResult returns nil if path is empty. root is the folder that the command may write.
func openResult(path, root string) (*resultFile, error) {
	if path == "" {
		return nil, nil
	}
	r := &resultFile{path: filepath.Clean(path)}
	if err := r.open(root); err != nil {
		r.close()
		return nil, fail("cannot write the result to %s: %v", term.QuotePath(path), err).Advise("give --result a file in a folder that exists")
	}
	return r, nil
}

func (r *resultFile) open(root string) (err error) {
	dir := filepath.Dir(r.path)
	if dir == "/dev" || dir == "/dev/fd" || strings.HasPrefix(dir, "/proc/") {
		r.device, err = os.OpenFile(r.path, os.O_WRONLY|os.O_APPEND, 0)
		return err
	}
	// Pinning the root lets the command remove the file's folder and make it again.
	for above := dir; above != filepath.Dir(above); above = filepath.Dir(above) {
		if sameFolder(above, root) {
			dir = above
		}
	}
	if r.folder, err = os.OpenRoot(dir); err != nil {
		return err
	}
	r.name, _ = filepath.Rel(dir, r.path) // Both are absolute.
	if info, err := r.folder.Lstat(r.name); err == nil && info.Mode().Type()&^os.ModeSymlink != 0 {
		return errors.New("it is not a regular file")
	}
	probe, err := r.stage(nil)
	if err != nil {
		return err
	}
	return r.folder.Remove(probe)
}

// stage writes a file beside the result, under a name that cannot be guessed.
func (r *resultFile) stage(data []byte) (name string, err error) {
	name = filepath.Join(filepath.Dir(r.name), ".snap-result-"+rand.Text())
	return name, r.folder.WriteFile(name, data, 0o666)
}

func (r *resultFile) write(result recordedJSON) error {
	if r == nil {
		return nil
	}
	data, err := json.Marshal(result)
	if err != nil {
		return err
	}
	if err := r.put(append(data, '\n')); err != nil {
		return fail("the command is recorded, but its result cannot be written to %s: %v", term.QuotePath(r.path), err)
	}
	return nil
}

func (r *resultFile) put(data []byte) error {
	if r.device != nil {
		_, err := r.device.Write(data)
		return err
	}
	if err := r.folder.MkdirAll(filepath.Dir(r.name), 0o777); err != nil {
		return err
	}
	staged, err := r.stage(data)
	defer r.folder.Remove(staged) //nolint:errcheck // It is left only after a failure.
	if err != nil {
		return err
	}
	return r.folder.Rename(staged, r.name)
}

func (r *resultFile) close() {
	if r != nil && r.device != nil {
		_ = r.device.Close() // Writes to it are not buffered.
	}
	if r != nil && r.folder != nil {
		_ = r.folder.Close()
	}
}
