package workdir

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/attrtree"
)

// readXattrs returns the extended attributes of what is at path, encoded. One that cannot be read is left out.
// If the mode locks its owner out, that is lifted meanwhile, and st is brought up to date.
func readXattrs(path string, st *unix.Stat_t) string {
	names := listXattrs(path)
	if len(names) == 0 {
		return ""
	}
	if mode := permissions(st); isLocked(st) && chmodAt(unix.AT_FDCWD, path, mode|0o400) == nil {
		defer func() {
			if chmodAt(unix.AT_FDCWD, path, mode) == nil {
				_ = statAt(unix.AT_FDCWD, path, st) // With its old ctime, it is only read again.
			}
		}()
	}
	values := map[string][]byte{}
	for _, name := range names {
		if value, err := sized(func(buf []byte) (int, error) { return unix.Lgetxattr(path, name, buf) }); err == nil {
			values[name] = value
		}
	}
	return attrtree.EncodeXattrs(values)
}

// listXattrs leaves out the label of a security module, which follows from its policy and not from what a program did.
func listXattrs(path string) []string {
	list, _ := sized(func(buf []byte) (int, error) { return unix.Llistxattr(path, buf) }) // Many filesystems have none.
	return slices.DeleteFunc(strings.Split(string(list), "\x00"), func(name string) bool { return name == "" || name == "security.selinux" })
}

// sized makes a call that says how much room it needs when it is given none.
func sized(call func(buf []byte) (int, error)) ([]byte, error) {
	size, err := call(nil)
	if err != nil || size == 0 {
		return nil, err
	}
	buf := make([]byte, size)
	size, err = call(buf)
	if err != nil {
		return nil, err
	}
	return buf[:size], nil
}

// setXattrs makes the extended attributes of the open file fd those that are encoded.
func setXattrs(fd int, encoded string) error {
	wanted := attrtree.DecodeXattrs(encoded)
	present, _ := sized(func(buf []byte) (int, error) { return unix.Flistxattr(fd, buf) })
	var failures []error
	for name := range strings.SplitSeq(string(present), "\x00") {
		if _, stays := wanted[name]; !stays && name != "" && name != "security.selinux" {
			failures = append(failures, unix.Fremovexattr(fd, name))
		}
	}
	for name, value := range wanted {
		if err := unix.Fsetxattr(fd, name, value, 0); err != nil {
			failures = append(failures, fmt.Errorf("cannot set the attribute %q: %w", name, err))
		}
	}
	return errors.Join(failures...)
}

// copyXattrs gives one open file those extended attributes of another that it can take.
func copyXattrs(source, made int) {
	list, _ := sized(func(buf []byte) (int, error) { return unix.Flistxattr(source, buf) }) // Many filesystems have none.
	for name := range strings.SplitSeq(string(list), "\x00") {
		if name == "" || name == "security.selinux" {
			continue
		}
		if value, err := sized(func(buf []byte) (int, error) { return unix.Fgetxattr(source, name, buf) }); err == nil {
			_ = unix.Fsetxattr(made, name, value, 0)
		}
	}
}
