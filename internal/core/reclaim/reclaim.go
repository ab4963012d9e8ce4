// Package reclaim keeps the dead copies of a huge value from adding up. The collector
// lets the heap double first, so by itself it would hold several of them at once.
package reclaim

import (
	"runtime/debug"
	"runtime/metrics"
)

const (
	huge = 4 << 20
	// A collection takes time by the size of the heap, so a value must be this share of it to be worth one.
	share = 8
)

// Before gives garbage back to the system if so many bytes, which the caller is about to take, are a large part of the heap.
func Before(bytes int) {
	if bytes >= huge {
		collect(uint64(bytes))
	}
}

func collect(bytes uint64) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	if metrics.Read(live); bytes >= live[0].Value.Uint64()/share {
		// To collect is not enough: the next copy is often a little too large for the room that the last one left.
		debug.FreeOSMemory()
	}
}
