package script

import (
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"
	"modernc.org/libc"
	"modernc.org/memory"
)

// largeBlock is the size from which a block could keep a built-in function busy for long.
const largeBlock = 64 << 10

// heap is all the memory of one engine, outside Go's own heap. Because it is
// released whole, the engine can be abandoned at any point without a leak.
type heap struct {
	mu        sync.Mutex // held while Go code uses the engine's memory, so that freeze waits for it
	allocator memory.Allocator
	used      int
	limit     int
	inUse     bool            // the engine's own structures are all made
	watched   map[uintptr]int // those structures and every large block, with their sizes
}

// resize is C's realloc, and returns the heap's new size too. Past the limit it halts the engine.
func (h *heap) resize(old uintptr, size uint64) (block uintptr, used int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	others := h.used - memory.UintptrUsableSize(old)
	if size > uint64(max(h.limit-others, 0)) {
		halt(fmt.Errorf("out of memory: the script passed its limit of %d MiB; stream large files, or raise heap_memory_max_mb", h.limit>>20))
	}
	block, err := h.allocator.UintptrRealloc(old, int(size))
	if err != nil {
		halt(fmt.Errorf("out of memory: %w", err))
	}
	delete(h.watched, old)
	if size >= largeBlock || size > 0 && !h.inUse {
		h.watched[block] = int(size)
	}
	h.used = others + memory.UintptrUsableSize(block)
	return block, h.used
}

// freeze makes the engine fault when it next touches its own structures or a large block.
// Some built-in functions never poll for an interrupt, such as indexOf over a
// length of 2**53, and Go has no other way to stop a goroutine.
func (h *heap) freeze() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.protect(unix.PROT_NONE)
}

// protect touches no other memory than the allocator's, since that maps whole pages.
func (h *heap) protect(access int) {
	for block, size := range h.watched {
		offset := block % uintptr(os.Getpagesize())
		_ = unix.Mprotect(libc.GoBytes(block-offset, int(offset)+size), access) // If it fails, the engine stops at its next poll.
	}
}

func (h *heap) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.protect(unix.PROT_READ | unix.PROT_WRITE)
	h.watched = nil
	_ = h.allocator.Close() // nothing can be done about pages that stay mapped
}
