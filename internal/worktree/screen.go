package worktree

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// captureScreened captures the files, but for the new ones that are copies or renames of private ones, which it lists.
// It looks at what is new before it stores any of it.
func (d *Dir) captureScreened(ctx context.Context, store objects.ReadWriter, o workdir.Options) (now workdir.Captured, screened []string, err error) {
	files := d.files("reading")
	o.DeferNew = len(o.Withhold) > 0
	now, err = files.Capture(ctx, store, o)
	if err != nil || len(now.New) == 0 {
		return now, nil, err
	}
	// A folder that holds only ignored files is new at every capture.
	if d.areOldFolders(now.New) {
		now.New = nil
		return now, nil, nil
	}
	screened, err = d.newScreen(store, d.leftOut(now)).privateAmong(ctx, now.New)
	if err != nil {
		return workdir.Captured{}, nil, err
	}
	o.DeferNew = false
	o.Withhold = slices.Concat(o.Withhold, screened)
	now, err = files.Capture(ctx, store, o)
	return now, screened, err
}

// areOldFolders reports whether each of some paths is a folder that was there, as it is, when the fingerprints were taken.
func (d *Dir) areOldFolders(paths []string) bool {
	prints, err := os.Stat(d.folder.Fingerprints())
	if err != nil || d.IsMount() {
		return false
	}
	return !slices.ContainsFunc(paths, func(path string) bool {
		st, ok := d.statPath(path)
		return !ok || !st.isDir || st.ctime >= prints.ModTime().UnixNano()
	})
}

// screen knows private files under new names.
type screen struct {
	dir   *Dir
	store objects.Reader

	// These describe the private paths at the last capture.
	taken      int64
	identities map[identity]string
	folders    []string

	// digests has, by size, those of the private files then and now. A file is undigested until a new one has its size.
	digests    map[int64][]digest
	undigested map[int64][]string

	folderChanged func() bool
}

// newScreen takes the paths that are private now.
func (d *Dir) newScreen(store objects.Reader, private []string) *screen {
	prints, taken := d.readFingerprints()
	s := &screen{
		dir:        d,
		store:      store,
		taken:      taken,
		identities: map[identity]string{},
		digests:    map[int64][]digest{},
		undigested: map[int64][]string{},
	}
	s.folderChanged = sync.OnceValue(func() bool { return slices.ContainsFunc(s.folders, s.hasChanged) })
	for path, p := range prints {
		s.identities[p.Identity] = path
		if p.IsDir {
			s.folders = append(s.folders, path)
		}
		if p.Digest != (digest{}) {
			s.digests[p.Size] = append(s.digests[p.Size], p.Digest)
		}
	}
	for _, path := range private {
		if st, ok := d.statPath(path); ok && st.isFile && st.size > 0 {
			s.undigested[st.size] = append(s.undigested[st.size], path)
		}
	}
	return s
}

// privateAmong returns those of the sorted new paths that must stay private.
func (s *screen) privateAmong(ctx context.Context, paths []string) ([]string, error) {
	private := trees.PathSet{}
	moved := trees.PathSet{}
	for _, path := range paths {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if private.Holds(path) {
			continue
		}
		st, ok := s.dir.statPath(path)
		if !ok {
			continue
		}
		// A rename moves the ctime alone. Unpacking an archive gives an old mtime too, but a new birth.
		isOld := st.birth != 0 && st.birth < s.taken && st.mtime < s.taken
		if isOld && st.ctime >= s.taken {
			moved.Add(path)
		}
		if formerly, known := s.identities[st.identity]; known && formerly != path {
			private.Add(path)
			continue
		}
		if !st.isFile || st.size == 0 {
			continue
		}
		// The files in a private folder have no fingerprints, so one is suspected of leaving it if the folder has changed.
		leftFolder := isOld && moved.Holds(path) && len(s.folders) > 0
		suspect := leftFolder && s.folderChanged() || s.isCopy(path, st.size)
		if suspect && !s.isStored(path) {
			private.Add(path)
		}
	}
	return private.Sorted(), nil
}

// isCopy reports whether a file has the content of a private one. One of the same size that cannot be read may have.
func (s *screen) isCopy(path string, size int64) bool {
	for _, original := range s.undigested[size] {
		s.digests[size] = append(s.digests[size], s.dir.digestOf(original, size))
	}
	delete(s.undigested, size)
	if len(s.digests[size]) == 0 {
		return false
	}
	sum := s.dir.digestOf(path, size)
	return sum == digest{} || slices.Contains(s.digests[size], sum)
}

// isStored reports whether the store has a file's content already, which is then no secret.
func (s *screen) isStored(path string) bool {
	f, err := s.dir.openFile(path)
	if err != nil {
		return false
	}
	defer f.Close()
	content, err := objects.WriteBlob(objects.NewHasher(nil), f)
	return err == nil && objects.CheckBlob(s.store, content) == nil
}

// hasChanged reports whether a name may have left a private folder, or any in it, since the last capture.
func (s *screen) hasChanged(folder string) bool {
	changed := false
	_ = filepath.WalkDir(filepath.Join(s.dir.root, folder), func(_ string, e fs.DirEntry, err error) error { // The visitor never fails.
		if err == nil && !e.IsDir() {
			return nil
		}
		if err == nil {
			if info, err := e.Info(); err == nil && info.ModTime().UnixNano() < s.taken {
				return nil
			}
		}
		changed = true
		return fs.SkipAll
	})
	return changed
}
