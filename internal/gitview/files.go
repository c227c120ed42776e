package gitview

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ignore"
)

// stamp digests all that an answer depends on.
type stamp [sha256.Size]byte

func stampOf(data []byte) stamp { return sha256.Sum256(data) }

// load returns what save wrote, or nothing if that is missing or damaged.
func load(file string) []byte {
	data, err := os.ReadFile(file)
	if err != nil || len(data) < crc32.Size || binary.BigEndian.Uint32(data) != crc32.ChecksumIEEE(data[crc32.Size:]) {
		return nil
	}
	return data[crc32.Size:]
}

// save replaces a file if it can, since a store may be read-only. Git can be asked again, so nothing is synced.
func save(file string, data []byte) {
	if file == "" {
		return
	}
	temp := file + "." + rand.Text() + disk.TempSuffix // A status takes no lock, so there may be other writers.
	sum := binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(data))
	if os.WriteFile(temp, append(sum, data...), 0o600) != nil || os.Rename(temp, file) != nil {
		_ = os.Remove(temp)
	}
}

// linkRule is the flag that says whether to read through a symlink.
type linkRule int

const (
	followLink linkRule = 0
	skipLink   linkRule = syscall.O_NOFOLLOW
)

// readSmall returns up to a byte more than an ignore file may hold. Anything but a regular file is empty.
func readSmall(file string, links linkRule) ([]byte, error) {
	f, err := os.OpenFile(file, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY|int(links), 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(f, ignore.MaxSize+1))
}

// readIgnoreFile returns the rules in a file. One that is missing has none.
func readIgnoreFile(file string, links linkRule) ([]byte, error) {
	text, err := readSmall(file, links)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP) {
		return nil, nil
	}
	if err == nil {
		err = ignore.Check(text)
	}
	if err != nil {
		return nil, fault.New(fault.ErrUnreadable, "git's ignore file %s cannot be used: %v", file, err).Advise("put that file right")
	}
	return text, nil
}

// isSpecial reports whether there is something at path that is not a regular file.
func isSpecial(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular()
}
