package gitundo

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/snap/snap/internal/words"
)

// restore puts files back, names those that it could not, and returns the others.
func (u *undoer) restore(c *checkout, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	var failed map[string]string
	if !u.dryRun {
		paths := make([]string, len(names))
		for i, name := range names {
			paths[i] = c.prefix + name
			if f := c.files[name]; f.Before != "" && f.Now == "" {
				removeEmptyFolders(u.path(c, name))
			}
		}
		var err error
		failed, err = u.folder.Restore(paths)
		if err != nil {
			return nil, err
		}
	}
	var restored []string
	for _, name := range names {
		if why, ok := failed[c.prefix+name]; ok {
			u.leave(c, fileTitle(name), why, "")
			continue
		}
		f := c.files[name]
		f.Now = f.Before
		c.files[name] = f
		restored = append(restored, name)
	}
	return restored, nil
}

// restoreEach is restore for files that are worth naming one by one.
func (u *undoer) restoreEach(c *checkout, names []string) error {
	restored, err := u.restore(c, names)
	for _, name := range restored {
		if !isSample(name) {
			u.done(c, fileTitle(name))
		}
	}
	return err
}

// removeLinks deletes the symlinks that the run added, through which a later step might write.
func (u *undoer) removeLinks(c *checkout) error {
	return u.restoreEach(c, c.names(func(name string, f File) bool {
		return f.Before == "" && f.pending() && !f.changedSince() && isSymlink(u.path(c, name))
	}))
}

// restoreLooseFiles undoes the files that stand alone: hooks, settings, and those that git does not know.
func (u *undoer) restoreLooseFiles(c *checkout, whySettingsStay string) error {
	var names []string
	for _, name := range c.pending(Program, Other) {
		f := c.files[name]
		switch {
		case f.changedSince():
			u.leave(c, fileTitle(name), whyChangedSince, "")
		case name == "config" && whySettingsStay != "":
			u.leave(c, fileTitle(name), whySettingsStay, "")
		case name == "shallow" && f.After != "":
			u.leave(c, fileTitle(name), "commits that the run fetched may need it", "")
		case f.Before == "" && classifyOwn(name) == Other && !strings.HasPrefix(name, "info/"):
			// It may be another tool's only copy of something, such as a key.
			u.leave(c, fileTitle(name), whyCreated, "")
		default:
			names = append(names, name)
		}
	}
	if err := u.restoreEach(c, names); err != nil {
		return err
	}
	return u.restoreFolders(c)
}

// restoreAll puts back every file that the run changed and nothing has changed since, objects aside.
func (u *undoer) restoreAll(c *checkout) error {
	locked := c.files["index.lock"].Before == "" && u.isLocked(c)
	var added, others, last []string
	for _, name := range c.pending(Program, Ref, Index, Noise, Other) {
		f := c.files[name]
		switch {
		case f.changedSince():
			if classifyOwn(name) != Noise && !isSample(name) {
				u.leave(c, fileTitle(name), whyChangedSince, "")
			}
		case locked && (name == "index" || name == "HEAD"):
			u.leave(c, fileTitle(name), whyLocked, "")
		case f.Before == "" && strings.HasSuffix(name, ".lock") && classifyOwn(name) == Noise:
			// A git that is still running may hold it.
		case f.Before == "" && strings.HasPrefix(name, "reftable/") && c.files[tableList].changedSince():
			// The newer list may name this table.
		case f.Before == "":
			added = append(added, name)
		case name == "HEAD":
			last = append(last, name)
		default:
			others = append(others, name)
		}
	}
	// Deletions clear the way. HEAD is last, so that git does not use a folder that is half restored.
	count := 0
	for _, names := range [][]string{added, others, last} {
		restored, err := u.restore(c, names)
		if err != nil {
			return err
		}
		count += len(restored)
	}
	u.removeEmptyOperations(c)
	switch {
	case count == 0:
	case c.gone():
		u.done(c, "the whole folder")
	default:
		u.done(c, words.Count(count, "file")+" that git needs")
	}
	return u.restoreFolders(c)
}

// restoreFolders makes the empty folders, and the two without which git does not know a repository.
func (u *undoer) restoreFolders(c *checkout) error {
	if u.dryRun || c.files["HEAD"].Now == "" {
		return nil
	}
	if err := u.folder.RestoreFolders(); err != nil {
		return err
	}
	if c.linked {
		return nil
	}
	for _, name := range []string{"objects", "refs"} {
		if err := os.Mkdir(u.path(c, name), 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// removeEmptyOperations removes the folders that, even when empty, tell git that a rebase is under way.
func (u *undoer) removeEmptyOperations(c *checkout) {
	if u.dryRun {
		return
	}
	for _, folder := range []string{"rebase-apply", "rebase-merge", "sequencer"} {
		added := c.names(func(name string, f File) bool {
			return f.Before == "" && f.After != "" && strings.HasPrefix(name, folder+"/")
		})
		if len(added) > 0 {
			removeEmptyFolders(u.path(c, folder))
		}
	}
}

// removeEmptyFolders removes dir if it is a folder that holds nothing but folders.
func removeEmptyFolders(dir string) {
	var folders []string
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			folders = append(folders, path)
		}
		return nil
	})
	for _, folder := range slices.Backward(folders) {
		_ = syscall.Rmdir(folder) // It fails for one that holds a file.
	}
}

func (u *undoer) isLocked(c *checkout) bool {
	_, err := os.Lstat(u.path(c, "index.lock"))
	return err == nil
}

func isSymlink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

// isSample reports whether a file is one of the examples that git init writes, and git never runs.
func isSample(name string) bool {
	return strings.HasPrefix(name, "hooks/") && strings.HasSuffix(name, ".sample")
}

func isReflog(name string) bool { return strings.HasPrefix(name, "logs/") }

func fileTitle(name string) string {
	if hook, ok := strings.CutPrefix(name, "hooks/"); ok {
		return "the hook " + hook
	}
	switch name {
	case "config":
		return "the settings"
	case "index":
		return "the index"
	}
	return "the file " + name
}
