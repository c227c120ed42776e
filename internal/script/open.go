package script

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/snap/snap/objects"
)

// openFlags are those of open(2). They have Linux's values on every host, as fs.constants does.
type openFlags int

const (
	writeOnly openFlags = 0o1
	readWrite openFlags = 0o2
	create    openFlags = 0o100
	exclusive openFlags = 0o200
	truncate  openFlags = 0o1000
	appending openFlags = 0o2000
	noFollow  openFlags = 0o400000
)

// newFileMode is what a workspace gives to a new file.
const newFileMode = 0o644

func (o openFlags) has(flags openFlags) bool { return o&flags == flags }
func (o openFlags) writes() bool             { return o&(writeOnly|readWrite) != 0 }

// open makes the checks of open(2), but neither creates nor truncates.
// A file that is to be created may lack its parents.
func (f *files) open(name string, flags openFlags) (place, error) {
	follow := !flags.has(noFollow) && !flags.has(create|exclusive)
	find := f.existing
	if flags.has(create) {
		find = f.creatable
	}
	p, err := find(name, follow)
	switch {
	case err != nil:
		return p, err
	case p.exists() && flags.has(create|exclusive):
		return p, syscall.EEXIST
	case p.kind == objects.Symlink:
		return p, syscall.ELOOP
	case p.isDir() && (flags.writes() || flags.has(create) || flags.has(truncate)):
		return p, syscall.EISDIR
	}
	return p, nil
}

// store stages content as the file at p. A new file gets mode.
func (f *files) store(p place, content io.Reader, mode fs.FileMode) error {
	if err := f.beforeChange(p.path); err != nil {
		return err
	}
	if err := f.workspace.WriteFile(p.path, content); err != nil {
		return err
	}
	return f.setModeIfNew(p, mode)
}

func (f *files) setModeIfNew(p place, mode fs.FileMode) error {
	if p.exists() || objects.Mode(mode)&objects.ModeMask == newFileMode {
		return nil
	}
	return f.workspace.Chmod(p.path, mode)
}

func (f *files) readFile(name string, flags openFlags) ([]byte, error) {
	p, err := f.open(name, flags)
	if err != nil {
		return nil, err
	}
	if !p.exists() || flags.has(truncate) {
		if err := f.store(p, bytes.NewReader(nil), newFileMode); err != nil {
			return nil, err
		}
	}
	if flags.has(writeOnly) {
		return nil, os.NewSyscallError("read", syscall.EBADF)
	}
	if p.isDir() {
		return nil, os.NewSyscallError("read", syscall.EISDIR)
	}
	content, err := f.workspace.Content(p.path)
	if err != nil {
		return nil, err
	}
	if content.Size() > int64(f.limits.ReadBytes) {
		return nil, explained(syscall.EFBIG, "the file has %d bytes, and readFile takes at most %d", content.Size(), f.limits.ReadBytes)
	}
	data := make([]byte, content.Size())
	_, err = io.ReadFull(content, data)
	return data, err
}

func (f *files) readText(name string, flags openFlags) (string, error) {
	data, err := f.readFile(name, flags)
	if err != nil {
		return "", err
	}
	return decode(data, "utf8")
}

func (f *files) writeFile(ctx context.Context, name string, data []byte, flags openFlags, mode fs.FileMode) error {
	p, err := f.open(name, flags)
	switch {
	case err != nil:
		return err
	case !flags.writes() && len(data) > 0:
		return os.NewSyscallError("write", syscall.EBADF)
	case !p.exists() || flags.has(truncate):
		return f.store(p, bytes.NewReader(data), mode)
	case len(data) == 0:
		return nil
	case flags.has(appending):
		if err := f.beforeChange(p.path); err != nil {
			return err
		}
		return f.workspace.AppendFile(p.path, data)
	}
	// The data overwrites the start of the file, and the rest stays.
	rest, err := f.workspace.Content(p.path)
	if err != nil {
		return err
	}
	if _, err := rest.Seek(int64(len(data)), io.SeekStart); err != nil {
		return err
	}
	return f.store(p, interruptible{ctx: ctx, reader: io.MultiReader(bytes.NewReader(data), rest)}, mode)
}

func (f *files) truncate(ctx context.Context, name string, size int64) error {
	p, err := f.open(name, readWrite)
	if err != nil {
		return err
	}
	old, err := f.workspace.Content(p.path)
	if err != nil || old.Size() == size {
		return err
	}
	content := io.LimitReader(io.MultiReader(old, zeros{}), size)
	return f.store(p, interruptible{ctx: ctx, reader: content}, newFileMode)
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

// interruptible lets a timeout or a cancellation end one call that rewrites a huge file.
type interruptible struct {
	ctx    context.Context
	reader io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.reader.Read(p)
}
