package terminal

import (
	"context"
	"time"
)

// NotifyResize ticks regularly, because Windows has no signal for a resized console.
func NotifyResize(context.Context) <-chan time.Time { return time.Tick(250 * time.Millisecond) }
