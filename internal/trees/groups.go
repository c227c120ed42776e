package trees

import (
	"slices"
	"strings"
)

// Group is one path, or a folder that stands for several.
type Group struct {
	Path  string
	Count int
}

// Groups sums paths up by folder, and keeps as much detail as leaves at most limit groups.
// It never goes above the names at the top, so it returns more if there are more of those.
func Groups(paths []string, limit int) []Group {
	sorted := slices.Clone(paths)
	slices.SortFunc(sorted, func(a, b string) int { return strings.Compare(a+"/", b+"/") })
	groups := groupAt(sorted, 1)
	for depth := 2; len(groups) < len(sorted) && depth <= len(longest(sorted)); depth++ {
		finer := groupAt(sorted, depth)
		if len(finer) > limit {
			break
		}
		groups = finer
	}
	return groups
}

func longest(paths []string) string {
	return slices.MaxFunc(paths, func(a, b string) int { return len(a) - len(b) })
}

// groupAt joins the paths that share their first few names. A group of one keeps its whole path.
func groupAt(sorted []string, depth int) []Group {
	var groups []Group
	var last string
	for i, path := range sorted {
		names := strings.SplitN(path, "/", depth+1)
		folder := strings.Join(names[:min(len(names), depth)], "/")
		if i == 0 || folder != last {
			groups = append(groups, Group{Path: path, Count: 1})
		} else {
			groups[len(groups)-1].Path = folder
			groups[len(groups)-1].Count++
		}
		last = folder
	}
	return groups
}
