package watch

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/fault"
)

// Supports returns why a directory cannot have a watcher, or nil if it can.
//
// A network or FUSE filesystem can change with no event. So can a file on overlayfs,
// whose mapping outlives the close that is reported.
func Supports(root string) error {
	const zfsMagic = 0x2fc12fc1
	var st unix.Statfs_t
	if err := unix.Statfs(root, &st); err != nil {
		return &fs.PathError{Op: "statfs", Path: root, Err: err}
	}
	switch uint32(st.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.BCACHEFS_SUPER_MAGIC,
		zfsMagic, unix.TMPFS_MAGIC:
		return nil
	}
	return fault.New(errors.ErrUnsupported, "this filesystem does not report every change")
}

// mountTable follows the mount points beneath a root. Mounting sends inotify no event.
type mountTable struct {
	root   string
	fd     int             // It polls as urgent once after each change to the table.
	points map[string]bool // Relative to the root.
}

func openMountTable(root string) (*mountTable, error) {
	const path = "/proc/self/mountinfo"
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	m := &mountTable{root: root, fd: fd}
	m.points, err = m.read()
	if err != nil {
		m.close()
		return nil, err
	}
	return m, nil
}

func (m *mountTable) close() { release(m.fd) }

func (m *mountTable) read() (map[string]bool, error) {
	mounts, err := mountinfo.GetMounts(nil)
	points := map[string]bool{}
	for _, mount := range mounts {
		if path, beneath := strings.CutPrefix(mount.Mountpoint, strings.TrimSuffix(m.root, "/")+"/"); beneath && path != "" {
			points[path] = true
		}
	}
	return points, err
}

// changes returns the paths that have become mount points since the last call, or have ceased to be.
func (m *mountTable) changes() []string {
	ready, err := unix.Poll([]unix.PollFd{{Fd: int32(m.fd), Events: unix.POLLPRI}}, 0)
	if err == nil && ready == 0 {
		return nil
	}
	now, err := m.read()
	if err != nil {
		return everything()
	}
	var changed []string
	for path := range now {
		if !m.points[path] {
			changed = append(changed, path)
		}
	}
	for path := range m.points {
		if !now[path] {
			changed = append(changed, path)
		}
	}
	m.points = now
	return changed
}
