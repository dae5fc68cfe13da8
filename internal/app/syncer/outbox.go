package syncer

import (
	"sync/atomic"
	"time"
)

const (
	mostUnsent = 100
	// sendPatience is how long the end of a sync waits for its last reports.
	sendPatience = 10 * time.Second
)

// outbox sends reports beside the loop, and in order, so that a commit's last status is the true one.
type outbox struct {
	unsent atomic.Int32
	// last is closed once all have been sent.
	last chan struct{}
}

// add reports whether there was room.
func (o *outbox) add(send func()) bool {
	if o.unsent.Load() >= mostUnsent {
		return false
	}
	o.unsent.Add(1)
	before, done := o.last, make(chan struct{})
	o.last = done
	go func() {
		defer close(done)
		defer o.unsent.Add(-1)
		if before != nil {
			<-before
		}
		send()
	}()
	return true
}

func (o *outbox) wait() {
	if o.last == nil {
		return
	}
	select {
	case <-o.last:
	case <-time.After(sendPatience):
	}
}
