package gitundo

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1" //nolint:gosec // It is the hash that git uses.
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snap/snap/internal/words"
)

// restoreObjects brings back the objects that the run deleted or overwrote.
func (u *undoer) restoreObjects(c *checkout) error {
	var names []string
	overwritten := map[string]bool{}
	for _, name := range c.pending(Object) {
		switch f := c.files[name]; {
		case f.Before == "":
		case f.Now == "":
			names = append(names, name)
		case !f.changedSince():
			overwritten[f.Path] = true
		}
	}
	// What overwrote an object may have repaired it, as an earlier undo does.
	if len(overwritten) > 0 {
		dir, err := u.extract(Before, func(path string) bool { return overwritten[path] })
		if err != nil {
			return err
		}
		names = append(names, c.names(func(name string, f File) bool {
			return overwritten[f.Path] && isIntact(name, filepath.Join(dir, f.Path))
		})...)
	}
	slices.Sort(names)
	restored, err := u.restore(c, names)
	if len(restored) > 0 && (!c.gone() || c.refsChangedSince()) {
		u.done(c, words.Count(len(restored), "object file"))
	}
	return err
}

// isIntact reports whether the copy of an object file agrees with its name or its checksum.
// One that has neither is taken to be intact.
func isIntact(name, copyPath string) bool {
	if isSymlink(copyPath) {
		return false
	}
	f, err := os.Open(copyPath)
	if err != nil {
		return false
	}
	defer f.Close()

	switch {
	case strings.HasPrefix(name, "lfs/"):
		return hex.EncodeToString(digest(sha256.New(), f)) == path.Base(name)
	case slices.Contains([]string{".pack", ".idx", ".rev", ".mtimes"}, path.Ext(name)):
		return endsWithChecksum(f, newHash(sha1.Size)) || endsWithChecksum(f, newHash(sha256.Size))
	case strings.HasPrefix(name, "annex/"), strings.HasPrefix(name, "objects/pack/"):
		return true
	}
	id := path.Base(path.Dir(name)) + path.Base(name)
	content, err := zlib.NewReader(f)
	return err == nil && hex.EncodeToString(digest(newHash(len(id)/2), content)) == id
}

func newHash(size int) hash.Hash {
	if size == sha256.Size {
		return sha256.New()
	}
	return sha1.New() //nolint:gosec // It is the hash that git uses.
}

// digest returns nil if r cannot be read.
func digest(h hash.Hash, r io.Reader) []byte {
	if _, err := io.Copy(h, r); err != nil {
		return nil
	}
	return h.Sum(nil)
}

func endsWithChecksum(f *os.File, h hash.Hash) bool {
	info, err := f.Stat()
	if err != nil {
		return false
	}
	length := info.Size() - int64(h.Size())
	checksum := make([]byte, h.Size())
	if _, err := f.ReadAt(checksum, length); err != nil {
		return false
	}
	return bytes.Equal(digest(h, io.NewSectionReader(f, 0, length)), checksum)
}
