package repo

import (
	"errors"
	"io"
	"syscall"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/objects"
)

// Type says what is staged at path, and is zero if nothing is. It costs less than [Workspace.Entry].
func (w *Workspace) Type(path string) (EntryType, error) { return w.files.Type(path) }

// Content reads the file, or the target of the symlink, that is staged at path.
func (w *Workspace) Content(path string) (*io.SectionReader, error) {
	e, err := w.existing("read", path)
	if err != nil {
		return nil, err
	}
	return openContent(w.batch, path, e)
}

// ReadDir lists the directory that is staged at path, in tree order. A gitlink is empty.
func (w *Workspace) ReadDir(path string) ([]Entry, error) {
	e, err := w.existing("readdir", path)
	if err != nil {
		return nil, err
	}
	if e.Type != objects.Dir && e.Type != objects.Gitlink {
		return nil, pathError("readdir", path, syscall.ENOTDIR)
	}
	return objects.ReadTree(w.batch, e.Subtree())
}

// AppendFile adds data to the file that is staged at path, and reads only its end.
func (w *Workspace) AppendFile(path string, data []byte) error {
	e, err := w.existing("append", path)
	if err != nil {
		return err
	}
	if e.Type != objects.File {
		return fault.New(ErrInvalid, "%q is a %s, not a file", path, e.Type)
	}
	content := io.NewSectionReader(appended{objects.OpenBlob(w.batch, e.Blob()), data}, 0, e.Size+int64(len(data)))
	blob, err := objects.RewriteBlob(w.batch, e.Blob(), content, func(_, end int64) bool { return end <= e.Size })
	if err != nil {
		return err
	}
	return w.putFile(path, blob)
}

// appended reads old and then data. It must not be read past the end.
type appended struct {
	old  *io.SectionReader
	data []byte
}

func (a appended) ReadAt(p []byte, offset int64) (n int, err error) {
	if n, err = a.old.ReadAt(p, offset); n < len(p) && errors.Is(err, io.EOF) {
		return n + copy(p[n:], a.data[max(offset-a.old.Size(), 0):]), nil
	}
	return n, err
}

// FileWriter stores a file's content as it is written, in bounded memory. Several may
// be open on one workspace, and each must be staged or discarded before that is closed.
type FileWriter struct {
	workspace *Workspace
	pipe      *io.PipeWriter
	done      chan struct{}
	blob      Blob
	err       error
}

// NewFileWriter begins a file that has no path yet.
func (w *Workspace) NewFileWriter() *FileWriter {
	content, pipe := io.Pipe()
	f := &FileWriter{workspace: w, pipe: pipe, done: make(chan struct{})}
	go func() {
		defer close(f.done)
		lane := w.batch.Lane()
		f.blob, f.err = objects.WriteBlob(lane, content)
		f.err = errors.Join(f.err, lane.Close())
		content.CloseWithError(f.err)
	}()
	return f
}

func (f *FileWriter) Write(p []byte) (int, error) { return f.pipe.Write(p) }

// Stage ends the content and puts it at path, as [Workspace.WriteFile] does.
func (f *FileWriter) Stage(path string) error {
	f.pipe.CloseWithError(io.EOF)
	<-f.done
	if f.err != nil {
		return f.err
	}
	return f.workspace.putFile(path, f.blob)
}

// Discard abandons the content. After Stage it does nothing.
func (f *FileWriter) Discard() {
	f.pipe.CloseWithError(io.ErrClosedPipe)
	<-f.done
}
