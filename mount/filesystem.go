package mount

import (
	"errors"
	"log"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/stage"
	"github.com/snap/snap/objects"
)

// forever is how long the kernel may cache. It is told of every change that it did not make itself.
const forever = 365 * 24 * time.Hour

// filesystem answers the kernel from a tree.
//
// What costs time is the round trip, so it keeps no handles and declines, with
// ENOSYS, all that the kernel can do without: open, flush and locks. The
// kernel then stops asking, keeps its page cache between opens, and locks locally.
// A file that is unlinked while open lasts until its inode is forgotten.
type filesystem struct {
	fuse.RawFileSystem
	tree *stage.Tree
	log  *log.Logger
}

type cancel = <-chan struct{}

func (*filesystem) String() string { return "snap" }

func (f *filesystem) status(err error) fuse.Status {
	if err == nil {
		return fuse.OK
	}
	if errno, bare := err.(syscall.Errno); bare { //nolint:errorlint // Only a bare errno is the tree's own answer.
		return fuse.Status(errno)
	}
	f.log.Print(err)
	for _, errno := range [...]syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG} {
		if errors.Is(err, errno) {
			return fuse.Status(errno)
		}
	}
	return fuse.EIO
}

func setAttr(out *fuse.Attr, a stage.Attr) {
	*out = fuse.Attr{Ino: uint64(a.Number), Size: uint64(a.Size), Blocks: uint64(a.Allocated) / 512, Mode: a.Mode, Nlink: a.Links, Rdev: a.Rdev, Blksize: 64 << 10}
	out.Uid, out.Gid = a.UID, a.GID
	out.SetTimes(new(time.Unix(0, a.Atime)), new(time.Unix(0, a.Mtime)), new(time.Unix(0, a.Ctime)))
}

// lifetime is how long the kernel may keep a status. For a provisional one, it asks again when a program needs it.
func lifetime(a stage.Attr) time.Duration {
	if a.Provisional {
		return 0
	}
	return forever
}

func setEntry(out *fuse.EntryOut, a stage.Attr) {
	out.NodeId = a.Ino
	out.SetEntryTimeout(forever)
	out.SetAttrTimeout(lifetime(a))
	setAttr(&out.Attr, a)
}

func (f *filesystem) Lookup(_ cancel, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	a, err := f.tree.Lookup(in.NodeId, name)
	setEntry(out, a)
	if err == syscall.ENOENT { //nolint:errorlint // As in status.
		return fuse.OK // With node 0, the kernel remembers that there is nothing.
	}
	return f.status(err)
}

func (f *filesystem) Forget(ino, refs uint64) { f.tree.Forget(ino, refs) }

func (f *filesystem) GetAttr(_ cancel, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	a, err := f.tree.Stat(in.NodeId)
	setAttr(&out.Attr, a)
	out.SetTimeout(lifetime(a))
	return f.status(err)
}

func (f *filesystem) SetAttr(_ cancel, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	a, err := f.tree.SetAttr(in.NodeId, func(a *stage.Attr) {
		if size, ok := in.GetSize(); ok {
			a.Size = int64(size)
			a.Mtime = time.Now().UnixNano()
		}
		if mode, ok := in.GetMode(); ok {
			a.Mode = a.Mode&syscall.S_IFMT | mode
		}
		if uid, ok := in.GetUID(); ok {
			a.UID = uid
		}
		if gid, ok := in.GetGID(); ok {
			a.GID = gid
		}
		if at, ok := in.GetATime(); ok {
			a.Atime = nanoseconds(at)
		}
		if at, ok := in.GetMTime(); ok {
			a.Mtime = nanoseconds(at)
		}
	})
	setAttr(&out.Attr, a)
	out.SetTimeout(lifetime(a))
	return f.status(err)
}

// nanoseconds is the nearest time that a tree can hold, which is from 1678 to 2262.
func nanoseconds(at time.Time) int64 { return int64(at.Sub(time.Unix(0, 0))) }

func (f *filesystem) make(dir uint64, name string, mode, rdev uint32, target string, out *fuse.EntryOut) fuse.Status {
	a, err := f.tree.Make(dir, name, mode, rdev, target)
	setEntry(out, a)
	return f.status(err)
}

func (f *filesystem) Mknod(_ cancel, in *fuse.MknodIn, name string, out *fuse.EntryOut) fuse.Status {
	return f.make(in.NodeId, name, in.Mode, in.Rdev, "", out)
}

func (f *filesystem) Mkdir(_ cancel, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	return f.make(in.NodeId, name, syscall.S_IFDIR|in.Mode&0o7777, 0, "", out)
}

func (f *filesystem) Symlink(_ cancel, in *fuse.InHeader, target, name string, out *fuse.EntryOut) fuse.Status {
	return f.make(in.NodeId, name, syscall.S_IFLNK|0o777, 0, target, out)
}

func (f *filesystem) Create(_ cancel, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	out.OpenFlags = fuse.FOPEN_KEEP_CACHE
	return f.make(in.NodeId, name, syscall.S_IFREG|in.Mode&0o7777, 0, "", &out.EntryOut)
}

