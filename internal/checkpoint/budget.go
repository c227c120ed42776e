package checkpoint

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/ignore"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

const (
	reasonNoRoom   = "it does not fit in private.max-size"
	reasonExcluded = "private.exclude matches it"
)

// IsOmitted reports whether a file is unsaved only because of the settings.
func IsOmitted(n attrtree.Node) bool { return n.Reason == reasonNoRoom || n.Reason == reasonExcluded }

// Budget is the most that the store may hold. Its own bytes count as free.
func (s *Store) Budget() int64 {
	free := disk.FreeSpace(s.Folder.Path) + s.packBytes()
	if s.Settings.MaxSize > 0 {
		return min(s.Settings.MaxSize, free/2) // Commits need room too.
	}
	const most = 10 << 30
	return min(most, free/10)
}

func (s *Store) packBytes() int64 {
	if s.openPacks() != nil {
		return 0
	}
	packs, _ := s.packs.Reader(context.Background()).List() // Whatever next uses the packs reports the failure.
	return packs.Size()
}

// admission decides which files one scan saves. It is safe for concurrent use.
type admission struct {
	exclude *ignore.Rules // nil if nothing is excluded
	// knownIsFree is set if the run already pays for the files that its last checkpoint saved.
	knownIsFree bool
	room        int64
	maxNew      int64           // The most that the files which have to be read may take.
	chosen      map[string]bool // The decisions of a plan. Any other file is admitted if it fits.
	listing     bool            // It lists the files that it meets.

	mu sync.Mutex
	// fresh is the files that any scan had to read. The next scan finds them known, but the run has yet to pay for them.
	fresh map[string]bool
	tally
}

// tally is what a scan has admitted so far.
type tally struct {
	cost, newCost int64
	files         int
	bytes         int64
	full          bool
	met           []workdir.PrivateFile
}

func (a *admission) costOf(f workdir.PrivateFile) int64 {
	if f.Known && a.knownIsFree && !a.fresh[f.Path] {
		return 0
	}
	return f.Size + attrtree.RowCost
}

// admit returns why a file is left unsaved, or "".
func (a *admission) admit(f workdir.PrivateFile) string {
	if a.excludes(f.Path) {
		return reasonExcluded
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	cost := a.costOf(f)
	newCost := cost
	if f.Known {
		newCost = 0
	}
	if a.listing {
		a.met = append(a.met, f)
	}
	chosen, planned := a.chosen[f.Path]
	fits := cost == 0 || a.cost+cost <= a.room && a.newCost+newCost <= a.maxNew
	if planned && !chosen || !fits {
		a.full = true
		return reasonNoRoom
	}
	if a.knownIsFree && !f.Known {
		a.fresh[f.Path] = true
	}
	a.cost += cost
	a.newCost += newCost
	a.files++
	a.bytes += f.Size
	return ""
}

// admitUnchanged charges for the files that a scan passed over. They were saved before, so it cannot refuse one.
func (a *admission) admitUnchanged(cost int64) {
	if a.knownIsFree {
		return
	}
	a.cost += cost
	a.full = a.full || cost > 0 && a.cost > a.room
}

func (a *admission) excludes(path string) bool {
	if a.exclude == nil {
		return false
	}
	for dir := objects.Parent(path); dir != ""; dir = objects.Parent(dir) {
		if a.exclude.Ignored(dir, true) {
			return true
		}
	}
	return a.exclude.Ignored(path, false)
}

// A rank says how soon a group of files gets its room.
type rank int

const (
	rankSmall rank = iota
	rankUnit       // A git folder or a database.
	rankLarge
	rankCache
)

// group is files that are saved together or not at all.
type group struct {
	name       string
	paths      []string
	size, cost int64
	isUnit     bool
	rank       rank
}

// plan chooses among files that may not all fit. isDatabase looks at the start of a file.
func (a *admission) plan(files []workdir.PrivateFile, isDatabase func(path string) bool) map[string]bool {
	small := min(1<<20, a.room/64)
	caches := foldersWith(files, func(name string) bool { return name == "CACHEDIR.TAG" })
	groups := a.group(files)
	for _, g := range groups {
		switch {
		case caches.Holds(g.name):
			g.rank = rankCache
		case g.size <= small:
			g.rank = rankSmall
		case g.isUnit || isDatabase(g.name):
			g.rank = rankUnit
		default:
			g.rank = rankLarge
		}
	}
	slices.SortFunc(groups, func(x, y *group) int {
		return cmp.Or(cmp.Compare(x.rank, y.rank), cmp.Compare(x.size, y.size), strings.Compare(x.name, y.name))
	})

	chosen := map[string]bool{}
	room := max(a.room, 0)
	for _, g := range groups {
		fits := g.cost <= room
		if fits {
			room -= g.cost
		}
		for _, path := range g.paths {
			chosen[path] = fits
		}
	}
	return chosen
}

func (a *admission) group(files []workdir.PrivateFile) []*group {
	databases := foldersWith(files, marksDatabase)
	byName := map[string]*group{}
	for _, f := range files {
		name := workdir.DatabaseFiles(f.Path)[0]
		for dir := objects.Parent(f.Path); dir != ""; dir = objects.Parent(dir) {
			if _, base := objects.Split(dir); base == ".git" || databases[dir] || workdir.IsVersionControl(dir) {
				name = dir
			}
		}
		g := byName[name]
		if g == nil {
			g = &group{name: name}
			byName[name] = g
		}
		g.paths = append(g.paths, f.Path)
		g.size += f.Size
		g.cost += a.costOf(f)
		g.isUnit = g.isUnit || name != f.Path
	}
	return slices.Collect(maps.Values(byName))
}

// foldersWith is the folders, other than the root, that hold a file whose name matches.
func foldersWith(files []workdir.PrivateFile, matches func(name string) bool) trees.PathSet {
	folders := trees.PathSet{}
	for _, f := range files {
		if dir, name := objects.Split(f.Path); dir != "" && matches(name) {
			folders.Add(dir)
		}
	}
	return folders
}
