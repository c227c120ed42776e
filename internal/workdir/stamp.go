package workdir

import (
	"math/bits"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/objects"
)

// stamp digests what changes when a file is written or replaced. It includes the
// ctime, which no program can put back. The zero stamp matches nothing.
type stamp uint64

func stampOf(st *unix.Stat_t) stamp {
	var h uint64
	for _, v := range [...]uint64{st.Ino, uint64(st.Size), uint64(st.Mtim.Nano()), uint64(st.Ctim.Nano()), uint64(st.Mode)} {
		hi, lo := bits.Mul64(h^v^0x2545f4914f6cdd1d, 0x9e3779b97f4a7c15)
		h = hi ^ lo
	}
	return stamp(max(h, 1))
}

// coarsestTick is the longest that a filesystem's timestamps stand still (FAT).
const coarsestTick = 2 * time.Second

// clock decides whether a stamp may be remembered.
//
// Timestamps move in ticks, so this can happen within one: a file is written, snap
// reads it, and it is written again at the same size. Its stamp is then unchanged
// and its bytes are not. So the clock reads the filesystem's own time before any
// file is read, and a stamp counts only if it is older than that: any later
// write must then give the file a later time.
type clock struct {
	file string

	once      sync.Once
	wall, own int64
	device    uint64
}

// start reads the time, unless it has been read already.
func (c *clock) start() {
	c.once.Do(func() {
		c.wall = time.Now().Add(-coarsestTick).UnixNano()
		var st unix.Stat_t
		if unix.UtimesNanoAt(unix.AT_FDCWD, c.file, nil, unix.AT_SYMLINK_NOFOLLOW) == nil && unix.Lstat(c.file, &st) == nil {
			c.own = st.Mtim.Nano()
			c.device = deviceOf(&st)
		}
	})
}

// times is what the clock needs of a file's status.
type times struct {
	stamp        stamp
	device       uint64
	mtime, ctime int64
}

func timesOf(st *unix.Stat_t) times {
	return times{stamp: stampOf(st), device: deviceOf(st), mtime: st.Mtim.Nano(), ctime: st.Ctim.Nano()}
}

// settled returns a file's stamp if no later write could leave it the same, else zero.
func (c *clock) settled(t times) stamp {
	c.start()
	now := c.wall
	if c.own != 0 && c.device == t.device {
		now = c.own
	}
	// An mtime far in the future is safe, since a write would bring it back to the present.
	if t.ctime >= now || t.mtime >= now && t.mtime < now+int64(time.Hour) {
		return 0
	}
	return t.stamp
}

func deviceOf(st *unix.Stat_t) uint64 { return uint64(st.Dev) } //nolint:unconvert // It is an int32 on macOS.

// Status is what tells whether a path has been written. The zero Status is that of nothing.
type Status struct {
	Type         objects.Type
	Size         int64
	MTime, CTime int64 // In nanoseconds.
}

// StatusOf looks at a path, and follows no symlink at its end.
func StatusOf(path string) Status {
	var st unix.Stat_t
	if statAt(unix.AT_FDCWD, path, &st) != nil {
		return Status{}
	}
	return Status{Type: typeOf(&st), Size: st.Size, MTime: st.Mtim.Nano(), CTime: st.Ctim.Nano()}
}

// NextTick touches a file until its filesystem's clock has moved, and returns that time in nanoseconds.
// All that was written there before has an earlier time, unless the clock is too coarse to wait for.
func NextTick(file string) int64 {
	const patience = 50 * time.Millisecond
	touch := func() int64 {
		_ = unix.UtimesNanoAt(unix.AT_FDCWD, file, nil, unix.AT_SYMLINK_NOFOLLOW) // Its time then stays early, which is the safe side.
		return max(StatusOf(file).CTime, 1)
	}
	first := touch()
	for start := time.Now(); time.Since(start) < patience; time.Sleep(time.Millisecond) {
		if now := touch(); now > first {
			return now
		}
	}
	return first
}
