package rangecache

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/snap/snap/internal/disk"
)

const (
	// counterName is the file that is locked by whoever adds or deletes pages. It holds
	// a number that is never less than what the pages cost, and that number's checksum.
	// Writers raise it before they write, so one that is killed leaves it too high,
	// which only brings the next recount forward.
	counterName = "pages.used"

	block    = 4096
	overhead = 2 * block // the counter, and the folder itself
)

var errNoRoom = errors.New("the limit leaves no room for a page")

type folder struct {
	dir   string
	limit int64
}

// cost is what a file takes of a disk: whole blocks, and an entry in the folder.
func cost(size int64) int64 { return (size+block-1)/block*block + 128 }

func (d folder) room() int64 { return max(0, d.limit-overhead) }

// store keeps the pages in data, or the last of them if they would fill over half of the folder.
func (d folder) store(first page, data []byte) error {
	most := d.room() / 2 / cost(pageSize+crc32.Size)
	if most == 0 {
		return errNoRoom
	}
	skipped := max(0, pagesIn(int64(len(data)))-most)
	first.number += skipped
	pages := slices.Collect(slices.Chunk(data[skipped*pageSize:], pageSize))
	var charge int64
	for _, p := range pages {
		charge += cost(int64(len(p)) + crc32.Size)
	}
	if err := os.MkdirAll(d.dir, disk.PrivateDir); err != nil {
		return err
	}
	// The lock is held while writing, or a recount would miss pages that were charged but not yet there.
	lock, err := d.lock()
	if err != nil {
		return err
	}
	defer lock.Release()
	if err := d.charge(charge); err != nil {
		return err
	}
	scratch := make([]byte, pageSize+crc32.Size)
	for i, content := range pages {
		if err := d.write(page{first.file, first.number + int64(i)}, content, scratch); err != nil {
			return err
		}
	}
	return nil
}

// lock gives up soon. A cache can do without any one write, so a stopped process must not hold up the others.
func (d folder) lock() (*disk.Lock, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	return disk.Disk{}.WaitExclusive(ctx, filepath.Join(d.dir, counterName), "another user of the cache")
}

const lockTimeout = 2 * time.Second

// shrink brings a folder that was filled under a higher limit within this one.
func (d folder) shrink() {
	path := filepath.Join(d.dir, counterName)
	if _, err := os.Lstat(path); err != nil {
		return
	}
	if used, ok := d.used(); ok && used <= d.room() {
		return
	}
	if lock, err := d.lock(); err == nil {
		defer lock.Release()
		_ = d.charge(0) // What cannot be written does not grow either.
	}
}

func (d folder) used() (used int64, ok bool) {
	data, err := os.ReadFile(filepath.Join(d.dir, counterName))
	if err != nil || len(data) != 8+crc32.Size || binary.BigEndian.Uint32(data[8:]) != checksum(counterName, data[:8]) {
		return 0, false
	}
	return int64(binary.BigEndian.Uint64(data)), true
}

// charge makes room for more, and counts it. The caller holds the lock.
func (d folder) charge(more int64) (err error) {
	used, ok := d.used()
	if !ok || used+more > d.room() {
		if used, err = d.evict(d.room()/5*4 - more); err != nil {
			return err
		}
	}
	f, err := os.OpenFile(filepath.Join(d.dir, counterName), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	data := binary.BigEndian.AppendUint64(nil, uint64(used+more))
	data = binary.BigEndian.AppendUint32(data, checksum(counterName, data))
	defer func() { err = errors.Join(err, f.Close()) }()
	if _, err := f.Write(data); err != nil {
		return err
	}
	if ok {
		return nil
	}
	return f.Truncate(int64(len(data))) // A damaged counter may have been longer.
}

// evict deletes the least recently used pages until the rest cost at most goal, and returns that cost.
func (d folder) evict(goal int64) (used int64, err error) {
	entries, err := os.ReadDir(d.dir)
	if err != nil {
		return 0, err
	}
	type found struct {
		name       string
		cost, time int64
	}
	var pages []found
	for _, e := range entries {
		if !e.Type().IsRegular() || !pageName().MatchString(e.Name()) {
			continue
		}
		info, err := e.Info()
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return 0, err
		}
		pages = append(pages, found{name: e.Name(), cost: cost(info.Size()), time: info.ModTime().UnixNano()})
		used += cost(info.Size())
	}
	slices.SortStableFunc(pages, func(a, b found) int { return cmp.Compare(a.time, b.time) })
	for ; len(pages) > 0 && used > goal; pages = pages[1:] {
		if err := os.Remove(filepath.Join(d.dir, pages[0].name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return 0, err
		}
		used -= pages[0].cost
	}
	return used, nil
}
