package script

import (
	"cmp"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/repo"
)

// Config is a [Runner]'s limits. A field left at zero has the default named beside it.
type Config struct {
	Timeout     time.Duration // of a request that names none: 30 s
	MaxTimeout  time.Duration // that a request may ask for: 10 min
	HeapMB      int           // of a request that names none: 128
	MaxHeapMB   int           // that a request may ask for: 1024
	CodeBytes   int           // 1 MiB
	OutputBytes int           // of console output, past which the rest is dropped: 1 MiB
	ResultBytes int           // 1 MiB
	ReadBytes   int           // of one readFile: 64 MiB
	Streams     int           // open at once in one execution: 16
	Entries     int           // that one execution may stage: 100,000
	Running     int           // executions at once: 8
	Records     int           // finished executions that are remembered: 256
}

// maxTagBytes bounds the tags of one request, which the span log keeps.
const maxTagBytes = 4096

func (c Config) withDefaults() Config {
	c.MaxTimeout = cmp.Or(c.MaxTimeout, max(c.Timeout, 10*time.Minute))
	c.Timeout = min(cmp.Or(c.Timeout, 30*time.Second), c.MaxTimeout)
	c.MaxHeapMB = cmp.Or(c.MaxHeapMB, max(c.HeapMB, 1024))
	c.HeapMB = min(cmp.Or(c.HeapMB, 128), c.MaxHeapMB)
	c.CodeBytes = cmp.Or(c.CodeBytes, 1<<20)
	c.OutputBytes = cmp.Or(c.OutputBytes, 1<<20)
	c.ResultBytes = cmp.Or(c.ResultBytes, 1<<20)
	c.ReadBytes = cmp.Or(c.ReadBytes, 64<<20)
	c.Streams = cmp.Or(c.Streams, 16)
	c.Entries = cmp.Or(c.Entries, 100_000)
	c.Running = cmp.Or(c.Running, 8)
	c.Records = cmp.Or(c.Records, 256)
	return c
}

// forRequest checks r, and returns the limits of its execution.
func (c Config) forRequest(r StartRequest) (Config, error) {
	tagBytes := 0
	for name, value := range r.Tags {
		tagBytes += len(name) + len("=") + len(value)
	}
	maxSecs := int(c.MaxTimeout / time.Second)
	switch {
	case r.Code == "":
		return c, fault.New(repo.ErrInvalid, "code is empty; give the JavaScript to run")
	case len(r.Code) > c.CodeBytes:
		return c, fault.New(repo.ErrInvalid, "code has %d bytes, and the limit is %d; keep data in files", len(r.Code), c.CodeBytes)
	case r.TimeoutSecs < 0 || r.TimeoutSecs > maxSecs:
		return c, fault.New(repo.ErrInvalid, "execution_timeout_secs is %d, and must be from 1 to %d", r.TimeoutSecs, maxSecs)
	case r.HeapMB < 0 || r.HeapMB > c.MaxHeapMB:
		return c, fault.New(repo.ErrInvalid, "heap_memory_max_mb is %d, and must be from 1 to %d", r.HeapMB, c.MaxHeapMB)
	case tagBytes > maxTagBytes:
		return c, fault.New(repo.ErrInvalid, "tags have %d bytes, and the limit is %d", tagBytes, maxTagBytes)
	}
	c.Timeout = cmp.Or(time.Duration(r.TimeoutSecs)*time.Second, c.Timeout)
	c.HeapMB = cmp.Or(r.HeapMB, c.HeapMB)
	return c, nil
}
