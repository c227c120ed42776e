package script

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"syscall"
	"unicode/utf8"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

// files is the system calls beneath a script's `fs`: Linux's rules, over a workspace.
type files struct {
	workspace *repo.Workspace
	limits    Config

	seed    maphash.Seed
	staged  map[uint64]bool // hashes of the paths in entries
	entries int

	// unsupported is the first method or option that the script used and snap lacks.
	unsupported string

	streams    map[int]stream
	lastStream int
}

func newFiles(w *repo.Workspace, limits Config) *files {
	return &files{workspace: w, limits: limits, seed: maphash.MakeSeed(), staged: map[uint64]bool{}, streams: map[int]stream{}}
}

func (f *files) call(ctx context.Context, name string, a arguments) (any, error) {
	switch name {
	case "readFile":
		return f.readFile(a.text(0), openFlags(a.number(1)))
	case "readText":
		return f.readText(a.text(0), openFlags(a.number(1)))
	case "writeFile":
		return nil, f.writeFile(ctx, a.text(0), a[1], openFlags(a.number(2)), a.mode(3))
	case "truncate":
		return nil, f.truncate(ctx, a.text(0), int64(a.number(1)))
	case "readdir":
		return f.readdir(a.text(0))
	case "stat", "lstat":
		return f.stat(a.text(0), name == "stat")
	case "readlink":
		return f.readlink(a.text(0))
	case "realpath":
		return f.realpath(a.text(0))
	case "mkdir":
		return nil, f.mkdir(a.text(0), a.mode(1))
	case "mkdtemp":
		return f.mkdtemp(a.text(0))
	case "rmdir":
		return nil, f.rmdir(a.text(0), a.flag(1))
	case "unlink":
		return nil, f.unlink(a.text(0))
	case "rename":
		return nil, f.rename(a.text(0), a.text(1))
	case "copyFile":
		return nil, f.copyFile(a.text(0), a.text(1), a.flag(2))
	case "symlink":
		return nil, f.symlink(a.text(0), a.text(1))
	case "link":
		return nil, f.link(a.text(0), a.text(1))
	case "chmod":
		return nil, f.chmod(a.text(0), a.mode(1))
	case "createWriteStream":
		return f.openStream(a.text(0), a.mode(1))
	case "write":
		return nil, f.writeStream(a.number(0), a[1])
	case "close":
		return nil, f.closeStream(a.number(0))
	case "unsupported":
		f.unsupported = cmp.Or(f.unsupported, clip(a.text(0), 256))
		return nil, nil
	}
	return nil, errors.ErrUnsupported
}

// statMode is an entry's st_mode.
func statMode(e objects.Entry) int {
	switch e.Type {
	case objects.File:
		return syscall.S_IFREG | int(e.Mode)
	case objects.Symlink:
		return syscall.S_IFLNK | 0o777
	case objects.Gitlink:
		return syscall.S_IFDIR | int(objects.ModeMask)
	}
	return syscall.S_IFDIR | int(e.Mode)
}

// stats is what the prelude makes a Stats of.
type stats struct {
	Mode  int    `json:"mode"`
	Size  int64  `json:"size"`
	Links int    `json:"nlink"`
	Inode uint64 `json:"ino"`
}

func (f *files) stat(name string, follow bool) (stats, error) {
	p, err := f.existing(name, follow)
	if err != nil {
		return stats{}, err
	}
	e, err := f.workspace.Entry(p.path)
	if err != nil {
		return stats{}, err
	}
	names, err := f.workspace.Names(p.path)
	if err != nil {
		return stats{}, err
	}
	// A snapshot has no inodes, so a file is known by the first of its names.
	const exactBits = 53 // in a JavaScript number
	s := stats{Mode: statMode(e), Links: len(names), Inode: maphash.String(f.seed, names[0]) >> (64 - exactBits)}
	if !p.isDir() {
		s.Size = e.Size
	}
	return s, nil
}

// dirent is what the prelude makes a Dirent of.
type dirent struct {
	Name string `json:"name"`
	Raw  []byte `json:"raw,omitempty"` // the name, if it is not UTF-8
	Mode int    `json:"mode"`
}

func (f *files) readdir(name string) ([]dirent, error) {
	p, err := f.existing(name, true)
	if err != nil {
		return nil, err
	}
	entries, err := f.workspace.ReadDir(p.path)
	dirents := make([]dirent, len(entries))
	for i, e := range entries {
		dirents[i] = dirent{Name: e.Name, Mode: statMode(e)}
		if !utf8.ValidString(e.Name) {
			dirents[i].Raw = []byte(e.Name)
		}
	}
	return dirents, err
}

func (f *files) readlink(name string) ([]byte, error) {
	p, err := f.existing(name, false)
	if err != nil {
		return nil, err
	}
	if p.kind != objects.Symlink {
		return nil, syscall.EINVAL
	}
	target, err := f.target(p.path)
	return []byte(target), err
}

func (f *files) realpath(name string) ([]byte, error) {
	p, err := f.existing(name, true)
	return []byte("/" + p.path), err
}
