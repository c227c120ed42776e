package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// staysOpen is set by a command that waits beside a person's work for hours. It gives up some speed to stay small.
var staysOpen atomic.Bool

// paceCollector sets how far the heap may grow between collections. The first waits for 24 MiB, which most commands
// never reach. After that the heap may double, as is usual, until it is large: then it may grow by an eighth.
func paceCollector() {
	debug.SetGCPercent(600)
	afterEachCollection(func() {
		large := uint64(100 << 20)
		if staysOpen.Load() {
			large = 32 << 20
		}
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		if live[0].Value.Uint64() > large {
			debug.SetGCPercent(12)
		} else {
			debug.SetGCPercent(100)
		}
	})
}

func afterEachCollection(f func()) {
	garbage := new([64]byte)
	runtime.AddCleanup(garbage, func(struct{}) {
		f()
		afterEachCollection(f)
	}, struct{}{})
}
