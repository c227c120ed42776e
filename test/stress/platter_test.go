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

// platter models what a disk is bound to keep: a file's bytes as of its last sync,
// and a directory's names as of its own.
type platter struct {
	root   string
	inodes map[uint64]*inode
}

type inode struct {
	file  *os.File // held, so that its number is not given out again
	isDir bool
	data  []byte
	names map[string]*inode
}

func (p *platter) close() {
	for _, n := range p.inodes {
		_ = n.file.Close()
	}
}

func (p *platter) inode(path string) *inode {
	info := must(os.Stat(path))
	number := info.Sys().(*syscall.Stat_t).Ino
	if p.inodes[number] == nil {
		p.inodes[number] = &inode{file: must(os.Open(path)), isDir: info.IsDir()}
	}
	return p.inodes[number]
}

func (n *inode) present() []byte {
	return must(io.ReadAll(io.NewSectionReader(n.file, 0, math.MaxInt64)))
}

// list is the names that dir has now. Locks hold no bytes, and are made when needed.
func (p *platter) list(dir string) map[string]*inode {
	names := map[string]*inode{}
	for _, e := range must(os.ReadDir(dir)) {
		if e.Name() != "locks" {
			names[e.Name()] = p.inode(filepath.Join(dir, e.Name()))
		}
	}
	return names
}

func (p *platter) apply(op disk.Op, path string) {
	switch op {
	case disk.OpSync:
		n := p.inode(path)
		n.data = n.present()
	case disk.OpSyncDir:
		p.inode(path).names = p.list(path)
	}
}

// luck says what reached the disk at a path without having been synced.
type luck func(path string) (additions, removals, data bool)

var lucks = map[string]luck{
	"only what was synced":   func(string) (_, _, _ bool) { return false, false, false },
	"names but not data":     func(string) (_, _, _ bool) { return true, true, false },
	"data but not names":     func(string) (_, _, _ bool) { return false, false, true },
	"removals but no others": func(string) (_, _, _ bool) { return false, true, false },
	"logs but not packs": func(path string) (_, _, _ bool) {
		ahead := !strings.HasPrefix(path, "store/packs")
		return ahead, ahead, ahead
	},
}

// image is what the disk would hold if the power failed now.
func (p *platter) image(lucky luck) files {
	all := files{}
	var visit func(path string, n *inode)
	visit = func(path string, n *inode) {
		additions, removals, data := lucky(path)
		if !n.isDir {
			all[path] = n.data
			if data {
				all[path] = n.present()
			}
			return
		}
		names, now := map[string]*inode{}, p.list(filepath.Join(p.root, path))
		maps.Copy(names, n.names)
		if additions {
			maps.Copy(names, now)
		}
		for name, child := range names {
			if !removals || now[name] != nil {
				visit(filepath.Join(path, name), child)
			}
		}
	}
	visit("", p.inode(p.root))
	return all
}
