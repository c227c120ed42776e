package refs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/blake3"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/reflog"
)

// Folder is a [Store] in a local directory, with one [reflog.Log] for each ref.
type Folder struct {
	disk     disk.Disk
	dir      string
	warn     func(string)
	warned   sync.Map
	receipts receipts
}

var _ Store = (*Folder)(nil)

// NewFolder returns the refs under dir, which the first append creates.
// warn, if not nil, hears once of each torn write.
func NewFolder(d disk.Disk, dir string, warn func(string)) *Folder {
	return &Folder{disk: d, dir: dir, warn: warn}
}

// A logFile is where a ref is kept. Its stem is flat, short and lower-case, so
// that "a" and "a/b", or "Fix" and "fix", can share any filesystem.
type logFile struct {
	space Space
	stem  string
}

const logSuffix = ".log"

func fileOf(ref Ref) logFile {
	readable := strings.Map(func(r rune) rune {
		switch {
		case 'a' <= r && r <= 'z', '0' <= r && r <= '9':
			return r
		case 'A' <= r && r <= 'Z':
			return r - 'A' + 'a'
		}
		return '_'
	}, ref.Name[:min(len(ref.Name), 40)])
	sum := blake3.Sum256([]byte(ref.Name))
	return logFile{ref.Space, fmt.Sprintf("%s-%x", readable, sum[:16])}
}

func (f *Folder) path(file logFile) string {
	return filepath.Join(f.dir, string(file.space), file.stem+logSuffix)
}

func (f *Folder) log(file logFile) *reflog.Log {
	return reflog.New(f.disk, f.path(file), filepath.Join(f.dir, "locks", string(file.space)+"-"+file.stem), func(text string) {
		if _, repeated := f.warned.LoadOrStore(text, true); !repeated && f.warn != nil {
			f.warn(text)
		}
	})
}

func (f *Folder) files(space Space) ([]logFile, error) {
	entries, err := os.ReadDir(filepath.Join(f.dir, string(space)))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var files []logFile
	for _, entry := range entries {
		// Names with a leading dot are litter from other programs, such as "._x.log".
		if stem, ok := strings.CutSuffix(entry.Name(), logSuffix); ok && !strings.HasPrefix(stem, ".") {
			files = append(files, logFile{space, stem})
		}
	}
	return files, nil
}

// entry decodes a record of file. No record gives the zero Entry.
func (f *Folder) entry(file logFile, record []byte) (Entry, error) {
	if record == nil {
		return Entry{}, nil
	}
	e, err := decode(record)
	if err != nil {
		return Entry{}, &reflog.DamagedError{Path: f.path(file), Reason: err.Error()}
	}
	if fileOf(e.Ref) != file {
		return Entry{}, &reflog.DamagedError{Path: f.path(file), Reason: fmt.Sprintf("it belongs to %q in %s", e.Ref.Name, e.Ref.Space)}
	}
	return e, nil
}

func (f *Folder) head(ctx context.Context, file logFile) (Entry, error) {
	if err := ctx.Err(); err != nil {
		return Entry{}, err
	}
	record, err := f.log(file).Last()
	if err != nil {
		return Entry{}, err
	}
	return f.entry(file, record)
}

// Head implements [Store].
func (f *Folder) Head(ctx context.Context, ref Ref) (Entry, error) {
	if err := ref.Space.Check(); err != nil {
		return Entry{}, err
	}
	return f.head(ctx, fileOf(ref))
}

// Log implements [Store].
func (f *Folder) Log(ctx context.Context, ref Ref) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		if err := ref.Space.Check(); err != nil {
			yield(Entry{}, err)
			return
		}
		file := fileOf(ref)
		for record, err := range f.log(file).Backward() {
			if err != nil {
				yield(Entry{}, err)
				return
			}
			if err := ctx.Err(); err != nil {
				yield(Entry{}, err)
				return
			}
			e, err := f.entry(file, record)
			if !yield(e, err) || err != nil {
				return
			}
		}
	}
}

// List implements [Store].
func (f *Folder) List(ctx context.Context, space Space) ([]Entry, error) {
	if err := space.Check(); err != nil {
		return nil, err
	}
	files, err := f.files(space)
	if err != nil {
		return nil, err
	}
	var heads []Entry
	for _, file := range files {
		head, err := f.head(ctx, file)
		if err != nil {
			return nil, err
		}
		if head.Seq != 0 {
			heads = append(heads, head)
		}
	}
	slices.SortFunc(heads, func(a, b Entry) int { return strings.Compare(a.Ref.Name, b.Ref.Name) })
	return heads, nil
}

// Append implements [Store].
func (f *Folder) Append(ctx context.Context, e Entry) error {
	record, err := e.MarshalBinary()
	if err != nil {
		return err
	}
	file := fileOf(e.Ref)
	return f.log(file).Append(ctx, func(last []byte) ([]byte, error) {
		head, err := f.entry(file, last)
		if err != nil {
			return nil, err
		}
		if !e.Follows(head) {
			return nil, ErrRaced
		}
		return record, ctx.Err()
	})
}
