package workdir

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ignore"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
)

// A Watcher knows which paths of a directory have changed, so that a scan can pass over the rest.
type Watcher interface {
	// Since returns a token for the present moment, and every path that may have changed since an earlier token.
	// A path stands for all that it holds, so "" is everything. The token is empty if nothing is watching.
	Since(earlier string) (token string, paths []string)
	// Scanned hears that a scan had no token, and how many names it looked at.
	Scanned(names int)
}

// suspects is the paths that a scan must look at, as a tree of names. A nil one is all of a directory.
type suspects map[string]suspects

// add returns s with all of path in it.
func (s suspects) add(path string) suspects { return s.insert(path, true) }

// insert puts path in s, with what it holds if whole is set.
func (s suspects) insert(path string, whole bool) suspects {
	if s == nil || path == "" && whole {
		return nil
	}
	if path == "" {
		return s
	}
	name, rest, _ := strings.Cut(path, "/")
	inner, found := s[name]
	if !found {
		inner = suspects{}
	}
	s[name] = inner.insert(rest, whole)
	return s
}

// holds reports whether all of path is in s.
func (s suspects) holds(path string) bool {
	for s != nil && path != "" {
		var name string
		name, path, _ = strings.Cut(path, "/")
		inner, found := s[name]
		if !found {
			return false
		}
		s = inner
	}
	return s == nil
}

// names reports whether any of what is called name is in s.
func (s suspects) names(name string) bool {
	_, found := s[name]
	return found || s == nil
}

// inside returns the suspects in the subdirectory called name.
func (s suspects) inside(name string) suspects {
	if !s.names(name) {
		return suspects{}
	}
	return s[name]
}

// watched is what a scan has learnt from the watcher.
type watched struct {
	token    string // Empty if it has not asked, or got no answer.
	earlier  baseline
	suspects suspects // Those of the root. They are nil in a full scan.
	ignored  pathSet  // Those of the baseline's ignored paths that still stand.
}

// mayAskWatcher reports whether the scan is of a kind that a baseline can speak for.
func (s *scan) mayAskWatcher() bool {
	isUsual := !s.NoIgnore && !s.Distrust && len(s.Force) == 0
	if s.private != nil {
		isUsual = !s.HashOnly && len(s.Paths) == 0 && !s.private.Exhaustive
	}
	return isUsual && s.Watcher != nil && s.Baseline != "" && s.filesystems.rootNative
}

// askWatcher finds the paths that may differ from the baseline. At any doubt that is all of them.
func (s *scan) askWatcher() {
	s.earlier = readBaseline(s.Baseline)
	var changed []string
	s.token, changed = s.Watcher.Since(s.earlier.token)
	if s.token == "" || s.earlier.settings != s.settings() || s.private != nil && s.earlier.private != s.private.Previous {
		return
	}
	found := suspects{}
	if s.private != nil {
		found = s.private.looked
	}
	for _, path := range changed {
		if dir, name := objects.Split(path); s.private == nil && slices.Contains(ignore.FileNames[:], name) {
			path = dir
		}
		found = found.add(path)
	}
	for _, path := range s.earlier.again {
		found = found.add(path)
	}
	// What becomes of an untracked directory depends on the options, so each is decided afresh.
	for _, dir := range s.earlier.hollow {
		found = found.insert(dir, s.withhold.holds(dir))
	}
	if found == nil {
		return
	}
	err := differences(s.snapshots(), s.earlier.tracked, s.Base.Files, func(path string, whole bool) { found = found.insert(path, whole) })
	if err != nil {
		return // The baseline's tree was never committed, or has been collected.
	}
	s.suspects = found
	s.ignored = slices.DeleteFunc(slices.Clone(s.earlier.ignored), found.holds)
}

// snapshots reads the trees of tracked files.
func (s *scan) snapshots() objects.Reader {
	if s.private != nil {
		return s.private.Snapshots
	}
	return s.store
}

// differences visits the topmost paths at which two trees differ. A directory that differs only in its mode is not whole.
func differences(r objects.Reader, from, to objects.ID, visit func(path string, whole bool)) error {
	return objects.Compare(r, from, to, func(c objects.Change) error {
		if c.From.Type != objects.Dir || c.To.Type != objects.Dir {
			visit(c.Path, true)
			return objects.Skip
		}
		if c.From.Mode != c.To.Mode {
			visit(c.Path, false)
		}
		return nil
	})
}

// settings digests all that a scan's result depends on, beside the files and the base.
func (s *scan) settings() objects.ID {
	text := fmt.Appendf(nil, "%q %q %t %q %q", s.Root, s.Own, s.ExecutableOnly, s.Rules, s.Submodules)
	text = fmt.Appendf(text, "%q %t %t", s.Outer.Root, s.Outer.FoldCase, s.Outer.Excluded)
	for _, f := range s.Outer.Files {
		text = fmt.Appendf(text, "%q %d %s", f.Dir, len(f.Text), f.Text)
	}
	if s.private != nil {
		text = fmt.Appendf(text, "%q", s.private.Rules)
	}
	return objects.Sum(objects.KindChunk, text)
}

