package stress

import (
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/snap/snap/internal/disk"
)

// diskModel tracks what a disk is bound to keep: a file's bytes as of its last sync,
// and a directory's names as of its own.
//
// Its methods return errors rather than end the test, since snap's own goroutines call them.
type diskModel struct {
	root   string
	inodes map[uint64]*inode
}

type inode struct {
	file        *os.File // held, so that its number is not given out again
	isDir       bool
	syncedData  []byte
	syncedNames map[string]*inode
}

func (m *diskModel) close() {
	for _, n := range m.inodes {
		_ = n.file.Close()
	}
}

func (m *diskModel) inode(path string) (*inode, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	number := info.Sys().(*syscall.Stat_t).Ino
	if m.inodes[number] == nil {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		m.inodes[number] = &inode{file: file, isDir: info.IsDir()}
	}
	return m.inodes[number], nil
}

func (n *inode) currentData() ([]byte, error) {
	return io.ReadAll(io.NewSectionReader(n.file, 0, math.MaxInt64))
}

// currentNames lists dir, less the locks, which hold no bytes and are made when needed.
func (m *diskModel) currentNames(dir string) (map[string]*inode, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	names := map[string]*inode{}
	for _, e := range entries {
		if e.Name() == "locks" {
			continue
		}
		if names[e.Name()], err = m.inode(filepath.Join(dir, e.Name())); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// apply notes what a disk operation makes durable.
func (m *diskModel) apply(op disk.Op, path string) error {
	if op != disk.OpSync && op != disk.OpSyncDir {
		return nil
	}
	n, err := m.inode(path)
	if err != nil {
		return err
	}
	if op == disk.OpSync {
		n.syncedData, err = n.currentData()
	} else {
		n.syncedNames, err = m.currentNames(path)
	}
	return err
}

// unsynced says which changes at a path reached the disk although nothing synced them.
type unsynced struct{ additions, removals, data bool }

// writeback is one way in which a disk may have run ahead of the syncs.
type writeback func(path string) unsynced

var writebacks = map[string]writeback{
	"only what was synced":   func(string) unsynced { return unsynced{} },
	"names but not data":     func(string) unsynced { return unsynced{additions: true, removals: true} },
	"data but not names":     func(string) unsynced { return unsynced{data: true} },
	"removals but no others": func(string) unsynced { return unsynced{removals: true} },
	"logs but not packs": func(path string) unsynced {
		ahead := !strings.Contains(path, "/packs")
		return unsynced{additions: ahead, removals: ahead, data: ahead}
	},
}

// image is what the disk would hold if the power failed now.
func (m *diskModel) image(w writeback) (files, error) {
	root, err := m.inode(m.root)
	if err != nil {
		return nil, err
	}
	image := files{}
	return image, m.addToImage(image, w, "", root)
}

func (m *diskModel) addToImage(image files, w writeback, path string, n *inode) (err error) {
	kept := w(path)
	if !n.isDir {
		image[path] = n.syncedData
		if kept.data {
			image[path], err = n.currentData()
		}
		return err
	}
	current, err := m.currentNames(filepath.Join(m.root, path))
	if err != nil {
		return err
	}
	names := map[string]*inode{}
	maps.Copy(names, n.syncedNames)
	if kept.additions {
		maps.Copy(names, current)
	}
	for name, child := range names {
		if kept.removals && current[name] == nil {
			continue
		}
		if err := m.addToImage(image, w, filepath.Join(path, name), child); err != nil {
			return err
		}
	}
	return nil
}
