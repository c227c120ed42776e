package writers

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// searchProcesses returns the writers of the wanted files, with no Path. It passes
// over whatever it may not read, and any process that ends meanwhile.
func searchProcesses(wanted map[fileID]bool) map[fileID][]Writer {
	found := map[fileID][]Writer{}
	entries, _ := os.ReadDir("/proc")
	self, _ := os.Readlink("/proc/self")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		process := filepath.Join("/proc", entry.Name())
		held := map[fileID]bool{} // true for a standard output or error
		addMapped(held, process, wanted)
		addOpen(held, process, wanted)
		for id, isOutput := range held {
			command, _ := os.ReadFile(filepath.Join(process, "comm"))
			found[id] = append(found[id], Writer{
				PID:       pid,
				Command:   strings.TrimSuffix(string(command), "\n"),
				OwnOutput: isOutput && entry.Name() == self,
			})
		}
	}
	return found
}

// addOpen adds the wanted files that a process has open for writing.
func addOpen(held map[fileID]bool, process string, wanted map[fileID]bool) {
	descriptors, _ := os.ReadDir(filepath.Join(process, "fd"))
	for _, fd := range descriptors {
		link := filepath.Join(process, "fd", fd.Name())
		// The file may be on any filesystem, and DONT_SYNC keeps one that hangs from being asked.
		var st unix.Statx_t
		if unix.Statx(unix.AT_FDCWD, link, unix.AT_STATX_DONT_SYNC, unix.STATX_INO, &st) != nil {
			continue
		}
		id := fileID{device: unix.Mkdev(st.Dev_major, st.Dev_minor), inode: st.Ino}
		if !wanted[id] {
			continue
		}
		// The link's own mode says how the file was opened.
		info, err := os.Lstat(link)
		if err == nil && info.Mode()&0o200 != 0 {
			held[id] = held[id] || fd.Name() == "1" || fd.Name() == "2"
		}
	}
}

// addMapped adds the wanted files of which a process has a shared, writable mapping.
func addMapped(held map[fileID]bool, process string, wanted map[fileID]bool) {
	maps, _ := os.ReadFile(filepath.Join(process, "maps"))
	for line := range strings.Lines(string(maps)) {
		_, rest, _ := strings.Cut(line, " ")
		if len(rest) < 4 || rest[1] != 'w' || rest[3] != 's' {
			continue
		}
		var offset, inode uint64
		var major, minor uint32
		if _, err := fmt.Sscanf(rest[4:], "%x %x:%x %d", &offset, &major, &minor, &inode); err != nil {
			continue
		}
		id := fileID{device: unix.Mkdev(major, minor), inode: inode}
		if wanted[id] {
			held[id] = false
		}
	}
}
