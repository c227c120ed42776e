package workdir

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/snap/snap/internal/ignore"
	"github.com/snap/snap/objects"
)

// Options says what to capture.
type Options struct {
	// Base supplies the keys, the gitlinks, the paths that stay tracked though
	// ignored, and the entry of any path that is not read. The store holds all of it.
	Base objects.Snapshot
	// Paths, if any, are all that is looked at.
	Paths []string
	// Force lists paths to capture, with all they hold, even if they are ignored.
	Force []string
	// Withhold lists untracked paths to leave out, with all they hold, even if no rule ignores them or NoIgnore is set.
	Withhold []string
	// DeferNew lists the untracked paths that would be captured, and reads none of them.
	DeferNew bool
	// Rules are ignore rules for the root, which those in files override.
	Rules []string
	// Outer is git's rules from outside the root, which Rules override.
	Outer ignore.Outer
	// Submodules lists, in order, folders that are ignored whatever the rules say.
	Submodules []string
	NoIgnore   bool
	// HashOnly says that the store keeps no content, so a file whose id is known need not be read.
	HashOnly bool
	// Distrust checks that the store holds even the files that equal Base's.
	Distrust bool
	// Unlock reads what this user owns and has no permission to read, by changing its mode meanwhile.
	Unlock bool
}

// Captured is a directory as a snapshot. Its lists are sorted, and a directory in one stands for all it holds.
type Captured struct {
	Snapshot objects.Snapshot
	Skipped  []Skipped
	Ignored  []string
	Withheld []string // though no rule ignores them
	Unseen   []string // each .git, .snap and submodule
	New      []string // under DeferNew, files and directories alike
}

// Filter decides what one capture takes in, whether of real files or of a mount.
// It is safe for concurrent use.
type Filter struct {
	Options
	own          []string
	paths, force pathSet
	withhold     pathSet

	mu     sync.Mutex
	result Captured
	links  map[string]FileID
}

// FileID is the same for all the names of one file.
type FileID struct{ Device, Inode uint64 }

// NewFilter starts a capture. It never enters snap's own directories, and lists them as ignored.
func NewFilter(o Options, own []string) *Filter {
	return &Filter{
		Options:  o,
		own:      own,
		paths:    newPathSet(o.Paths),
		force:    newPathSet(o.Force),
		withhold: newPathSet(o.Withhold),
		links:    map[string]FileID{},
	}
}

// Scope is a directory being captured.
type Scope struct {
	Parent *Scope
	Path   string
	Base   objects.Entry
	// ReadRules returns the directory's ignore file of that name, or nothing.
	ReadRules func(name string) ([]byte, error)
	// Partial is set if only some of it is to be looked at.
	Partial bool

	hasIgnored atomic.Bool
	once       sync.Once
	rules      *ignore.Rules
	excluded   bool
	err        error
}

// Enter describes the directory called name in parent, or the root for a nil parent.
func (f *Filter) Enter(parent *Scope, name string, base objects.Entry) *Scope {
	if parent == nil {
		return &Scope{Base: objects.DirEntry(f.Base.Files, objects.ModeMask), Partial: !f.covers("")}
	}
	s := &Scope{Parent: parent, Path: objects.Join(parent.Path, name), Base: base}
	s.Partial = parent.Partial && !f.covers(s.Path)
	return s
}

// Leave returns the entry of a directory whose tree is done, or none.
func (s *Scope) Leave(tree objects.ID, mode objects.Mode) objects.Entry {
	// A new directory that holds nothing but ignored files is as good as ignored.
	if tree == objects.EmptyTree() && s.Base.Type != objects.Dir && (s.hasIgnored.Load() || s.Partial) {
		s.Parent.hasIgnored.Store(true)
		return objects.Entry{}
	}
	if s.Partial && s.Base.Type == objects.Dir {
		mode = s.Base.Mode
	}
	return objects.DirEntry(tree, mode)
}

// covers reports whether all of path is to be looked at.
func (f *Filter) covers(path string) bool { return len(f.paths) == 0 || f.paths.holds(path) }

// Reaches reports whether any of name is to be looked at. If not, its base entry stands.
func (f *Filter) Reaches(s *Scope, name string) bool {
	return !s.Partial || f.paths.touches(objects.Join(s.Path, name))
}

// Reserved reports whether name must not even be looked at.
func (f *Filter) Reserved(s *Scope, name string) bool {
	if !objects.Reserved(name) {
		return false
	}
	path := objects.Join(s.Path, name)
	if name == ".git" || name == ".snap" {
		f.list(&f.result.Unseen, path)
	} else {
		f.Skip(Skipped{Path: path, Reason: "some filesystems take this name for .git or .snap"})
	}
	return true
}

// Decide says whether to read what is called name, whose type is zero if no
// snapshot can hold it. If not, instead is its entry.
func (f *Filter) Decide(s *Scope, name string, kind objects.Type, base objects.Entry) (read bool, instead objects.Entry) {
	// As in git, a file is not tracked for standing where a tracked directory did, nor the reverse.
	tracked := base.Exists() && (kind == objects.Dir) == isDirLike(base)
	switch {
	case kind == objects.Dir && len(f.own) > 0 && slices.Contains(f.own, objects.Join(s.Path, name)):
		f.list(&f.result.Ignored, objects.Join(s.Path, name))
		s.hasIgnored.Store(true)
		if tracked {
			return false, base
		}
	case !tracked && !f.admits(s, objects.Join(s.Path, name), kind == objects.Dir):
		// admits has listed it as ignored or skipped.
	case kind == 0:
		f.Skip(Skipped{Path: objects.Join(s.Path, name), Reason: "a snapshot cannot hold a socket, pipe or device"})
	case kind == objects.Dir && base.Type == objects.Gitlink && !f.force.touches(objects.Join(s.Path, name)):
		f.list(&f.result.Unseen, objects.Join(s.Path, name))
		return false, base
	case !tracked && f.DeferNew:
		f.list(&f.result.New, objects.Join(s.Path, name))
		return kind == objects.Dir, objects.Entry{}
	default:
		return true, objects.Entry{}
	}
	return false, objects.Entry{}
}

