package repo

import (
	"io"
	"io/fs"
	"path"
	"strings"
	"syscall"
	"time"

	"github.com/snap/snap/objects"
)

// A Snapshot is an io/fs filesystem. Its files can seek and read at any offset,
// its symlinks resolve inside it, and it keeps no times. io/fs allows only UTF-8
// names; [Snapshot.Entry], [Snapshot.Walk] and [Snapshot.Content] take any bytes.
var _ interface {
	fs.ReadDirFS
	fs.StatFS
	fs.ReadLinkFS
} = (*Snapshot)(nil)

const maxSymlinks = 40

// find resolves an io/fs name. follow says whether to go through a symlink in its last place.
func (s *Snapshot) find(op, name string, follow bool) (Entry, error) {
	if !fs.ValidPath(name) {
		return Entry{}, pathError(op, name, fs.ErrInvalid)
	}
	trail := []Entry{objects.DirEntry(s.content.Files, objects.ModeMask)}
	for rest, links := strings.Split(name, "/"), 0; len(rest) > 0; {
		next, dir := rest[0], trail[len(trail)-1]
		rest = rest[1:]
		switch {
		case dir.Type != objects.Dir && dir.Type != objects.Gitlink:
			return Entry{}, pathError(op, name, syscall.ENOTDIR)
		case next == "" || next == ".":
			continue
		case next == ".." && len(trail) > 1:
			trail = trail[:len(trail)-1]
			continue
		}
		e, err := objects.Find(s.objects, dir.Subtree(), next)
		if err == nil && !e.Exists() {
			err = fs.ErrNotExist
		}
		if err != nil {
			return e, pathError(op, name, err)
		}
		if e.Type != objects.Symlink || len(rest) == 0 && !follow {
			trail = append(trail, e)
			continue
		}
		target, err := objects.ReadBytes(s.objects, e.Blob())
		links++
		if err == nil && links > maxSymlinks {
			err = syscall.ELOOP
		}
		if err != nil {
			return e, pathError(op, name, err)
		}
		if target[0] == '/' {
			trail = trail[:1]
		}
		rest = append(strings.Split(string(target), "/"), rest...)
	}
	e := trail[len(trail)-1]
	e.Name = path.Base(name)
	return e, nil
}

// Open implements [fs.FS].
func (s *Snapshot) Open(name string) (fs.File, error) {
	e, err := s.find("open", name, true)
	if err != nil {
		return nil, err
	}
	if e.Type == objects.File {
		return openFile{objects.OpenBlob(s.objects, e.Blob()), entryInfo{e}}, nil
	}
	entries, err := objects.ReadTree(s.objects, e.Subtree())
	if err != nil {
		return nil, pathError("open", name, err)
	}
	return &openDir{entryInfo{e}, entries}, nil
}

// ReadDir implements [fs.ReadDirFS].
func (s *Snapshot) ReadDir(name string) ([]fs.DirEntry, error) {
	f, err := s.Open(name)
	if err != nil {
		return nil, err
	}
	if dir, ok := f.(*openDir); ok {
		return dir.ReadDir(-1)
	}
	return nil, pathError("readdir", name, syscall.ENOTDIR)
}

// Stat implements [fs.StatFS]. Sys of the result is an [Entry].
func (s *Snapshot) Stat(name string) (fs.FileInfo, error) { return infoOf(s.find("stat", name, true)) }

// Lstat implements [fs.ReadLinkFS].
func (s *Snapshot) Lstat(name string) (fs.FileInfo, error) {
	return infoOf(s.find("lstat", name, false))
}

// ReadLink implements [fs.ReadLinkFS].
func (s *Snapshot) ReadLink(name string) (string, error) {
	e, err := s.find("readlink", name, false)
	if err != nil {
		return "", err
	}
	if e.Type != objects.Symlink {
		return "", pathError("readlink", name, fs.ErrInvalid)
	}
	target, err := objects.ReadBytes(s.objects, e.Blob())
	return string(target), err
}

type entryInfo struct{ entry Entry }

func infoOf(e Entry, err error) (fs.FileInfo, error) {
	if err != nil {
		return nil, err
	}
	return entryInfo{e}, nil
}

func (i entryInfo) Name() string       { return i.entry.Name }
func (i entryInfo) Size() int64        { return i.entry.Size }
func (i entryInfo) ModTime() time.Time { return time.Time{} }
func (i entryInfo) IsDir() bool        { return i.Mode().IsDir() }
func (i entryInfo) Sys() any           { return i.entry }

func (i entryInfo) Mode() fs.FileMode {
	switch i.entry.Type {
	case objects.Dir:
		return fs.ModeDir | fs.FileMode(i.entry.Mode)
	case objects.Gitlink:
		return fs.ModeDir | 0o755
	case objects.Symlink:
		return fs.ModeSymlink | 0o777
	default:
		return fs.FileMode(i.entry.Mode)
	}
}

type openFile struct {
	*io.SectionReader
	info entryInfo
}

func (f openFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f openFile) Close() error               { return nil }

type openDir struct {
	info   entryInfo
	unread []Entry
}

func (d *openDir) Stat() (fs.FileInfo, error) { return d.info, nil }
func (d *openDir) Close() error               { return nil }
func (d *openDir) Read([]byte) (int, error) {
	return 0, pathError("read", d.info.Name(), syscall.EISDIR)
}

func (d *openDir) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(d.unread) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(d.unread) {
		n = len(d.unread)
	}
	list := make([]fs.DirEntry, n)
	for i := range list {
		list[i] = fs.FileInfoToDirEntry(entryInfo{d.unread[i]})
	}
	d.unread = d.unread[n:]
	return list, nil
}
