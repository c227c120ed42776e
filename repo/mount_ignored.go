package repo

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// Ignored files outlast a mount, but the next mount at that path may show a revision that
// lacks their rules. So uncommitted rules stay with them, and their paths are remembered.

// keptIgnoredFile lists the paths that were ignored when an earlier mount ended, separated by NUL.
const keptIgnoredFile = "kept-ignored"

func (m *Mount) keptIgnored() ([]string, error) {
	data, err := os.ReadFile(m.dir.file(keptIgnoredFile))
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return nil, nil
	}
	return strings.Split(string(data), "\x00"), err
}

func (m *Mount) setKeptIgnored(paths []string) error {
	data := []byte(strings.Join(paths, "\x00"))
	if old, _ := os.ReadFile(m.dir.file(keptIgnoredFile)); bytes.Equal(old, data) { // What cannot be read is replaced.
		return nil
	}
	return disk.WriteFile(m.dir.file(keptIgnoredFile), data)
}

// captureToSave captures the files for a commit that nobody asked for. A path that an earlier
// mount ignored still counts as ignored, until someone commits it.
func (m *Mount) captureToSave(ctx context.Context, t *turn) (workdir.Captured, error) {
	kept, err := m.keptIgnored()
	if err != nil {
		return workdir.Captured{}, err
	}
	now, err := t.capture(ctx, workdir.Options{Withhold: kept})
	now.Skipped = slices.DeleteFunc(now.Skipped, func(s workdir.Skipped) bool {
		_, withheld := slices.BinarySearch(kept, s.Path)
		if withheld {
			now.Ignored = append(now.Ignored, s.Path)
		}
		return withheld
	})
	slices.Sort(now.Ignored)
	return now, err
}

// leaveOnly puts the mount at next, with no changes but the uncommitted ignore files above its
// ignored paths. It returns the commit that holds the changes which it had, if there were any.
func (m *Mount) leaveOnly(ctx context.Context, t *turn, what string, now workdir.Captured, next position) (Revision, error) {
	if err := m.setKeptIgnored(now.Ignored); err != nil {
		return Revision{}, err
	}
	base, clean, err := snapshots(t.batch, t.base, next.Base)
	if err != nil {
		return Revision{}, err
	}
	rules, err := uncommittedRules(t.batch, now, base, clean)
	if err != nil {
		return Revision{}, err
	}
	r := rewrite{what: what, present: now.Snapshot, target: clean, next: next}
	if len(rules) > 0 {
		if r.target, err = graft(t.batch, clean, now.Snapshot, rules); err != nil {
			return Revision{}, err
		}
	}
	if r.target == r.present && next.Base == t.base {
		// No file is overwritten, but the rules are unpublished changes too.
		r.target = clean
		saved, err := t.savePresent(ctx, r)
		if err != nil {
			return Revision{}, err
		}
		return saved, t.settle(ctx, next)
	}
	u, err := t.rewrite(ctx, r)
	return u.Saved, err
}

// uncommittedRules lists the ignore files above now's ignored paths that differ from base's.
// It leaves out any that target has changed too, whose change must not be undone.
func uncommittedRules(r objects.Reader, now workdir.Captured, base, target objects.Snapshot) (rules []string, err error) {
	dirs := map[string]bool{}
	for _, path := range now.Ignored {
		for path != "" {
			path = objects.Parent(path)
			dirs[path] = true
		}
	}
	for dir := range dirs {
		for _, name := range [...]string{".gitignore", ".snapignore"} {
			path := objects.Join(dir, name)
			present, presentErr := objects.Lookup(r, now.Snapshot.Files, path)
			committed, baseErr := objects.Lookup(r, base.Files, path)
			wanted, targetErr := objects.Lookup(r, target.Files, path)
			parent, parentErr := objects.Lookup(r, target.Files, dir)
			if err := errors.Join(presentErr, baseErr, targetErr, parentErr); err != nil {
				return nil, err
			}
			hasRoom := !parent.Exists() || parent.Type == objects.Dir
			if present.Type == objects.File && !present.Same(committed) && wanted.Same(committed) && hasRoom {
				rules = append(rules, path)
			}
		}
	}
	return rules, nil
}
