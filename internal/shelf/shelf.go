// Package shelf keeps the small named files that belong to a store as a whole, and are neither objects
// nor logs: its rules, the records of its purges, and the executions that have finished.
package shelf

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/snap/snap/internal/disk"
)

// What a shelf holds: two files, and two folders.
const (
	Purging    = "purging"
	Rules      = "rules"
	Executions = "executions/"
	Purges     = "purges/"
)

// Item is one file on a shelf.
type Item struct {
	Name string // with its folder
	Made time.Time
}

// Shelf is safe for concurrent use, by any number of machines. A file is written whole or not at all.
type Shelf interface {
	// Get fails with [fs.ErrNotExist] if there is no such file.
	Get(ctx context.Context, name string) ([]byte, error)
	Put(ctx context.Context, name string, content []byte) error
	// Remove is no error for a file that is gone already.
	Remove(ctx context.Context, name string) error
	// List returns the files of a folder, in the order of their names.
	List(ctx context.Context, folder string) ([]Item, error)
}

// Folder is a [Shelf] in a local directory.
type Folder struct {
	Path string
	Disk disk.Disk
}

// Get implements [Shelf].
func (f Folder) Get(_ context.Context, name string) ([]byte, error) {
	return os.ReadFile(filepath.Join(f.Path, name))
}

// Put implements [Shelf].
func (f Folder) Put(_ context.Context, name string, content []byte) error {
	path := filepath.Join(f.Path, name)
	if err := f.Disk.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	return f.Disk.WriteFile(path, content)
}

// Remove implements [Shelf].
func (f Folder) Remove(_ context.Context, name string) error {
	return f.Disk.Remove(filepath.Join(f.Path, name))
}

// List implements [Shelf].
func (f Folder) List(_ context.Context, folder string) (items []Item, err error) {
	entries, err := os.ReadDir(filepath.Join(f.Path, folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, e := range entries {
		info, err := e.Info()
		if err == nil && !strings.HasSuffix(e.Name(), disk.TempSuffix) && !strings.HasPrefix(e.Name(), ".") {
			items = append(items, Item{Name: folder + e.Name(), Made: info.ModTime()})
		}
	}
	return items, err
}
