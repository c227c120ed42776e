package watch

import (
	"crypto/rand"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// maxPaths bounds the journal and each answer. Beyond it, a full scan costs about as much.
const maxPaths = 50_000

// everything is the answer that holds all paths.
func everything() []string { return []string{""} }

// journal is the paths that have changed, in pages. A token names the end of a page.
type journal struct {
	epoch   string // It tells this journal's tokens from those of any other.
	dropped int    // How many pages came before those that are kept.
	pages   [][]string
	size    int // The paths in them.
	open    map[string]bool
}

func newJournal() *journal { return &journal{epoch: rand.Text(), open: map[string]bool{}} }

// add notes that a path, or anything beneath it, has changed.
func (j *journal) add(path string) {
	if j.open[""] {
		return
	}
	if path == "" || len(j.open) == maxPaths {
		j.open = map[string]bool{"": true}
		return
	}
	j.open[path] = true
}

// since returns a token for now, and the paths that have been added since an earlier one.
func (j *journal) since(earlier string) (token string, paths []string) {
	j.closePage()
	end := j.dropped + len(j.pages)
	token = j.epoch + "/" + strconv.Itoa(end)
	epoch, number, _ := strings.Cut(earlier, "/")
	start, err := strconv.Atoi(number)
	if err != nil || epoch != j.epoch || start < j.dropped || start > end {
		return token, everything()
	}
	paths = slices.Concat(j.pages[start-j.dropped:]...)
	slices.Sort(paths)
	return token, slices.Compact(paths)
}

func (j *journal) closePage() {
	if len(j.open) == 0 {
		return
	}
	j.pages = append(j.pages, slices.Collect(maps.Keys(j.open)))
	j.size += len(j.open)
	j.open = map[string]bool{}
	for j.size > maxPaths {
		j.size -= len(j.pages[0])
		j.pages[0] = nil
		j.pages = j.pages[1:]
		j.dropped++
	}
}
