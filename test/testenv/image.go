package testenv

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/test/assert"
)

// Image is all that a checkpoint promises to keep of a directory, read without snap's help. The root's path is ".".
type Image map[string]ImageEntry

// ImageEntry is one path of an [Image].
type ImageEntry struct {
	Mode     uint32 // The type, and all that chmod sets.
	Content  string // Or a symlink's target.
	Xattrs   string
	MTime    int64  // Zero for a directory.
	LinkedTo string // The first name of the same file.
}

func (e ImageEntry) String() string {
	if e.Mode == 0 {
		return "missing"
	}
	return fmt.Sprintf("{mode %o, %.80q, xattrs %q, time %d, link %q}", e.Mode, e.Content, e.Xattrs, e.MTime, e.LinkedTo)
}

// ReadImage reads all beneath root but its .snap, even what the owner has been locked out of.
func ReadImage(t testing.TB, root string) Image {
	t.Helper()
	r := imageReader{t: t, root: root, image: Image{}, firstName: map[uint64]string{}}
	r.read(".")
	return r.image
}

type imageReader struct {
	t         testing.TB
	root      string
	image     Image
	firstName map[uint64]string // By inode.
}

func (r imageReader) read(name string) {
	full := filepath.Join(r.root, name)
	var st unix.Stat_t
	assert.NoError(r.t, unix.Lstat(full, &st))
	e := ImageEntry{Mode: uint32(st.Mode), MTime: st.Mtim.Nano()} //nolint:unconvert // It is a uint16 on macOS.
	kind := e.Mode & unix.S_IFMT
	needed := map[uint32]uint32{unix.S_IFDIR: 0o500, unix.S_IFREG: 0o400}[kind]
	if e.Mode&needed != needed && os.Geteuid() != 0 {
		assert.NoError(r.t, unix.Chmod(full, e.Mode&0o7777|needed))
		defer func() { assert.NoError(r.t, unix.Chmod(full, e.Mode&0o7777)) }()
	}

	switch kind {
	case unix.S_IFLNK:
		e.Content = assert.Must(os.Readlink(full))(r.t)
	case unix.S_IFREG:
		e.Content = ReadFile(r.t, full)
		e.LinkedTo = r.firstName[st.Ino]
		if e.LinkedTo == "" {
			r.firstName[st.Ino] = name
		}
	case unix.S_IFDIR:
		e.MTime = 0
		for _, child := range assert.Must(os.ReadDir(full))(r.t) {
			if name != "." || child.Name() != ".snap" {
				r.read(path.Join(name, child.Name()))
			}
		}
	}
	e.Xattrs = userXattrs(full)
	r.image[name] = e
}

func userXattrs(path string) string {
	buf := make([]byte, 4096)
	size, _ := unix.Llistxattr(path, buf) // Many filesystems have none.
	var pairs []string
	for name := range strings.SplitSeq(string(buf[:max(size, 0)]), "\x00") {
		if strings.HasPrefix(name, "user.") {
			size, _ = unix.Lgetxattr(path, name, buf)
			pairs = append(pairs, name+"="+string(buf[:max(size, 0)]))
		}
	}
	slices.Sort(pairs)
	return strings.Join(pairs, " ")
}

// Without returns the image less some folders.
func (im Image) Without(folders ...string) Image {
	rest := maps.Clone(im)
	for _, folder := range folders {
		maps.DeleteFunc(rest, func(name string, _ ImageEntry) bool { return strings.HasPrefix(name+"/", folder+"/") })
	}
	return rest
}

// ForgetTime makes [Image.Differences] accept any time for a path, as it must for a tracked one.
func (im Image) ForgetTime(name string) {
	if e, found := im[name]; found {
		e.MTime = 0
		im[name] = e
	}
}

// Differences has a line for each path at which got is not as im, and is empty if there is none.
func (im Image) Differences(got Image) string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(im)), maps.Keys(got))
	slices.Sort(names)
	var lines strings.Builder
	for _, name := range slices.Compact(names) {
		want, found := im[name], got[name]
		if want.MTime == 0 {
			found.MTime = 0
		}
		if found != want {
			fmt.Fprintf(&lines, "\n%s is %v, not %v", name, found, want)
		}
	}
	return lines.String()
}

// UnlockAtEnd lets the test's clean-up delete what is beneath root, whatever modes it has by then.
func UnlockAtEnd(t testing.TB, root string) {
	t.Cleanup(func() {
		_ = filepath.WalkDir(root, func(path string, e os.DirEntry, err error) error {
			if err == nil && e.IsDir() {
				_ = os.Chmod(path, 0o700) // If it matters, the clean-up will say so.
			}
			return nil
		})
	})
}
