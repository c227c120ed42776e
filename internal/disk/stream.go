package disk

// Huge is the size beyond which what is written had better not stay in the kernel's cache. It
// would push out what other programs need, and fresh pages cost more than ones that are used again.
const Huge = 256 << 20

const (
	streamStep = 8 << 20
	streamLag  = 4 * streamStep // How far the disk may fall behind a stream that is not cached.
)

// Stream lets the disk work while a file is being written from start to end, so that a sync has little left to do.
type Stream struct {
	flushing, dropped int64 // How far the kernel has been asked to write back, and to forget.
}

// Wrote hears that the file now reaches to end. Unless cache is set, it waits
// for the disk to take the earlier part, and drops that from the cache.
func (s *Stream) Wrote(fd int, end int64, cache bool) error {
	if end-s.flushing < streamStep {
		return nil
	}
	startWriteBack(fd, s.flushing, end-s.flushing)
	s.flushing = end
	length := (end - streamLag - s.dropped) &^ (streamStep - 1)
	if cache || length <= 0 {
		return nil
	}
	s.dropped += length
	return uncache(fd, s.dropped-length, length)
}
