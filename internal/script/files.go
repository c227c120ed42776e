package script

import (
	"bytes"
	"cmp"
	"errors"
	"hash/maphash"
	"io"
	"io/fs"
	"syscall"

	"github.com/snap/snap/internal/objects"
	"github.com/snap/snap/repo"
)

// files is a script's `fs`: Node's rules, over a workspace.
type files struct {
	workspace *repo.Workspace
	limits    Config

	seed    maphash.Seed
	staged  map[uint64]bool // hashes of the paths in entries
	entries int

	streams    map[int]stream
	lastStream int
}

func newFiles(w *repo.Workspace, limits Config) *files {
	return &files{workspace: w, limits: limits, seed: maphash.MakeSeed(), staged: map[uint64]bool{}, streams: map[int]stream{}}
}

func (f *files) call(name string, a arguments) (any, error) {
	switch name {
	case "readFile":
		return f.readFile(a.text(0), a.text(1))
	case "writeFile":
		return nil, f.writeFile(a.text(0), a[1], a.flag(2))
	case "readdir":
		return f.readdir(a.text(0))
	case "stat", "lstat":
		return f.stat(a.text(0), name == "stat")
	case "readlink":
		return f.readlink(a.text(0))
	case "mkdir":
		return nil, f.mkdir(a.text(0), a.flag(1))
	case "rm", "rmdir", "unlink":
		return nil, f.remove(name, a.text(0), a.flag(1))
	case "rename":
		return nil, f.rename(a.text(0), a.text(1))
	case "copyFile":
		return nil, f.copyFile(a.text(0), a.text(1))
	case "symlink":
		return nil, f.symlink(a.text(0), a.text(1))
	case "link":
		return nil, f.link(a.text(0), a.text(1))
	case "chmod":
		return nil, f.chmod(a.text(0), fs.FileMode(a.number(1)))
	case "createWriteStream":
		return f.openStream(a.text(0))
	case "write":
		return nil, f.writeStream(a.number(0), a[1])
	case "close":
		return nil, f.closeStream(a.number(0))
	}
	return nil, errors.ErrUnsupported
}

func (f *files) readFile(name, encoding string) (any, error) {
	p, err := f.file(name)
	if err != nil {
		return nil, err
	}
	content, err := f.workspace.Content(p.path)
	if err != nil {
		return nil, err
	}
	if content.Size() > int64(f.limits.ReadBytes) {
		return nil, refuse(syscall.EFBIG, "the file has %d bytes, and readFile takes at most %d", content.Size(), f.limits.ReadBytes)
	}
	data := make([]byte, content.Size())
	if _, err := io.ReadFull(content, data); err != nil || encoding == "" {
		return data, err
	}
	return decode(data, encoding)
}

func (f *files) writeFile(name string, data []byte, appending bool) error {
	p, err := f.writable(name)
	if err != nil {
		return err
	}
	if appending && p.kind != 0 {
		return f.workspace.AppendFile(p.path, data)
	}
	return f.workspace.WriteFile(p.path, bytes.NewReader(data))
}

// info is what the prelude makes a Stats or a Dirent of.
type info struct {
	Name string `json:"name"`
	Mode int    `json:"mode"`
	Size int64  `json:"size"`
}

func infoOf(e objects.Entry) info {
	switch e.Type {
	case objects.File:
		return info{e.Name, syscall.S_IFREG | int(e.Mode), e.Size}
	case objects.Symlink:
		return info{e.Name, syscall.S_IFLNK | 0o777, e.Size}
	}
	return info{e.Name, syscall.S_IFDIR | int(cmp.Or(e.Mode, objects.ModeMask)), 0}
}

func (f *files) stat(name string, follow bool) (info, error) {
	p, err := f.existing(name, follow)
	if err != nil {
		return info{}, err
	}
	e, err := f.workspace.Entry(p.path)
	return infoOf(e), err
}

func (f *files) readdir(name string) ([]info, error) {
	p, err := f.existing(name, true)
	if err != nil {
		return nil, err
	}
	entries, err := f.workspace.ReadDir(p.path)
	infos := make([]info, len(entries))
	for i, e := range entries {
		infos[i] = infoOf(e)
	}
	return infos, err
}

func (f *files) readlink(name string) (string, error) {
	p, err := f.existing(name, false)
	if err != nil {
		return "", err
	}
	if p.kind != objects.Symlink {
		return "", syscall.EINVAL
	}
	return f.target(p.path)
}
