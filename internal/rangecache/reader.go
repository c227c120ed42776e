package rangecache

import (
	"bytes"
	"context"
	"fmt"
	"io"
)

// Reader reads one remote file. It is safe for concurrent use.
type Reader struct {
	cache *Cache
	file  fileName
	size  int64
	fetch Fetch
}

// flight is one request, for neighbouring pages. It is listed until they are on disk.
type flight struct {
	first, end int64 // pages
	background bool

	done      chan struct{} // closed once the rest is set
	data      []byte
	err       error
	abandoned bool // it failed because the context of its reader ended
}

func (r *Reader) page(n int64) page { return page{r.file, n} }

// span is the number of bytes in the pages from first up to end.
func (r *Reader) span(first, end int64) int64 { return min(end*pageSize, r.size) - first*pageSize }

// ReadAt is [io.ReaderAt] under a context. If that ends while a page is awaited, the error is the context's.
func (r *Reader) ReadAt(ctx context.Context, p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, fmt.Errorf("cannot read at the negative offset %d", offset)
	}
	if offset >= r.size {
		return 0, io.EOF
	}

	end := offset + min(int64(len(p)), r.size-offset)
	var f *flight // The last one, whose pages may not have been kept.
	for at := offset; at < end; at = offset + int64(n) {
		number := at / pageSize
		if r.cache.marks.Contains(r.page(number)) && r.cache.marks.Remove(r.page(number)) {
			r.readAhead(number + r.cache.window)
		}

		var data []byte
		if f == nil || number >= f.end {
			data, f, err = r.find(ctx, number, pagesIn(end))
			if err != nil {
				return n, err
			}
		}
		if f != nil {
			data = f.data[(number-f.first)*pageSize:][:r.span(number, number+1)]
		}

		copied := copy(p[n:], data[at%pageSize:])
		n += copied
		if copied < len(data) && !r.cache.hot.Contains(r.page(number)) {
			if f != nil {
				data = bytes.Clone(data) // Or one page would pin a whole window.
			}
			r.cache.hot.Add(r.page(number), data)
		}
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// find returns page n, or else a finished flight that covers it. The caller wants all pages up to end.
func (r *Reader) find(ctx context.Context, n, end int64) ([]byte, *flight, error) {
	if data, ok := r.cache.hot.Get(r.page(n)); ok {
		return data, nil, nil
	}
	for {
		if data := r.cache.load(r.page(n), r.span(n, n+1)); data != nil {
			return data, nil, nil
		}
		r.cache.mu.Lock()
		f := r.cache.flights[r.page(n)]
		if f == nil {
			break
		}
		r.cache.mu.Unlock()

		select {
		case <-f.done:
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
		// A failure to read ahead, or another reader's giving up, is no reason to fail this read.
		if f.err == nil || !f.background && !f.abandoned {
			return nil, f, f.err
		}
	}

	// A flight may have landed between the look at the disk and the lock.
	if data := r.cache.load(r.page(n), r.span(n, n+1)); data != nil {
		r.cache.mu.Unlock()
		return data, nil, nil
	}
	// The more of the preceding pages have been read, the further this request reaches.
	var behind int64
	for behind < min(n, r.cache.window) && !r.cache.unwritable.Load() && r.known(n-behind-1) {
		behind++
	}
	want := max(end, min(end+behind, n+r.cache.window))
	f := r.claim(n, want)
	r.cache.mu.Unlock()

	if behind == r.cache.window && f.end == want {
		r.readAhead(want)
	}
	r.request(ctx, f)
	if f.abandoned {
		return nil, nil, ctx.Err()
	}
	return nil, f, f.err
}

// known reports whether a page is in flight or on disk. The caller holds mu.
func (r *Reader) known(n int64) bool {
	return r.cache.flights[r.page(n)] != nil || r.cache.has(r.page(n))
}

// claim lists a flight for page first and the unknown ones that follow it, up to end. A long
// flight fetches a few cached pages again, since stopping at them would cost another request. The caller holds mu.
func (r *Reader) claim(first, end int64) *flight {
	f := &flight{first: first, end: first + 1, done: make(chan struct{})}
	var bridge int64
	if end-first >= largeWindow {
		bridge = maxBridge
	}
	for n := f.end; n < min(end, pagesIn(r.size)) && n <= f.end+bridge && r.cache.flights[r.page(n)] == nil; n++ {
		if !r.cache.has(r.page(n)) {
			f.end = n + 1
		}
	}
	for n := f.first; n < f.end; n++ {
		r.cache.flights[r.page(n)] = f
	}
	return f
}

// request makes the request, and then keeps the pages while those who waited use them.
func (r *Reader) request(ctx context.Context, f *flight) {
	f.data = make([]byte, r.span(f.first, f.end))
	if err := r.fetch(ctx, f.data, f.first*pageSize); err != nil {
		f.abandoned = ctx.Err() != nil
		f.err = fmt.Errorf("fetching %d bytes at %d: %w", len(f.data), f.first*pageSize, err)
		defer close(f.done) // Once it is unlisted, so that nobody waits for it twice.
	} else {
		close(f.done)
		r.cache.keep(r.page(f.first), f.data)
	}
	r.cache.mu.Lock()
	defer r.cache.mu.Unlock()
	for n := f.first; n < f.end; n++ {
		delete(r.cache.flights, r.page(n))
	}
	if f.background {
		r.cache.background--
	}
}

// readAhead fetches in the background the windows that begin at page first.
func (r *Reader) readAhead(first int64) {
	if r.cache.window < largeWindow || r.cache.unwritable.Load() {
		return
	}
	r.cache.mu.Lock()
	defer r.cache.mu.Unlock()
	for n := first; n < min(first+r.cache.depth*r.cache.window, pagesIn(r.size)); n += r.cache.window {
		if r.cache.closed || r.cache.background == maxBackground {
			return
		}
		if r.known(n) {
			continue
		}
		f := r.claim(n, n+r.cache.window)
		f.background = true
		r.cache.background++
		r.cache.pending.Go(func() { r.request(r.cache.life, f) })
		if f.end < n+r.cache.window { // It has met the end, or another reader's range.
			return
		}
		r.cache.marks.Add(r.page(n), struct{}{})
	}
}
