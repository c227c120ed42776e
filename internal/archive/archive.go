// Package archive writes a snapshot as a tar or zip file. The bytes depend on nothing but the files:
// every time is the same, nobody owns anything, and a zip is not compressed, since compressors change.
package archive

import (
	"archive/tar"
	"archive/zip"
	"cmp"
	"context"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/objects"
)

// The formats.
const (
	Tar = "tar"
	Zip = "zip"
)

// Options says what goes in an archive.
type Options struct {
	Format string
	Prefix string // It goes in front of each name.
	// Match, if set, picks the files. Their folders come with them.
	Match func(path string) bool
}

// Check refuses an unknown format, and a prefix that would lead out of the folder where the archive is unpacked.
func (o Options) Check() error {
	if o.Format != Tar && o.Format != Zip {
		return fault.New(fault.ErrInvalid, "there is no archive format %.40q", o.Format).Advise("the formats are tar and zip")
	}
	if _, err := objects.SplitPath(o.Prefix + "x"); err != nil || strings.HasPrefix(o.Prefix, "/") {
		return fault.New(fault.ErrInvalid, "the prefix %.200q is not a plain relative path", o.Prefix).Advise("give one such as app-1.0/")
	}
	return nil
}

// epoch is the earliest time that a zip can hold.
var epoch = time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)

// member is one thing in an archive.
type member struct {
	name string
	objects.Entry
	sameAs string // An earlier name of the same file.
}

type format interface {
	// add returns where the content goes, or nil if it wants none.
	add(m member, target string) (io.Writer, error)
	io.Closer
}

// Write streams the files of a snapshot.
func Write(ctx context.Context, w io.Writer, r objects.Reader, s objects.Snapshot, o Options) error {
	if err := o.Check(); err != nil {
		return err
	}
	links, err := objects.ReadLinks(r, s)
	if err != nil {
		return err
	}
	a := &archiver{objects: r, format: tarFormat{tar.NewWriter(w)}, Options: o, groups: map[string]int{}, firstNames: map[int]string{}}
	if o.Format == Zip {
		a.format = zipFormat{zip.NewWriter(w)}
	}
	for i, group := range links {
		for _, path := range group {
			a.groups[path] = i + 1
		}
	}
	err = objects.Walk(r, s.Files, func(path string, e objects.Entry) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return a.visit(path, e)
	})
	if err != nil {
		return err
	}
	return a.format.Close()
}

type archiver struct {
	Options
	objects objects.Reader
	format  format

	groups     map[string]int // The number, from 1, of each path's group of hard links.
	firstNames map[int]string
	waiting    []member // The folders above the walk's place that nothing has been picked in yet.
}

func (a *archiver) visit(path string, e objects.Entry) error {
	m := member{name: a.Prefix + path, Entry: e}
	if e.Type == objects.Gitlink {
		m.Entry = objects.DirEntry(objects.EmptyTree(), 0o755)
	}
	if m.Type == objects.Dir {
		m.name += "/"
	}
	for len(a.waiting) > 0 && !strings.HasPrefix(m.name, a.waiting[len(a.waiting)-1].name) {
		a.waiting = a.waiting[:len(a.waiting)-1]
	}
	if a.Match != nil && (!a.Match(path) || m.Subtree() != objects.EmptyTree()) {
		if m.Type == objects.Dir {
			a.waiting = append(a.waiting, m)
		}
		return nil
	}
	if group := a.groups[path]; group > 0 {
		m.sameAs = a.firstNames[group]
		a.firstNames[group] = cmp.Or(m.sameAs, m.name)
	}
	members := slices.Concat(a.waiting, []member{m})
	a.waiting = nil
	for _, m := range members {
		if err := a.add(m); err != nil {
			return err
		}
	}
	return nil
}

func (a *archiver) add(m member) error {
	var target []byte
	if m.Type == objects.Symlink {
		var err error
		target, err = objects.ReadBytes(a.objects, m.Blob())
		if err != nil {
			return err
		}
	}
	w, err := a.format.add(m, string(target))
	if err != nil || w == nil {
		return err
	}
	return objects.CopyBlob(w, a.objects, m.Blob())
}

type tarFormat struct{ *tar.Writer }

func (f tarFormat) add(m member, target string) (io.Writer, error) {
	h := &tar.Header{Name: m.name, Mode: int64(m.Mode), ModTime: epoch, Format: tar.FormatGNU} // It takes any bytes in a name.
	var content io.Writer
	switch {
	case m.Type == objects.Dir:
		h.Typeflag = tar.TypeDir
	case m.Type == objects.Symlink:
		h.Typeflag = tar.TypeSymlink
		h.Linkname = target
		h.Mode = 0o777
	case m.sameAs != "":
		h.Typeflag = tar.TypeLink
		h.Linkname = m.sameAs
	default:
		h.Typeflag = tar.TypeReg
		h.Size = m.Size
		content = f
	}
	return content, f.WriteHeader(h)
}

type zipFormat struct{ *zip.Writer }

func (f zipFormat) add(m member, _ string) (io.Writer, error) {
	h := &zip.FileHeader{Name: m.name, Method: zip.Store, Modified: epoch}
	kinds := map[objects.Type]fs.FileMode{objects.Dir: fs.ModeDir, objects.Symlink: fs.ModeSymlink | 0o777}
	h.SetMode(kinds[m.Type] | fs.FileMode(m.Mode))
	w, err := f.CreateHeader(h)
	if m.Type == objects.Dir {
		return nil, err
	}
	return w, err
}
