package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// The subjects of the log. Only the Writer publishes to those that start with "feed".
const (
	subjectChanges    = "feed.events"
	subjectState      = "feed.state"
	subjectCheckpoint = "feed.checkpoint"
	subjectPart       = "feed.part"
	subjectOthers     = "other.events"
	subjectOtherPart  = "other.part"

	anyOfWriter = "feed.*"
	anyEvents   = "*.events"
)

// ErrBacklogFull is returned by Append while the log is far past the bound, because a sink is down or no feed runs.
var ErrBacklogFull = errors.New("the backlog of events is full")

// Append adds an event that is not a change, such as a job's progress, and returns once it is stored. Any process may
// call it, and the sinks get the event in log order. A repeat of an id within two minutes is dropped.
func (j *Journal) Append(ctx context.Context, event Event) error {
	if j.isOverfull(ctx) {
		return ErrBacklogFull
	}
	if event.Time.IsZero() {
		event.Time = time.Now()
	}
	return j.append(ctx, event, event.ID)
}

func (j *Journal) append(ctx context.Context, event Event, once string) error {
	header := nats.Header{}
	if once != "" {
		header.Set(jetstream.MsgIDHeader, once)
	}
	err := j.retryRequest(ctx, func() error {
		_, err := j.log.write(subjectOthers, subjectOtherPart, s2.Encode(nil, appendEvent(nil, event)), header,
			func(message *nats.Msg) (uint64, error) { return j.log.publish(ctx, message) })
		return err
	})
	if err != nil {
		return fmt.Errorf("store an event: %w", err)
	}
	j.announce()
	return nil
}

// isOverfull reports whether the log is far larger than a full backlog. The margin allows for the snapshots and the
// history that the log also holds.
func (j *Journal) isOverfull(ctx context.Context) bool {
	j.mu.Lock()
	size := j.size
	stale := time.Since(j.sizedAt) > 5*time.Second
	j.mu.Unlock()
	if stale {
		if state, err := j.log.state(ctx); err == nil {
			j.mu.Lock()
			size = state.Bytes
			j.size, j.sizedAt = size, time.Now()
			j.mu.Unlock()
		}
	}
	return size > uint64(2*j.options.Backlog+DefaultBacklog)
}

// announce wakes the log's readers, in this process and in others. The notice may get lost, so readers also poll.
func (j *Journal) announce() {
	if j.embedded != nil || j.conn.Publish(j.Subject("appended"), nil) != nil {
		j.wake()
	}
}

func (j *Journal) wake() {
	j.mu.Lock()
	defer j.mu.Unlock()
	close(j.appended)
	j.appended = make(chan struct{})
}

// End returns a sequence that is after every event so far, and before every one to come.
func (j *Journal) End(ctx context.Context) (Sequence, error) {
	state, err := j.log.state(ctx)
	return sequenceOf(state.LastSeq+1, 0), j.explain(err)
}

// Recent returns up to limit matching changes from before a sequence, the newest first. Zero means the log's end.
func (j *Journal) Recent(ctx context.Context, before Sequence, filter Filter, limit int) ([]Event, error) {
	state, err := j.log.state(ctx)
	if err != nil {
		return nil, j.explain(err)
	}
	if end := sequenceOf(state.LastSeq+1, 0); before == 0 || before > end {
		before = end
	}
	// A stream is read forwards, so this steps back in growing strides.
	var found []Event
	stride := uint64(16)
	for to := before.record() + 1; len(found) < limit && to > max(state.FirstSeq, 1); stride = min(2*stride, 4096) {
		from := to - min(stride, to-1)
		var newest []Event
		err := j.log.scan(ctx, subjectChanges, from, func(r record) (bool, error) {
			if r.sequence >= to {
				return false, nil
			}
			events, _ := r.events() // a damaged record has none, and the Writer reports it
			for _, event := range events {
				if event.Sequence < before && filter.matches(event) {
					event.Data = slices.Clone(event.Data) // or it would keep its whole record in memory
					newest = append(newest, event)
				}
			}
			newest = newest[max(0, len(newest)-(limit-len(found))):]
			return true, nil
		})
		if err != nil {
			return nil, j.explain(err)
		}
		slices.Reverse(newest)
		found, to = append(found, newest...), from
	}
	return found, nil
}