func (f *filesystem) Tmpfile(c cancel, in *fuse.CreateIn, out *fuse.CreateOut) fuse.Status {
	return f.Create(c, in, "", out)
}

func (f *filesystem) Link(_ cancel, in *fuse.LinkIn, name string, out *fuse.EntryOut) fuse.Status {
	a, err := f.tree.Link(in.Oldnodeid, in.NodeId, name)
	setEntry(out, a)
	return f.status(err)
}

func (f *filesystem) Unlink(_ cancel, in *fuse.InHeader, name string) fuse.Status {
	return f.status(f.tree.Remove(in.NodeId, name, false))
}

func (f *filesystem) Rmdir(_ cancel, in *fuse.InHeader, name string) fuse.Status {
	return f.status(f.tree.Remove(in.NodeId, name, true))
}

func (f *filesystem) Rename(_ cancel, in *fuse.RenameIn, name, newName string) fuse.Status {
	// These are no flag, RENAME_NOREPLACE and RENAME_EXCHANGE.
	modes := [...]stage.RenameMode{stage.Replace, stage.NoReplace, stage.Exchange}
	if int(in.Flags) >= len(modes) {
		return fuse.EINVAL
	}
	return f.status(f.tree.Rename(in.NodeId, name, in.Newdir, newName, modes[in.Flags]))
}

func (*filesystem) Open(cancel, *fuse.OpenIn, *fuse.OpenOut) fuse.Status    { return fuse.ENOSYS }
func (*filesystem) OpenDir(cancel, *fuse.OpenIn, *fuse.OpenOut) fuse.Status { return fuse.ENOSYS }
func (*filesystem) Flush(cancel, *fuse.FlushIn) fuse.Status                 { return fuse.ENOSYS }

func (f *filesystem) Readlink(_ cancel, in *fuse.InHeader) ([]byte, fuse.Status) {
	target := make([]byte, objects.MaxTarget)
	n, err := f.tree.Read(in.NodeId, target, 0)
	return target[:n], f.status(err)
}

func (f *filesystem) Read(_ cancel, in *fuse.ReadIn, buf []byte) (fuse.ReadResult, fuse.Status) {
	n, err := f.tree.Read(in.NodeId, buf[:min(len(buf), int(in.Size))], int64(in.Offset))
	if err != nil { // Given a result, go-fuse drops the error, and the kernel takes a short read for the file's end.
		return nil, f.status(err)
	}
	return fuse.ReadResultData(buf[:n]), fuse.OK
}

func (f *filesystem) Write(_ cancel, in *fuse.WriteIn, data []byte) (uint32, fuse.Status) {
	return uint32(len(data)), f.status(f.tree.Write(in.NodeId, data, int64(in.Offset)))
}

func (f *filesystem) Fallocate(_ cancel, in *fuse.FallocateIn) fuse.Status {
	const keepSize, punchHole, zeroRange = 0x01, 0x02, 0x10
	if in.Mode&^(keepSize|punchHole|zeroRange) != 0 {
		return fuse.ENOTSUP
	}
	return f.status(f.tree.Allocate(in.NodeId, int64(in.Offset), int64(in.Length), in.Mode&keepSize != 0, in.Mode&^keepSize != 0))
}

// Lseek is asked only for SEEK_DATA and SEEK_HOLE.
func (f *filesystem) Lseek(_ cancel, in *fuse.LseekIn, out *fuse.LseekOut) fuse.Status {
	offset, err := f.tree.FindExtent(in.NodeId, int64(in.Offset), in.Whence == unix.SEEK_HOLE)
	out.Offset = uint64(offset)
	return f.status(err)
}

func (f *filesystem) Fsync(_ cancel, in *fuse.FsyncIn) fuse.Status {
	return f.status(f.tree.Sync(in.NodeId))
}

func (f *filesystem) FsyncDir(c cancel, in *fuse.FsyncIn) fuse.Status { return f.Fsync(c, in) }

func (f *filesystem) ReadDir(_ cancel, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	return f.status(f.tree.ReadDir(in.NodeId, in.Offset, false, func(name string, cookie uint64, a stage.Attr) bool {
		return out.AddDirEntry(fuse.DirEntry{Name: name, Mode: a.Mode, Ino: uint64(a.Number), Off: cookie})
	}))
}

func (f *filesystem) ReadDirPlus(_ cancel, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	return f.status(f.tree.ReadDir(in.NodeId, in.Offset, true, func(name string, cookie uint64, a stage.Attr) bool {
		entry := out.AddDirLookupEntry(fuse.DirEntry{Name: name, Mode: a.Mode, Ino: uint64(a.Number), Off: cookie})
		if entry != nil && name != "." && name != ".." {
			setEntry(entry, a)
		}
		return entry != nil
	}))
}

// StatFs reports the filesystem that staged bytes go to.
func (f *filesystem) StatFs(_ cancel, _ *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	var st syscall.Statfs_t
	err := syscall.Statfs(f.tree.Dir(), &st)
	out.FromStatfsT(&st)
	out.NameLen = stage.MaxName
	return f.status(err)
}
