package gitundo

import (
	"maps"
	"slices"
	"strings"
)

// checkout is the part of the folder that has one HEAD and one index.
type checkout struct {
	prefix string          // Its place in the folder: empty, or ending in a slash.
	linked bool            // It is a linked worktree, and shares the objects and refs of another.
	files  map[string]File // By path relative to prefix.
}

// repository is a main checkout, followed by its linked worktrees.
type repository []*checkout

// names returns the sorted names of the files that keep accepts.
func (c *checkout) names(keep func(name string, f File) bool) []string {
	var names []string
	for name, f := range c.files {
		if keep(name, f) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// hasAny reports whether test accepts any of the files.
func (c *checkout) hasAny(test func(name string, f File) bool) bool {
	for name, f := range c.files {
		if test(name, f) {
			return true
		}
	}
	return false
}

// pending returns the files of these classes that the run changed, and that are not back yet.
func (c *checkout) pending(classes ...Class) []string {
	return c.names(func(name string, f File) bool {
		return f.pending() && slices.Contains(classes, classifyOwn(name))
	})
}

// created reports whether the run made this git folder.
func (c *checkout) created() bool {
	return !c.hasAny(func(_ string, f File) bool { return f.Before != "" })
}

// gone reports whether the run left none of its files.
func (c *checkout) gone() bool {
	return !c.hasAny(func(_ string, f File) bool { return f.After != "" })
}

// lostHead reports whether the run deleted HEAD, without which git does not know the folder.
func (c *checkout) lostHead() bool {
	head := c.files["HEAD"]
	return head.Before != "" && head.After == ""
}

// refsChangedSince reports whether anyone has changed a ref since the run.
func (c *checkout) refsChangedSince() bool {
	return c.hasAny(func(name string, f File) bool { return f.changedSince() && classifyOwn(name) == Ref })
}

// describe says which checkout a thing belongs to, unless that is the folder's own.
func (c *checkout) describe(what string) string {
	if c.prefix == "" {
		return what
	}
	return what + " of " + strings.TrimSuffix(c.prefix, "/")
}

// split sorts files into the repositories that hold them, with the outermost first.
func split(files []File) []repository {
	heads := map[string]bool{}
	for _, f := range files {
		if dir, ok := strings.CutSuffix(f.Path, "/HEAD"); ok {
			heads[dir+"/"] = true
		}
	}
	checkouts := map[string]*checkout{"": {files: map[string]File{}}}
	repositories := map[string]repository{"": {checkouts[""]}}
	for _, f := range files {
		c := checkouts[""]
		for {
			prefix, linked := innerPrefix(c.prefix, f.Path, heads)
			if prefix == "" {
				break
			}
			if checkouts[prefix] == nil {
				checkouts[prefix] = &checkout{prefix: prefix, linked: linked && !c.linked, files: map[string]File{}}
				owner := prefix
				if checkouts[prefix].linked {
					owner = c.prefix
				}
				repositories[owner] = append(repositories[owner], checkouts[prefix])
			}
			c = checkouts[prefix]
		}
		c.files[strings.TrimPrefix(f.Path, c.prefix)] = f
	}
	var sorted []repository
	for _, prefix := range slices.Sorted(maps.Keys(repositories)) {
		sorted = append(sorted, repositories[prefix])
	}
	return sorted
}

// innerPrefix returns the worktree or submodule directly within outer that holds path, or "".
// That is the shortest folder that has a HEAD, since a submodule's name may have slashes.
func innerPrefix(outer, path string, heads map[string]bool) (prefix string, linked bool) {
	kind, rest, _ := strings.Cut(path[len(outer):], "/")
	if kind != "modules" && kind != "worktrees" {
		return "", false
	}
	for i := len(path) - len(rest); i < len(path); i++ {
		if path[i] == '/' && heads[path[:i+1]] {
			return path[:i+1], kind == "worktrees"
		}
	}
	return "", false
}
