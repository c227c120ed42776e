package rangecache

import (
	"bytes"
	"fmt"
	"io"
)

type reader struct {
	*Cache
	file  fileName
	size  int64
	fetch func(p []byte, offset int64) error
}

// flight is one request, for neighbouring pages. It is listed until they are on disk.
type flight struct {
	first, end int64 // pages
	background bool

	done chan struct{} // closed once the rest is set
	data []byte
	err  error
}

func (r *reader) page(n int64) page { return page{r.file, n} }

// span is the number of bytes in the pages from first up to end.
func (r *reader) span(first, end int64) int64 { return min(end*pageSize, r.size) - first*pageSize }

func (r *reader) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, fmt.Errorf("cannot read at the negative offset %d", offset)
	} else if offset >= r.size {
		return 0, io.EOF
	}
	end := offset + min(int64(len(p)), r.size-offset)
	var f *flight // The last one, whose pages may not have been kept.
	for at := offset; at < end; at = offset + int64(n) {
		number := at / pageSize
		if r.marks.Contains(r.page(number)) && r.marks.Remove(r.page(number)) {
			r.readAhead(number + r.window)
		}
		var data []byte
		if f == nil || number >= f.end {
			data, f = r.find(number, pagesIn(end))
			if f != nil && f.err != nil {
				return n, f.err
			}
		}
		if f != nil {
			data = f.data[(number-f.first)*pageSize:][:r.span(number, number+1)]
		}
		copied := copy(p[n:], data[at%pageSize:])
		n += copied
		if copied < len(data) && !r.hot.Contains(r.page(number)) {
			if f != nil {
				data = bytes.Clone(data) // Or one page would pin a whole window.
			}
			r.hot.Add(r.page(number), data)
		}
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// find returns page n, or else a finished flight that covers it. The caller wants all pages up to end.
func (r *reader) find(n, end int64) ([]byte, *flight) {
	if data, ok := r.hot.Get(r.page(n)); ok {
		return data, nil
	}
	for {
		if data := r.load(r.page(n), r.span(n, n+1)); data != nil {
			return data, nil
		}
		r.mu.Lock()
		f := r.flights[r.page(n)]
		if f == nil {
			break
		}
		r.mu.Unlock()
		<-f.done
		if f.err == nil || !f.background { // A guess that failed is no reason to fail a read.
			return nil, f
		}
	}
	// A flight may have landed between the look at the disk and the lock.
	if data := r.load(r.page(n), r.span(n, n+1)); data != nil {
		r.mu.Unlock()
		return data, nil
	}
	var behind int64
	for behind < min(n, r.window) && !r.unwritable.Load() && r.known(n-behind-1) {
		behind++
	}
	want := max(end, min(end+behind, n+r.window))
	f := r.claim(n, want)
	r.mu.Unlock()
	if behind == r.window && f.end == want {
		r.readAhead(want)
	}
	r.fly(f)
	return nil, f
}

// known reports whether a page is in flight or on disk. The caller holds mu.
func (r *reader) known(n int64) bool { return r.flights[r.page(n)] != nil || r.has(r.page(n)) }

// claim lists a flight for page first and the unknown ones that follow it, up to end. A long
// one takes a few pages again sooner than end at them, since that would cost a request. The caller holds mu.
func (r *reader) claim(first, end int64) *flight {
	f := &flight{first: first, end: first + 1, done: make(chan struct{})}
	var bridge int64
	if end-first >= largeWindow {
		bridge = maxBridge
	}
	for n := f.end; n < min(end, pagesIn(r.size)) && n <= f.end+bridge && r.flights[r.page(n)] == nil; n++ {
		if !r.has(r.page(n)) {
			f.end = n + 1
		}
	}
	for n := f.first; n < f.end; n++ {
		r.flights[r.page(n)] = f
	}
	return f
}

// fly makes the request, and then keeps the pages while those who waited use them.
func (r *reader) fly(f *flight) {
	f.data = make([]byte, r.span(f.first, f.end))
	if err := r.fetch(f.data, f.first*pageSize); err != nil {
		f.err = fmt.Errorf("fetching %d bytes at %d: %w", len(f.data), f.first*pageSize, err)
		defer close(f.done) // Once it is unlisted, so that nobody waits for it twice.
	} else {
		close(f.done)
		r.keep(r.page(f.first), f.data)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for n := f.first; n < f.end; n++ {
		delete(r.flights, r.page(n))
	}
	if f.background {
		r.background--
	}
}

// readAhead fetches in the background the windows that begin at page first.
func (r *reader) readAhead(first int64) {
	if r.window < largeWindow || r.unwritable.Load() {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for n := first; n < min(first+r.depth*r.window, pagesIn(r.size)); n += r.window {
		if r.closed || r.background == maxBackground {
			return
		} else if r.known(n) {
			continue
		}
		f := r.claim(n, n+r.window)
		f.background = true
		r.background++
		r.pending.Go(func() { r.fly(f) })
		if f.end < n+r.window { // It has met the end, or another reader's range.
			return
		}
		r.marks.Add(r.page(n), struct{}{})
	}
}
