package watch

import (
	"errors"
	"hash/maphash"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// maxMarks bounds the inodes that the kernel is made to keep in memory, at about a kilobyte each.
const maxMarks = 200_000

const (
	// Every file is marked for a change to its number of links, which comes as FAN_ATTRIB.
	everyFile = unix.FAN_ATTRIB | unix.FAN_DELETE_SELF
	// One that has other names is marked for all that may be done through them.
	linkedFile = everyFile | unix.FAN_OPEN | unix.FAN_MODIFY | unix.FAN_CLOSE_WRITE
)

// fileKey digests the handle by which fanotify names a file.
type fileKey uint64

// marks hears of what is done to files, under whatever name. It uses fanotify, and so none of
// the inotify watches that editors and build tools need.
type marks struct {
	fd   int // -1 if the kernel refuses fanotify.
	seed maphash.Seed
	// A file is in one of these. Its paths may since have gone, which only makes an answer longer.
	single map[fileKey]string
	linked map[fileKey][]string

	full   bool // No more can be placed.
	missed bool // Some file has none.
}

func newMarks(enabled bool) *marks {
	m := &marks{fd: -1, seed: maphash.MakeSeed()}
	if enabled {
		fd, err := unix.FanotifyInit(unix.FAN_CLASS_NOTIF|unix.FAN_REPORT_FID|unix.FAN_NONBLOCK|unix.FAN_CLOEXEC, unix.O_RDONLY)
		if err == nil {
			m.fd = fd
		}
	}
	m.clear()
	return m
}

func (m *marks) close() {
	if m.fd >= 0 {
		release(m.fd)
	}
}

// clear removes every mark.
func (m *marks) clear() {
	if m.fd >= 0 {
		_ = unix.FanotifyMark(m.fd, unix.FAN_MARK_FLUSH, 0, unix.AT_FDCWD, "") // A mark that stays is only ignored.
	}
	m.single = map[fileKey]string{}
	m.linked = map[fileKey][]string{}
	m.full = m.fd < 0
	m.missed = false
}

func (m *marks) keyOf(kind int32, handle []byte) fileKey {
	return fileKey(maphash.Bytes(m.seed, handle) + uint64(kind))
}

// add marks the open file that is at path. It reports whether the file has other names, whether it
// has been marked before, and whether it is marked now.
func (m *marks) add(fd int, path string) (linked, known, marked bool) {
	var key fileKey
	if m.fd >= 0 {
		key, known, marked = m.place(fd)
	}
	m.missed = m.missed || !marked
	// The links are counted after the mark is placed, so that none can be made unseen in between.
	var st unix.Stat_t
	linked = unix.Fstat(fd, &st) != nil || st.Nlink > 1
	if !marked {
		return linked, false, false
	}
	paths := m.pathsOf(key)
	if !linked {
		delete(m.linked, key)
		m.single[key] = path
		return false, known, true
	}
	delete(m.single, key)
	if !slices.Contains(paths, path) {
		paths = append(paths, path)
	}
	m.linked[key] = paths
	return true, known, unix.FanotifyMark(m.fd, unix.FAN_MARK_ADD, linkedFile, fd, "") == nil
}

func (m *marks) place(fd int) (key fileKey, known, marked bool) {
	handle, _, err := unix.NameToHandleAt(fd, "", unix.AT_EMPTY_PATH)
	if err != nil {
		return 0, false, false
	}
	key = m.keyOf(handle.Type(), handle.Bytes())
	known = m.pathsOf(key) != nil
	if !known && (m.full || len(m.single)+len(m.linked) >= maxMarks) {
		return key, false, false
	}
	err = unix.FanotifyMark(m.fd, unix.FAN_MARK_ADD, everyFile, fd, "")
	m.full = m.full || errors.Is(err, unix.ENOSPC)
	return key, known, err == nil
}

func (m *marks) pathsOf(key fileKey) []string {
	if path, found := m.single[key]; found {
		return []string{path}
	}
	return m.linked[key]
}

// drain tells of each queued event, once for each path of its file. It reports false if some were lost.
func (m *marks) drain(buf []byte, visit func(path string, mask uint64)) (whole bool) {
	// An event is a struct fanotify_event_metadata, and then a struct fanotify_event_info_fid.
	const maskAt, pidAt, handleAt = 8, 20, unix.FAN_EVENT_METADATA_LEN + 12
	if m.fd < 0 {
		return true
	}
	whole = true
	self := os.Getpid()
	for data := range queued(m.fd, buf) {
		for len(data) > 0 {
			e := data[:native.Uint32(data)]
			data = data[len(e):]
			mask := native.Uint64(e[maskAt:])
			if mask&unix.FAN_Q_OVERFLOW != 0 || len(e) < handleAt+8 {
				whole = false
				continue
			}
			if mask == unix.FAN_OPEN && int(native.Uint32(e[pidAt:])) == self {
				continue
			}
			handle := e[handleAt:]
			key := m.keyOf(int32(native.Uint32(handle[4:])), handle[8:][:native.Uint32(handle)])
			for _, path := range m.pathsOf(key) {
				visit(path, mask)
			}
			if mask&unix.FAN_DELETE_SELF != 0 {
				delete(m.single, key)
				delete(m.linked, key)
			}
		}
	}
	return whole
}
