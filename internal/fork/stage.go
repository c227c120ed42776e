package fork

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// State is a whole directory at some moment, apart from its git folders.
type State struct {
	Tracked objects.ID // The tree of a snapshot.
	Private objects.ID // The tree of a checkpoint. If it is zero, private files stay as they are.
	// Edits overrides both, by path.
	Edits   map[string]attrtree.Node
	Objects objects.Reader // It reads them all.
}

// reading is a state that is being read.
type reading struct {
	State
	private *attrtree.View // nil if it has no checkpoint
}

func (s State) open() (reading, error) {
	if s.Private.IsZero() {
		return reading{State: s}, nil
	}
	view, err := checkpoint.NewView(s.Objects, checkpoint.Checkpoint{Tree: s.Private})
	return reading{State: s, private: view.Files}, err
}

// lookup returns what belongs at a path, or nothing.
func (r reading) lookup(path string) (attrtree.Node, error) {
	if n, isEdited := r.Edits[path]; isEdited {
		return n, nil
	}
	e, err := objects.Lookup(r.Objects, r.Tracked, path)
	if err != nil {
		return attrtree.Node{}, err
	}
	if e.Exists() {
		n := attrtree.Node{Name: e.Name, Class: attrtree.Tracked, Type: e.Type, Size: e.Size, ID: e.ID, Attrs: attrtree.Attrs{Mode: uint32(e.Mode)}}
		if e.Type == objects.Gitlink {
			n.Type = objects.Dir
			n.Mode = 0o755
		}
		return n, nil
	}
	if r.private == nil {
		return attrtree.Node{}, nil
	}
	n, err := r.private.Lookup(path)
	if n.Class == attrtree.Tracked && (!n.IsDir() || n.ID == objects.EmptyTree()) { // It is a row for another snapshot's file.
		return attrtree.Node{}, err
	}
	return n, err
}

// differences visits each path that two states do not have alike, and says whether the first has anything there.
func differences(from, to reading, visit func(path string, existed bool)) error {
	err := objects.Compare(to.Objects, from.Tracked, to.Tracked, func(c objects.Change) error {
		visit(c.Path, c.From.Exists())
		return nil
	})
	if err != nil {
		return err
	}
	for path := range to.Edits {
		visit(path, true)
	}
	if from.private == nil || to.private == nil {
		return nil
	}
	return attrtree.Compare(from.private, to.private, false, func(c attrtree.Change) error {
		if _, _, isGit := checkpoint.SplitGit(c); !isGit && c.Path != "" {
			visit(c.Path, c.From.Exists())
		}
		return nil
	})
}

// Stage is a fork that is given one state after another.
//
// It sets each tracked file, and each private path that is not the same in all the states that it has had.
// Anything else is left to the programs that run there, so that their builds stay warm.
type Stage struct {
	Links

	laid    reading
	varying map[string]bool
	extra   map[string]bool           // The paths that stay though no state has them.
	written map[string]workdir.Status // Each path that it sets, as it was left.
	Unsaved []string                  // The paths that should have changed, and that no checkpoint has.
}

// NewStage takes over a fork that holds the state now.
func NewStage(links Links, now State) (*Stage, error) {
	laid, err := now.open()
	if err != nil {
		return nil, err
	}
	s := &Stage{Links: links, laid: laid, varying: map[string]bool{}, extra: map[string]bool{}}
	return s, s.noteWritten()
}

// Spare keeps the paths that the fork has and none of some states has, as git keeps untracked files. One may be the test.
func (s *Stage) Spare(states ...State) error {
	counts := map[string]int{}
	for _, state := range states {
		other, err := state.open()
		if err != nil {
			return err
		}
		isNew := map[string]bool{}
		if err := differences(other, s.laid, func(path string, existed bool) { isNew[path] = isNew[path] || !existed }); err != nil {
			return err
		}
		for path := range isNew {
			if n, err := other.lookup(path); err == nil && !n.Exists() {
				counts[path]++
			}
		}
	}
	for path, count := range counts {
		s.extra[path] = count == len(states)
	}
	return nil
}

// Lay gives the fork a state.
func (s *Stage) Lay(ctx context.Context, state State) error {
	began := time.Now()
	next, err := state.open()
	if err != nil {
		return err
	}
	stale := map[string]bool{}
	err = differences(s.laid, next, func(path string, _ bool) {
		stale[path] = true
		s.varying[path] = true
	})
	if err != nil {
		return err
	}
	for path, left := range s.written {
		now := workdir.StatusOf(filepath.Join(s.Root, path))
		if now != left && (now.Type != objects.Dir || left.Type != objects.Dir) {
			stale[path] = true
		}
	}

	root, err := os.OpenRoot(s.Root) // A program may have left symlinks that lead out.
	if err != nil {
		return err
	}
	defer root.Close()
	edits, err := s.clear(root, next, slices.Sorted(maps.Keys(stale)))
	if err != nil {
		return err
	}
	failed, err := (&workdir.Dir{Root: s.Root}).ApplyEdits(ctx, next.Objects, edits)
	if err != nil {
		return err
	}
	if len(failed) > 0 {
		return fault.New(fault.ErrIncomplete, "cannot write %q in the fork: %s", failed[0].Path, failed[0].Reason).Advise("see that TMPDIR has room, or set it to another folder")
	}
	s.laid = next
	if err := s.relink(root, edits); err != nil {
		return err
	}
	s.setTimes(root, edits, began)
	return s.noteWritten()
}

