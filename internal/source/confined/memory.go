package confined

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// outOfMemory is how Go's runtime words it, too.
const outOfMemory = "out of memory"

// confine sets the limits of this process. It cannot be undone.
func confine() error {
	runtime.GOMAXPROCS(2)
	// The collector works harder near this, so that garbage alone does not end the process.
	debug.SetMemoryLimit(mostMemory / 2)
	// The first timer makes the runtime open its poller, which restrict would forbid.
	go watchMemory(time.NewTicker(5 * time.Millisecond))
	return restrict()
}

// watchMemory is the limit on systems whose kernel sets none. The runtime counts an allocation before it is filled.
func watchMemory(ticker *time.Ticker) {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for range ticker.C {
		metrics.Read(samples)
		if samples[0].Value.Uint64()-samples[1].Value.Uint64() > mostMemory {
			fmt.Fprintln(os.Stderr, outOfMemory)
			os.Exit(1)
		}
	}
}
