// Package gctune keeps a heap of large texts from doubling between collections.
//
// By default Go lets the heap grow by its live size, to spread the cost of marking it. That cost comes only from the
// part that holds pointers, so a heap that is mostly manifests' text can be collected far more often at little cost.
package gctune

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	defaultPercent = 100
	leastPercent   = 5
	// leastHeadroom leaves a small heap to the default.
	leastHeadroom = 12 << 20
)

// Start sets the collector's target anew after each collection, until other code sets one. $GOGC turns it off.
func Start() {
	if os.Getenv("GOGC") == "" {
		afterNextCollection(defaultPercent)
	}
}

func afterNextCollection(current int) {
	// An object with a pointer is never batched with others, so the next collection frees it.
	runtime.AddCleanup(new(*int), func(current int) {
		samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}, {Name: "/gc/gogc:percent"}}
		metrics.Read(samples)
		if samples[2].Value.Uint64() != uint64(current) {
			return
		}
		next := percentFor(samples[0].Value.Uint64(), samples[1].Value.Uint64())
		if next != current {
			debug.SetGCPercent(next)
		}
		afterNextCollection(next)
	}, current)
}

// percentFor lets the heap grow by as much as the collector has to scan.
func percentFor(live, scanned uint64) int {
	return int(min(defaultPercent, max(leastPercent, 100*max(scanned, leastHeadroom)/max(live, 1))))
}