// clear removes what is in the way at some sorted paths, and returns the edits that fill them.
func (s *Stage) clear(root *os.Root, next reading, paths []string) (edits []workdir.Edit, err error) {
	for _, path := range slices.Backward(paths) {
		wanted, err := next.lookup(path)
		if err != nil {
			return nil, err
		}
		had, err := s.laid.lookup(path)
		if err != nil {
			return nil, err
		}
		_, isEdited := next.Edits[path]
		if wanted.Exists() || isEdited {
			delete(s.extra, path)
		}
		info, statErr := root.Lstat(path)
		isDir := statErr == nil && info.IsDir()
		switch {
		case wanted.Class == attrtree.Unsaved:
			s.Unsaved = append(s.Unsaved, path)
			continue
		case s.extra[path], statErr != nil, isDir && wanted.IsDir():
		case isDir && !wanted.Exists() && (had.Class == attrtree.Tracked || s.holdsExtra(path)):
			_ = root.Remove(path) // As in git, one that holds other files stays.
		default:
			if err := disk.RemoveTree(filepath.Join(s.Root, path)); err != nil {
				return nil, err
			}
		}
		if wanted.Exists() {
			edits = append(edits, workdir.Edit{Change: attrtree.Change{Path: path, To: wanted}})
		}
	}
	slices.Reverse(edits)
	return withParents(edits), nil
}

func (s *Stage) holdsExtra(dir string) bool {
	for path, isExtra := range s.extra {
		if isExtra && objects.Within(path, dir) {
			return true
		}
	}
	return false
}

// withParents adds the folders above some edits, which a program may have deleted.
func withParents(edits []workdir.Edit) (all []workdir.Edit) {
	seen := map[string]bool{"": true}
	var addDir func(path string)
	addDir = func(path string) {
		if seen[path] {
			return
		}
		seen[path] = true
		addDir(objects.Parent(path))
		dir := attrtree.Node{Class: attrtree.Private, Type: objects.Dir, Attrs: attrtree.Attrs{Mode: 0o755}}
		all = append(all, workdir.Edit{Change: attrtree.Change{Path: path, To: dir}})
	}
	for _, e := range edits {
		addDir(objects.Parent(e.Path))
		seen[e.Path] = true
		all = append(all, e)
	}
	return all
}

func (s *Stage) relink(root *os.Root, edits []workdir.Edit) error {
	for _, e := range edits {
		if e.To.Type != objects.Symlink {
			continue
		}
		stored, err := root.Readlink(e.Path)
		if err != nil {
			return err
		}
		if target := s.Target(e.Path, stored, e.To.Class == attrtree.Private); target != stored {
			if err := errors.Join(root.Remove(e.Path), root.Symlink(target, e.Path)); err != nil {
				return err
			}
		}
	}
	return nil
}

// setTimes keeps make and its kind from trusting a product of other sources. A private file may be either one. So those
// that were written come after all that the last program made, in their recorded order, and the tracked files that vary come last.
func (s *Stage) setTimes(root *os.Root, edits []workdir.Edit, began time.Time) {
	private := slices.DeleteFunc(slices.Clone(edits), func(e workdir.Edit) bool {
		return e.To.Class != attrtree.Private || e.To.Type != objects.File
	})
	if len(private) == 0 {
		return
	}
	slices.SortFunc(private, func(a, b workdir.Edit) int { return cmp.Compare(a.To.MTime, b.To.MTime) })
	for i, e := range private {
		_ = root.Chtimes(e.Path, time.Time{}, began.Add(time.Duration(i))) // It has just been written.
	}
	now := time.Now()
	for path := range s.varying {
		if n, _ := s.laid.lookup(path); n.Class == attrtree.Tracked && n.Type == objects.File { // It has been read already.
			_ = root.Chtimes(path, time.Time{}, now)
		}
	}
}

// PrivateFiles lists the private files that the stage has set.
func (s *Stage) PrivateFiles() (paths []string) {
	for path := range s.varying {
		if n, _ := s.laid.lookup(path); n.Class == attrtree.Private && !n.IsDir() { // It has been read already.
			paths = append(paths, path)
		}
	}
	return paths
}

func (s *Stage) noteWritten() error {
	s.written = map[string]workdir.Status{}
	note := func(path string) { s.written[path] = workdir.StatusOf(filepath.Join(s.Root, path)) }
	for path := range s.varying {
		note(path)
	}
	return objects.Walk(s.laid.Objects, s.laid.Tracked, func(path string, _ objects.Entry) error {
		note(path)
		return nil
	})
}
