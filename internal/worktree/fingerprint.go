package worktree

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/gob"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/workdir"
)

// maxDigested is the size of the largest private file whose copy is known even after the file has changed or gone.
const maxDigested = 64 << 10

// identity stays the same when a path is renamed. Inode numbers are soon reused, so it has a time too:
// that of birth or, on a filesystem that keeps none, of the last write.
type identity struct {
	Inode uint64
	Time  int64
}

type digest [sha256.Size]byte

// fingerprint is how a private path is known under another name.
type fingerprint struct {
	Identity    identity
	IsDir       bool
	Size, Ctime int64
	Digest      digest // Zero, except for a small file.
}

// pathStatus is what screening needs to know of a path. Its times are in nanoseconds.
type pathStatus struct {
	identity            identity
	isDir, isFile       bool
	size                int64
	birth, mtime, ctime int64 // birth is zero if unknown
}

// statPath reports false for a path that cannot be looked at, as in a mount that is not being served.
func (d *Dir) statPath(path string) (pathStatus, bool) {
	full := filepath.Join(d.root, path)
	var st unix.Stat_t
	if err := unix.Lstat(full, &st); err != nil {
		return pathStatus{}, false
	}
	s := pathStatus{
		isDir:  st.Mode&unix.S_IFMT == unix.S_IFDIR,
		isFile: st.Mode&unix.S_IFMT == unix.S_IFREG,
		size:   st.Size,
		birth:  birthOf(full, &st),
		mtime:  st.Mtim.Nano(),
		ctime:  st.Ctim.Nano(),
	}
	s.identity = identity{Inode: st.Ino, Time: cmp.Or(s.birth, s.mtime)}
	return s, true
}

// openFile never blocks, even if a FIFO has just taken the file's place.
func (d *Dir) openFile(path string) (*os.File, error) {
	return os.OpenFile(filepath.Join(d.root, path), os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
}

// digestOf digests the first size bytes of a file. The result is zero if they cannot be read.
func (d *Dir) digestOf(path string, size int64) digest {
	f, err := d.openFile(path)
	if err != nil {
		return digest{}
	}
	defer f.Close()
	h := sha256.New()
	if _, err := io.CopyN(h, f, size); err != nil {
		return digest{}
	}
	return digest(h.Sum(nil))
}

// readFingerprints returns those of the latest capture by path, and when they were taken. A damaged file has none.
func (d *Dir) readFingerprints() (prints map[string]fingerprint, taken int64) {
	f, err := os.Open(d.folder.Fingerprints())
	if err != nil {
		return nil, 0
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, 0
	}
	if err := gob.NewDecoder(f).Decode(&prints); err != nil {
		return nil, 0
	}
	return prints, info.ModTime().UnixNano()
}

// writeFingerprints records the private paths of a whole capture, if it can. Like the stat cache, the file is never synced.
func (d *Dir) writeFingerprints(o workdir.Options, now workdir.Captured) {
	if !trees.IsWhole(o.Paths) {
		return
	}
	file := d.folder.Fingerprints()
	paths := d.leftOut(now)
	if len(paths) == 0 {
		_ = os.Remove(file)
		return
	}
	changes := d.changesToFingerprinted(paths)
	if changes.samePaths && !slices.ContainsFunc(paths, changes.reach) && touch(file) == nil {
		changes.save()
		return
	}
	old, taken := d.readFingerprints()
	prints := make(map[string]fingerprint, len(paths))
	for _, path := range paths {
		p, known := old[path]
		if !known || changes.reach(path) {
			p = d.fingerprintOf(path, p, taken)
		}
		prints[path] = p
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(prints); err != nil {
		return
	}
	if err := os.WriteFile(file+".new", encoded.Bytes(), 0o600); err != nil {
		_ = os.Remove(file + ".new")
		return
	}
	if os.Rename(file+".new", file) == nil {
		changes.save()
	}
}

// touch gives a file the present time, by its filesystem's clock.
func touch(file string) error { return unix.UtimesNanoAt(unix.AT_FDCWD, file, nil, 0) }

// fingerprintOf returns old, which was taken at that time, if the path is unchanged or cannot be looked at.
func (d *Dir) fingerprintOf(path string, old fingerprint, taken int64) fingerprint {
	st, ok := d.statPath(path)
	if !ok || st.identity == old.Identity && st.ctime == old.Ctime && st.ctime < taken {
		return old
	}
	p := fingerprint{Identity: st.identity, IsDir: st.isDir, Size: st.size, Ctime: st.ctime}
	if st.isFile && st.size > 0 && st.size <= maxDigested {
		p.Digest = d.digestOf(path, st.size)
	}
	return p
}
