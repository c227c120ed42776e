package workdir

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/ignore"
	"github.com/snap/snap/objects"
)

// admits decides whether an untracked path in d is captured. Tracked paths never
// ask, so a scan that meets nothing new reads no ignore file.
func (w *worker) admits(d *directory, path string, isDir bool) bool {
	if slices.Contains(w.Private, path) {
		d.hasIgnored.Store(true)
		return false
	}
	if w.NoIgnore || w.forced(path) {
		return true
	}
	if d.loadRules(w.scan); d.rulesErr != nil {
		w.skip(Skipped{path, d.rulesErr.Error(), true})
		return false
	}
	if d.excluded || d.rules.Ignored(path, isDir) {
		w.mu.Lock()
		w.result.Ignored = append(w.result.Ignored, path)
		w.mu.Unlock()
	} else if _, withheld := slices.BinarySearch(w.Withhold, path); withheld {
		w.skip(Skipped{Path: path, Reason: "it was ignored when the action began"})
	} else {
		return true
	}
	d.hasIgnored.Store(true)
	return false
}

// forced reports whether path is, holds or lies beneath one that must be captured.
func (s *scan) forced(path string) bool {
	if len(s.force) == 0 {
		return false
	}
	if i, _ := slices.BinarySearch(s.force, path+"/"); i < len(s.force) && strings.HasPrefix(s.force[i], path+"/") {
		return true
	}
	for ; path != ""; path, _ = split(path) {
		if _, found := slices.BinarySearch(s.force, path); found {
			return true
		}
	}
	return false
}

func (d *directory) loadRules(s *scan) {
	d.rulesOnce.Do(func() {
		if p := d.parent; p != nil {
			p.loadRules(s)
			d.rules, d.rulesErr = p.rules, p.rulesErr
			// A submodule is entered only to save what a restore would overwrite.
			d.excluded = p.excluded || p.rules.Ignored(d.path, true) || d.base.Type == objects.Gitlink
		}
		if d.excluded || d.rulesErr != nil {
			return
		}
		var files [2][]byte
		for i, name := range [...]string{".gitignore", ".snapignore"} {
			var err error
			if files[i], err = readRules(d.fd, name); err != nil {
				d.rulesErr = fmt.Errorf("cannot tell whether it is ignored: %s: %w", objects.Join(d.path, name), err)
				return
			}
		}
		d.rules, d.rulesErr = d.rules.Child(d.path, files[0], files[1])
	})
}

// readRules reads an ignore file. As in git, a symlink is not one.
func readRules(dir int, name string) ([]byte, error) {
	fd, err := openFileAt(dir, name)
	if vanished(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer release(fd)
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil || typeOf(&st) != objects.File {
		return nil, err
	}
	return io.ReadAll(&fileReader{fd: fd, size: min(st.Size, ignore.MaxSize+1), advance: func(int) error { return nil }})
}