// narrow prepares a directory, whose items are up to date, for passing over those that are not suspects.
func (w *worker) narrow(d *directory) {
	for name := range d.suspects {
		// A filesystem that ignores case can report a file under another spelling.
		if !d.has(name) && statBeneath(d.anchor, d.prefix, name, new(unix.Stat_t)) == nil {
			d.suspects = nil
			return
		}
	}
	if d.suspects != nil && w.ignored.touches(d.Path) {
		d.hasIgnored.Store(true)
	}
}

// passOver gives the ith name of d its base entry.
func (d *directory) passOver(i int, base objects.Entry) {
	if !d.items[i].Same(base) {
		d.set(i, base, 0)
	}
}

// passOverPrivate gives the ith name of d the node that it had in the previous capture.
func (w *worker) passOverPrivate(d *directory, i int) {
	cached := d.items[i]
	n := attrtree.Search(d.earlier, cached.Name)
	n.Snapshot = objects.Search(d.baseEntries, cached.Name)
	d.nodes[i] = n
	var weight int64
	if n.IsDir() {
		weight = cached.Size
	} else if n.Class == attrtree.Private {
		weight = n.Size + attrtree.RowCost
	}
	d.weight.Add(weight)
	w.passedOver.Add(weight)
}

// concludeWatched completes a scan's lists from the baseline, and leaves the baseline for the next scan.
func (s *scan) concludeWatched() {
	if s.token == "" {
		s.Watcher.Scanned(int(s.names.Load()))
		return
	}
	if s.suspects != nil {
		s.result.Ignored = s.withStanding(s.result.Ignored, s.earlier.ignored)
		s.result.Unseen = s.withStanding(s.result.Unseen, s.earlier.unseen)
		for path, id := range s.earlier.links {
			if !s.suspects.holds(path) {
				s.Linked(path, id)
			}
		}
	}
	if !s.covers("") {
		return
	}
	next, err := s.baseline()
	if err == nil {
		next.write(s.Baseline, s.earlier)
	}
}

// withStanding adds to what the scan found those of the earlier paths that it passed over.
func (s *scan) withStanding(found, earlier []string) []string {
	var standing []string
	for _, path := range earlier {
		if !s.suspects.holds(path) && (len(s.paths) == 0 || s.paths.touches(path)) {
			standing = append(standing, path)
		}
	}
	return sortedSet(append(standing, found...))
}

func sortedSet(paths []string) []string {
	slices.Sort(paths)
	return slices.Compact(paths)
}

// baseline describes the scan that has just ended.
func (s *scan) baseline() (baseline, error) {
	b := baseline{token: s.token, settings: s.settings(), tracked: s.Base.Files, links: s.links}
	b.ignored = sortedSet(slices.Clone(s.result.Ignored))
	b.unseen = sortedSet(slices.Clone(s.result.Unseen))
	b.hollow = sortedSet(s.hollow)
	b.again = slices.Concat(s.result.Withheld, s.sparse)
	for _, path := range s.result.New {
		if _, isHollow := slices.BinarySearch(b.hollow, path); !isHollow {
			b.again = append(b.again, path)
		}
	}
	for _, skipped := range s.result.Skipped {
		b.again = append(b.again, skipped.Path)
	}
	var err error
	switch {
	case s.private != nil:
		b.private = s.tree
	case s.HashOnly: // Its trees are not kept, so the next scan starts from the base again.
		err = differences(s.store, s.Base.Files, s.tree, func(path string, _ bool) { b.again = append(b.again, path) })
	default:
		b.tracked = s.tree
	}
	b.again = sortedSet(b.again)
	return b, err
}

// verified repeats a scan that the watcher shortened, in full, and fails if the two differ.
// Files may change in between, so a difference counts only if both scans give it twice.
func (s *scan) verified(ctx context.Context) (*scan, error) {
	unwatched := *s.Dir
	unwatched.Watcher = nil
	again := func(d *Dir) (*scan, error) {
		if s.private != nil {
			s.private.Rescanning()
		}
		return d.scanOnce(ctx, s.store, s.Options, s.private)
	}
	full, err := again(&unwatched)
	if err != nil || full.outcome() == s.outcome() {
		return full, err
	}
	if s.private != nil {
		s.private.Previous = s.tree
	}
	short, err := again(s.Dir)
	if err != nil {
		return nil, err
	}
	last, err := again(&unwatched)
	if err != nil || short.outcome() != s.outcome() || last.outcome() != full.outcome() {
		return last, err
	}
	missed := []string{"the list of what is left out"}
	if s.tree != full.tree {
		missed = nil
		_ = differences(s.store, s.tree, full.tree, func(path string, _ bool) { missed = append(missed, path) }) // They only name the fault.
	}
	return nil, fault.New(fault.ErrDamaged, "the watcher and a full scan disagree on %s", words.SomeQuoted(missed)).Try(nextstep.StopWatcher)
}

// outcome spells all that a scan found.
func (s *scan) outcome() string {
	r := s.result
	sortSkipped(r.Skipped)
	lists := [][]string{r.Ignored, r.Withheld, r.Unseen, r.New, slices.Collect(maps.Keys(s.links))}
	for _, list := range lists {
		slices.Sort(list)
	}
	return fmt.Sprintf("%v %d %v %q", s.tree, s.weight, r.Skipped, lists)
}
