package rangecache

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	pageSize = 64 << 10

	// In pages.
	maxWindow   = 128 // the most that reading ahead makes of a request
	largeWindow = 16  // the least that is worth fetching in the background
	maxBridge   = 3   // the most cached pages in a row that a request fetches again
	hotPages    = 128

	maxBackground = 4 // requests, and so windows held in memory
	maxMarks      = 256
)

// Cache is safe for concurrent use.
type Cache struct {
	folder
	window int64 // in pages
	depth  int64 // windows to keep in flight before a reader

	hot        *lru.Cache[page, []byte]
	marks      *lru.Cache[page, struct{}] // to reach one of these is to ask for another window
	unwritable atomic.Bool                // the last write failed, so reading ahead would be wasted
	pending    sync.WaitGroup             // the background flights
	life       context.Context            // of the background flights, which belong to no one reader
	end        context.CancelFunc

	mu         sync.Mutex
	flights    map[page]*flight
	background int
	closed     bool
}

// New returns a cache that keeps at most limit bytes in dir, which it makes when it
// first has something to keep. If dir cannot be written, reads work, uncached.
func New(dir string, limit int64) *Cache {
	c := &Cache{folder: folder{dir, limit}, depth: 1, flights: map[page]*flight{}}
	c.life, c.end = context.WithCancel(context.Background())
	c.window = min(maxWindow, limit/16/pageSize)
	if limit >= 32*maxWindow*pageSize {
		c.depth = 2
	}
	c.hot, _ = lru.New[page, []byte](hotPages) // Only a size below one is an error.
	c.marks, _ = lru.New[page, struct{}](maxMarks)
	c.shrink()
	return c
}

// Fetch fills p from a remote file. It may be called from several goroutines, until [Cache.Close].
type Fetch func(ctx context.Context, p []byte, offset int64) error

// Reader reads the file that key names, whose bytes must never change. It calls fetch for what the cache lacks.
func (c *Cache) Reader(key string, size int64, fetch Fetch) *Reader {
	return &Reader{cache: c, file: nameOf(key), size: size, fetch: fetch}
}

// Put keeps a file that has just been uploaded. Of one larger than a quarter of the
// limit it keeps only the end, where a pack has its index.
func (c *Cache) Put(key string, content *io.SectionReader) {
	size := content.Size()
	buffer := make([]byte, min(size, largeWindow*pageSize))
	for at := pagesIn(max(0, size-c.limit/4)) * pageSize; at < size; at += int64(len(buffer)) {
		data := buffer[:min(int64(len(buffer)), size-at)]
		if n, _ := content.ReadAt(data, at); n < len(data) {
			return
		}
		if !c.keep(page{nameOf(key), at / pageSize}, data) {
			return
		}
	}
}

func (c *Cache) keep(first page, data []byte) bool {
	err := c.store(first, data)
	c.unwritable.Store(err != nil)
	return err == nil
}

// Close cancels any reading ahead, waits for it to end, and starts no more.
func (c *Cache) Close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.end()
	c.pending.Wait()
}

func pagesIn(size int64) int64 { return (size + pageSize - 1) / pageSize }

// Note returns what [Cache.SetNote] last kept for a key, or nil.
func (c *Cache) Note(key string) []byte {
	note, _ := os.ReadFile(c.notePath(key)) // It is a cache.
	return note
}

// SetNote keeps a few bytes that are never evicted, if the folder can be written.
func (c *Cache) SetNote(key string, note []byte) {
	temp := c.notePath(key) + "." + rand.Text()
	if os.WriteFile(temp, note, 0o600) != nil || os.Rename(temp, c.notePath(key)) != nil {
		_ = os.Remove(temp) // There may be none.
	}
}

func (c *Cache) notePath(key string) string {
	return filepath.Join(c.dir, fmt.Sprintf("%x.note", nameOf(key)))
}

// Clear deletes every page in the folder, whichever file it is of.
func (c *Cache) Clear() error {
	c.pending.Wait()
	c.hot.Purge()
	if _, err := os.Stat(c.dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	lock, err := c.lock()
	if err != nil {
		return err
	}
	defer lock.Release()
	_, err = c.evict(0) // The counter stays too high, which only brings the next recount forward.
	return err
}
