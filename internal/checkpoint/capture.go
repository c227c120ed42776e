package checkpoint

import (
	"context"
	"math"
	"os"
	"strings"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// capture is the taking of one checkpoint, in one scan or several.
type capture struct {
	Source
	store      objects.ReadWriter
	git        *workdir.Dir // The git folder outside the directory, or nil.
	previous   []attrtree.Node
	admission  *admission
	exclude    []string
	hashOnly   bool
	exhaustive bool // Not everything fits, so each file has to be weighed.
}

// outsideGit is the name that the budget and messages give to a git folder outside the directory.
const outsideGit = "../.git"

func (s *Store) newCapture(store objects.ReadWriter, workspace string, src Source, gitFolder string) (*capture, error) {
	c := &capture{Source: src, store: store, exclude: s.Settings.Exclude, admission: &admission{fresh: map[string]bool{}}}
	if patterns := s.Settings.Exclude; len(patterns) > 0 {
		rules, err := c.admission.exclude.Child("", []byte(strings.Join(patterns, "\n")), nil)
		if err != nil {
			return nil, err
		}
		c.admission.exclude = rules
	}

	if info, err := os.Lstat(gitFolder); err == nil && info.IsDir() {
		c.git = &workdir.Dir{Root: gitFolder, Disk: c.Dir.Disk, Progress: c.Dir.Progress}
	}
	c.Dir.Cache = ""
	c.Dir.Baseline = ""
	if !s.Exists() { // The caches name private files, so they go nowhere but in the store's own closed folder.
		return c, nil
	}

	caches := s.Folder.Workspace(workspace)
	if err := caches.Disk.MkdirAll(caches.Path); err != nil {
		return nil, err
	}
	c.Dir.Cache = caches.StatCache()
	c.Dir.Baseline = caches.Baseline()
	if c.git != nil {
		c.git.Cache = caches.GitStatCache()
	}
	return c, nil
}

// withinBudget takes all that fits. Nearly always everything does, and one scan shows that. If it does not,
// or did not last time, one more lists the files without reading any, and a last one saves those that were chosen.
func (c *capture) withinBudget(ctx context.Context, wasFull bool) (Taken, error) {
	a := c.admission
	if !wasFull {
		a.maxNew = a.room / 4 // It bounds what is stored in vain.
		taken, err := c.scan(ctx)
		if err != nil || !taken.Full {
			return taken, err
		}
	}

	c.exhaustive = true
	room := a.room
	a.room = math.MaxInt64
	a.maxNew = 0
	a.listing = true
	if _, err := c.scan(ctx); err != nil {
		return Taken{}, err
	}

	a.room = room
	a.maxNew = room
	a.listing = false
	a.chosen = a.plan(a.met, c.Dir.IsDatabase)
	return c.scan(ctx)
}

func (c *capture) scan(ctx context.Context) (Taken, error) {
	a := c.admission
	a.tally = tally{}
	var taken Taken
	tracked := objects.EmptyTree()
	if c.Tracked != (objects.Snapshot{}) {
		tracked = c.Tracked.Files
		taken.Snapshot = c.Tracked.ID()
	}

	files := workdir.PrivateCapture{Root: attrtree.Node{Class: attrtree.Tracked, Type: objects.Dir, ID: objects.EmptyTree()}}
	if c.Paths == nil || len(c.Paths) > 0 {
		var err error
		files, err = c.scanFolder(ctx, &c.Dir, filesName, "", workdir.PrivateOptions{Tracked: tracked, Paths: c.Paths})
		if err != nil {
			return Taken{}, err
		}
	}
	if c.Paths != nil {
		files.Root.Attrs = attrtree.Attrs{} // They would come and go with the paths.
	}
	roots := []attrtree.Node{files.Root}
	roots[0].Name = filesName
	taken.Unsaved = files.Unsaved

	if c.git != nil {
		git, err := c.scanFolder(ctx, c.git, gitName, outsideGit, workdir.PrivateOptions{Tracked: objects.EmptyTree()})
		if err != nil {
			return Taken{}, err
		}
		git.Root.Name = gitName
		roots = append(roots, git.Root)
		for _, s := range git.Unsaved {
			s.Path = objects.Join(outsideGit, s.Path)
			taken.Unsaved = append(taken.Unsaved, s)
		}
	}

	tree, err := attrtree.Write(c.store, roots)
	if err != nil {
		return Taken{}, err
	}
	c.previous = roots
	taken.Tree = tree
	taken.Held = a.cost
	taken.Full = a.full
	taken.Files = a.files
	taken.Bytes = a.bytes
	return taken, nil
}

// scanFolder captures one of the checkpoint's roots. The budget knows its paths with prefix before them.
func (c *capture) scanFolder(ctx context.Context, d *workdir.Dir, root, prefix string, o workdir.PrivateOptions) (workdir.PrivateCapture, error) {
	start := c.admission.tally
	o.Snapshots = c.Main
	o.Previous = attrtree.Search(c.previous, root).ID
	o.HashOnly = c.hashOnly
	o.Rescanning = func() { c.admission.tally = start }
	o.Admit = func(f workdir.PrivateFile) string {
		f.Path = objects.Join(prefix, f.Path)
		return c.admission.admit(f)
	}
	o.Rules = c.exclude
	o.Exhaustive = c.exhaustive
	captured, err := d.CapturePrivate(ctx, c.store, o)
	c.admission.admitUnchanged(captured.PassedOver)
	return captured, err
}
