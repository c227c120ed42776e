package layout

import (
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/snap/snap/internal/disk"
)

// Class says what a file of a store is for, and so what may be done to it.
type Class int

// The classes of file.
const (
	State     Class = iota // Settings, locks and what is known of workspaces. It is small, and cannot be made again.
	Pack                   // The objects of history.
	Log                    // The logs that name those objects, and what was cut from them.
	Staged                 // The uncommitted changes of a mount.
	Cache                  // What can be deleted at any time, and made again.
	Temporary              // What is being written. It is garbage once its writer has died.
	SetAside               // What a repair replaced.
)

// File is one regular file of a store.
type File struct {
	fs.DirEntry
	Path  string
	Class Class
}

// classify takes a path that is relative to the store's folder.
func classify(rel string) Class {
	names := strings.Split(filepath.ToSlash(rel), "/")
	inWorkspace := ""
	if names[0] == workspacesDir && len(names) > 2 {
		inWorkspace = names[2]
	}
	switch {
	case names[0] == cacheDir, inWorkspace == statCacheFile, inWorkspace == baselineFile:
		return Cache
	case inWorkspace == stageDir:
		return Staged
	case names[0] == tempDir, strings.HasSuffix(rel, disk.TempSuffix):
		return Temporary
	case names[0] == packsDir:
		return Pack
	case names[0] == damagedDir:
		return SetAside
	case names[0] == refsDir, strings.HasPrefix(names[0], spansFile):
		return Log
	}
	return State
}

// Files lists the regular files of the store. It passes over any that go meanwhile, or cannot be read.
func (s Store) Files() []File {
	var files []File
	_ = filepath.WalkDir(s.Path+"/", func(path string, e fs.DirEntry, err error) error { // The visitor never fails.
		if err == nil && e.Type().IsRegular() {
			rel, _ := filepath.Rel(s.Path, path) // One is beneath the other.
			files = append(files, File{DirEntry: e, Path: path, Class: classify(rel)})
		}
		return nil
	})
	return files
}
