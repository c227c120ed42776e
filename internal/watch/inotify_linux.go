package watch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"iter"
	"os"

	"golang.org/x/sys/unix"
)

var native = binary.NativeEndian

// event is one of inotify's. Its name is empty if it concerns the watched thing itself.
type event struct {
	watch int
	mask  uint32
	name  string
}

func (e event) is(mask uint32) bool { return e.mask&mask != 0 }

// queued yields what a descriptor that never blocks has ready, a buffer at a time. It stops at the first read that
// leaves the buffer half empty, which has emptied the queue, so that a busy writer cannot keep it going for ever.
func queued(fd int, buf []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for {
			n, err := unix.Read(fd, buf)
			if errors.Is(err, unix.EINTR) {
				continue
			}
			if err != nil || !yield(buf[:n]) || n < len(buf)/2 {
				return
			}
		}
	}
}

// queuedEvents yields the events of an inotify descriptor, up to at least the present moment.
func queuedEvents(fd int, buf []byte) iter.Seq[event] {
	return func(yield func(event) bool) {
		for data := range queued(fd, buf) {
			for len(data) > 0 {
				end := unix.SizeofInotifyEvent + native.Uint32(data[12:])
				name := bytes.TrimRight(data[unix.SizeofInotifyEvent:end], "\x00")
				if !yield(event{watch: int(int32(native.Uint32(data))), mask: native.Uint32(data[4:]), name: string(name)}) {
					return
				}
				data = data[end:]
			}
		}
	}
}

// OnOpen calls f each time that any process opens the file at path, until stop is called.
func OnOpen(path string, f func()) (stop func(), err error) {
	return onEvents(map[string]uint32{path: unix.IN_OPEN}, f)
}

// onEvents calls f after any of the events that masks gives for some paths, until stop is called.
func onEvents(masks map[string]uint32, f func()) (stop func(), err error) {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("inotify_init", err)
	}
	events := os.NewFile(uintptr(fd), "inotify")
	stop = func() { _ = events.Close() } // It is only read.
	for path, mask := range masks {
		if _, err := unix.InotifyAddWatch(fd, path, mask); err != nil {
			stop()
			return nil, &os.PathError{Op: "watch", Path: path, Err: err}
		}
	}
	go func() {
		for buf := make([]byte, 4096); ; f() {
			if _, err := events.Read(buf); err != nil {
				return
			}
		}
	}()
	return stop, nil
}
