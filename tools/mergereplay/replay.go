package main

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snap/snap/merge"
)

// replay counts how snap and git merge the files of one history.
type replay struct {
	git           repository
	scratch, keep string

	merges, skippedMerges int
	files, skippedFiles   int
	gitClean, identical   int
	differing             []string
	// Of git's conflicts: those that snap merges, and then those it gets right.
	rescued, rescuedRight int
}

func (r *replay) merge(m mergeCommit) error {
	bases, err := r.git.bases(m)
	if err != nil {
		return err
	}
	if len(bases) != 1 {
		r.skippedMerges++
		return nil
	}
	r.merges++
	ours, err := r.git.edits(bases[0], m.ours)
	if err != nil || len(ours) == 0 {
		return err
	}
	theirs, err := r.git.edits(bases[0], m.theirs)
	if err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(ours)) {
		o := ours[path]
		if t, ok := theirs[path]; ok && t.after != o.after {
			blobs := map[string]string{"base": o.before, "ours": o.after, "theirs": t.after, "committed": m.id + ":" + path}
			if err := r.file(m.id[:12]+" "+path, blobs); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *replay) file(name string, blobs map[string]string) error {
	versions := make(map[string][]byte)
	for role, blob := range blobs {
		data, ok, err := r.git.blob(blob)
		if err != nil {
			return err
		}
		if role != "committed" && (!ok || !merge.IsText(data)) {
			r.skippedFiles++
			return nil
		}
		versions[role] = data
	}
	if err := save(r.scratch, versions); err != nil {
		return err
	}
	const mostConflicts = 127 // git's exit code counts them
	want, conflicts, err := repository(r.scratch).run(mostConflicts, "merge-file", "-p", "ours", "base", "theirs")
	if err != nil {
		return err
	}
	got := merge.Text(versions["base"], versions["ours"], versions["theirs"], merge.Options{})
	versions["git"] = want
	versions["snap"] = got.Bytes
	differs := r.count(name, versions, conflicts == 0, got.Conflicts == 0)
	if differs && r.keep != "" {
		return save(filepath.Join(r.keep, strings.NewReplacer("/", "_", " ", "_").Replace(name)), versions)
	}
	return nil
}

// count tallies one file, and reports whether it deserves a look.
func (r *replay) count(name string, versions map[string][]byte, gitClean, snapClean bool) bool {
	r.files++
	right := bytes.Equal(versions["snap"], versions["committed"])
	if !gitClean {
		if snapClean {
			r.rescued++
			if right {
				r.rescuedRight++
			}
		}
		return snapClean && !right
	}
	r.gitClean++
	switch {
	case bytes.Equal(versions["snap"], versions["git"]):
		r.identical++
		return false
	case !snapClean:
		name += ": snap conflicts"
	case right:
		name += ": other bytes, equal to the committed file"
	default:
		name += ": other bytes"
	}
	r.differing = append(r.differing, name)
	return true
}

func save(dir string, files map[string][]byte) error {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (r *replay) report() string {
	var b strings.Builder
	fmt.Fprintf(&b, "merges replayed: %d (%d more have no single base)\n", r.merges, r.skippedMerges)
	fmt.Fprintf(&b, "files changed on both sides: %d (%d more are binary or missing)\n", r.files, r.skippedFiles)
	fmt.Fprintf(&b, "git merges cleanly: %d\n", r.gitClean)
	fmt.Fprintf(&b, "  snap gives the same bytes: %d (%.2f%%)\n", r.identical, 100*float64(r.identical)/float64(max(r.gitClean, 1)))
	for _, name := range r.differing {
		fmt.Fprintf(&b, "  differs: %s\n", name)
	}
	fmt.Fprintf(&b, "git conflicts: %d\n", r.files-r.gitClean)
	fmt.Fprintf(&b, "  snap merges cleanly: %d\n", r.rescued)
	fmt.Fprintf(&b, "  and gives the committed file: %d\n", r.rescuedRight)
	return b.String()
}
