package script

import (
	"io/fs"
	"slices"
	"syscall"

	"github.com/snap/snap/repo"
)

// stream is an open createWriteStream.
type stream struct {
	name   string
	mode   fs.FileMode // for a file that is new
	writer *repo.FileWriter
}

func (f *files) openStream(name string, mode fs.FileMode) (id int, err error) {
	if len(f.streams) >= f.limits.Streams {
		return 0, explained(syscall.EMFILE, "at most %d streams may be open at once; close one first", f.limits.Streams)
	}
	if _, err := f.streamTarget(name); err != nil {
		return 0, err
	}
	f.lastStream++
	f.streams[f.lastStream] = stream{name: name, mode: mode, writer: f.workspace.NewFileWriter()}
	return f.lastStream, nil
}

func (f *files) writeStream(id int, data []byte) error {
	s, ok := f.streams[id]
	if !ok {
		return explained(syscall.EBADF, "the stream is closed")
	}
	_, err := s.writer.Write(data)
	return err
}

// closeStream stages the file wherever its name leads by now. Closing twice is no error.
func (f *files) closeStream(id int) error {
	s, ok := f.streams[id]
	if !ok {
		return nil
	}
	delete(f.streams, id)
	defer s.writer.Discard()
	p, err := f.streamTarget(s.name)
	if err != nil {
		return err
	}
	if err := s.writer.Stage(p.path); err != nil {
		return err
	}
	return f.setModeIfNew(p, s.mode)
}

func (f *files) streamTarget(name string) (place, error) {
	p, err := f.open(name, writeOnly|create|truncate)
	if err != nil {
		return p, err
	}
	return p, f.beforeChange(p.path)
}

// dropStreams discards the streams that are open, and returns their names.
func (f *files) dropStreams() (names []string) {
	for _, s := range f.streams {
		s.writer.Discard()
		names = append(names, s.name)
	}
	slices.Sort(names)
	return names
}
