package workdir

import (
	"crypto/rand"
	"errors"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/sys/unix"
	"golang.org/x/text/unicode/norm"
)

// filesystems is what one capture or restore has learnt of the filesystems under its root.
type filesystems struct {
	rootDevice uint64
	rootNative bool
	others     sync.Map // from a device to whether it is native
}

func newFilesystems(root int) (*filesystems, error) {
	var st unix.Stat_t
	if err := unix.Fstat(root, &st); err != nil {
		return nil, err
	}
	return &filesystems{rootDevice: deviceOf(&st), rootNative: isNative(root, ".")}, nil
}

// keepsTimes reports whether a stamp says anything about the file that st describes, which is called name in dir.
func (f *filesystems) keepsTimes(st *unix.Stat_t, dir int, name string) bool {
	device := deviceOf(st)
	if device == f.rootDevice {
		return f.rootNative
	}
	native, known := f.others.Load(device)
	if !known {
		native = isNative(dir, name)
		f.others.Store(device, native)
	}
	return native == true
}

// limits says what a filesystem cannot hold. The zero value is one that holds any snapshot.
type limits struct {
	noModes, noSymlinks, noHardLinks bool
	windowsNames                     bool // it refuses the characters that Windows does
	foldsCase                        bool
	foldsAccents                     bool // é is one name, whether it is one code point or two
}

// probeLimits finds the limits of root's filesystem by trying each thing on a
// scratch file, in .snap if there is one. Where it cannot write, it finds none.
func probeLimits(root int) limits {
	dir := root
	if own, err := openDirAt(root, ".snap"); err == nil {
		defer release(own)
		dir = own
	}
	stem := ".snap-" + rand.Text()
	name := stem + ".tmp"
	if createEmpty(dir, name) != nil {
		return limits{}
	}
	defer discard(dir, name)
	exists := func(name string) bool { return statAt(dir, name, new(unix.Stat_t)) == nil }
	keepsMode := func(mode uint32) bool {
		var st unix.Stat_t
		return unix.Fchmodat(dir, name, mode, 0) == nil && statAt(dir, name, &st) == nil && permissions(&st) == mode
	}
	// refuses reports whether making other failed for good, and not for want of space.
	refuses := func(other string, err error) bool {
		discard(dir, other)
		return err != nil && !errors.Is(err, unix.ENOSPC) && !errors.Is(err, unix.EDQUOT)
	}

	var l limits
	l.noModes = !keepsMode(0o755) || !keepsMode(0o600)
	l.foldsCase = exists(stem + ".TMP")
	l.noSymlinks = refuses(stem+"-symlink.tmp", unix.Symlinkat(name, dir, stem+"-symlink.tmp"))
	l.noHardLinks = refuses(stem+"-link.tmp", unix.Linkat(dir, name, dir, stem+"-link.tmp", 0))
	l.windowsNames = refuses(stem+":.tmp", createEmpty(dir, stem+":.tmp"))
	if composed := stem + "\u00e9.tmp"; createEmpty(dir, composed) == nil {
		l.foldsAccents = exists(stem + "e\u0301.tmp")
		discard(dir, composed)
	}
	return l
}

func createEmpty(dir int, name string) error {
	fd, err := openAt(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return unix.Close(fd)
}

// discard removes a scratch file, if it is there.
func discard(dir int, name string) { _ = unix.Unlinkat(dir, name, 0) }

// fold gives the same result for all the names that the filesystem takes for one.
func (l limits) fold(name string) string {
	if !utf8.ValidString(name) {
		return name
	}
	if l.foldsAccents {
		name = norm.NFD.String(name)
	}
	if l.foldsCase {
		name = strings.ToLower(strings.ToUpper(name))
	}
	return name
}

func (l limits) refusesName(name string) bool {
	return l.windowsNames && strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || strings.ContainsRune(`"*:<>?\|`, r) })
}
