package worktree

import (
	"os"
	"slices"
	"strings"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/objects"
)

// printChanges is what the watcher has seen since the fingerprints were taken.
type printChanges struct {
	samePaths bool          // They are of the paths that are private now.
	changed   trees.PathSet // It is nil if anything may have.
	parents   map[string]bool
	file      string
	next      string // What that file is to hold once they are up to date.
}

func (d *Dir) changesToFingerprinted(paths []string) printChanges {
	c := printChanges{file: d.folder.FingerprintsToken(), parents: map[string]bool{}}
	if !d.isWatched() {
		return c
	}
	text, _ := os.ReadFile(c.file) // Without a token, everything has changed.
	earlierPaths, earlierToken, _ := strings.Cut(string(text), " ")
	token, changed := d.watcher.Since(earlierToken)
	if token == "" {
		return c
	}
	digest := objects.Sum(objects.KindChunk, []byte(strings.Join(paths, "\x00"))).String()
	c.samePaths = digest == earlierPaths
	c.next = digest + " " + token
	if slices.Contains(changed, "") {
		return c
	}
	c.changed = trees.SetOf(changed...)
	for _, path := range changed {
		c.parents[objects.Parent(path)] = true
	}
	return c
}

// reach reports whether a path's status may have changed. A folder's does when a name in it comes or goes.
func (c printChanges) reach(path string) bool {
	return c.changed == nil || c.changed.Holds(path) || c.parents[path]
}

func (c printChanges) save() {
	if c.next == "" {
		_ = os.Remove(c.file) // There is seldom one.
		return
	}
	disk.Overwrite(c.file, []byte(c.next))
}