// admits decides on an untracked path. Tracked paths never ask, so a capture that
// meets nothing new reads no ignore file.
func (f *Filter) admits(s *Scope, path string, isDir bool) bool {
	withheld := f.withhold.holds(path)
	if f.NoIgnore && !withheld || f.force.touches(path) {
		return true
	}
	s.loadRules(&f.Options)
	switch {
	case s.err != nil:
		f.Skip(Skipped{Path: path, Reason: s.err.Error(), Failed: true})
	case s.excluded || s.rules.Ignored(path, isDir) || isDir && (IsVersionControl(path) || pathSet(f.Submodules).holds(path)):
		f.list(&f.result.Ignored, path)
	case withheld:
		f.list(&f.result.Withheld, path)
	default:
		return true
	}
	s.hasIgnored.Store(true)
	return false
}

// IsVersionControl reports whether a directory is the folder of a version control system other than git.
func IsVersionControl(path string) bool {
	_, name := objects.Split(path)
	return slices.Contains([]string{".hg", ".jj", ".sl", ".svn", ".bzr", ".pijul", "_darcs"}, name)
}

// loadRules reads the ignore files of s and of the directories above it, each only once.
func (s *Scope) loadRules(o *Options) {
	s.once.Do(func() {
		if p := s.Parent; p != nil {
			p.loadRules(o)
			s.rules, s.err = p.rules, p.err
			// A submodule is entered only to save what a restore would overwrite.
			s.excluded = p.excluded || p.rules.Ignored(s.Path, true) || s.Base.Type == objects.Gitlink
		} else {
			s.rules, s.err = o.Outer.Rules(o.Rules)
		}
		if s.excluded || s.err != nil {
			return
		}
		s.rules, s.err = s.rules.Load(s.Path, s.ReadRules)
	})
}

// Stored reports whether known content needs no storing. Knowing an id does not
// say that it was ever stored, or has not since been collected.
func (f *Filter) Stored(r objects.Reader, content objects.Blob, base objects.Entry) bool {
	if f.HashOnly {
		return true
	}
	if content == base.Blob() && isLeaf(base) && !f.Distrust {
		return true
	}
	return objects.CheckBlob(r, content) == nil
}

func (f *Filter) list(paths *[]string, path string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	*paths = append(*paths, path)
}

// Skip names a path that is not captured.
func (f *Filter) Skip(skipped Skipped) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.result.Skipped = append(f.result.Skipped, skipped)
}

// Linked notes that the file at path has other names.
func (f *Filter) Linked(path string, id FileID) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.covers(path) {
		f.links[path] = id
	}
}

// Finish returns the capture whose root is files.
func (f *Filter) Finish(store objects.ReadWriter, files objects.ID) (c Captured, err error) {
	c = f.result
	sortSkipped(c.Skipped)
	slices.Sort(c.Ignored)
	slices.Sort(c.Withheld)
	slices.Sort(c.Unseen)
	slices.Sort(c.New)
	c.Snapshot = objects.Snapshot{Files: files, Keys: f.Base.Keys}
	groups, err := f.groups(store)
	if err != nil {
		return c, err
	}
	c.Snapshot.Links, err = objects.WriteLinks(store, files, groups)
	return c, err
}

// groups gathers the names of each file. A member of a base group that was not
// read stays with the others of that group.
func (f *Filter) groups(r objects.Reader) (all objects.Links, err error) {
	groups := map[FileID][]string{}
	for path, id := range f.links {
		groups[id] = append(groups[id], path)
	}
	var base objects.Links
	if len(f.paths) > 0 || len(f.result.Skipped) > 0 {
		if base, err = objects.ReadLinks(r, f.Base); err != nil {
			return nil, err
		}
	}
	for _, group := range base {
		unread := slices.DeleteFunc(slices.Clone(group), f.wasRead)
		if i := slices.IndexFunc(group, func(path string) bool { return f.links[path] != FileID{} }); i >= 0 {
			groups[f.links[group[i]]] = append(groups[f.links[group[i]]], unread...)
		} else {
			all = append(all, unread)
		}
	}
	for _, group := range groups {
		if len(group) > 1 {
			all = append(all, group)
		}
	}
	return all, nil
}

// wasRead reports whether the capture saw path as it now is.
func (f *Filter) wasRead(path string) bool {
	failed := slices.ContainsFunc(f.result.Skipped, func(s Skipped) bool { return s.Failed && objects.Within(path, s.Path) })
	return f.covers(path) && !failed
}

// pathSet is sorted paths, each of which stands for all that lies beneath it.
type pathSet []string

func newPathSet(paths []string) pathSet { return slices.Sorted(slices.Values(paths)) }

func (set pathSet) holds(path string) bool {
	for ; len(set) > 0; path = objects.Parent(path) {
		if _, found := slices.BinarySearch(set, path); found || path == "" {
			return found
		}
	}
	return false
}

// touches reports whether the set holds path or something beneath it.
func (set pathSet) touches(path string) bool {
	if len(set) == 0 {
		return false
	}
	i, _ := slices.BinarySearch(set, path+"/")
	return i < len(set) && strings.HasPrefix(set[i], path+"/") || set.holds(path)
}
