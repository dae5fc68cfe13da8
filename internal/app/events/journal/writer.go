package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync"
)

// ErrTakenOver ends a Writer once another has begun.
var ErrTakenOver = errors.New("another process has taken the feed over")

var errClosed = errors.New("the journal's writer is closed")

const (
	// A commit waits while this much is queued for the next record.
	batchBytes  = 512 << 10
	batchEvents = 1<<indexBits - 1
	// Damage to a file takes whole records, so a state folder has small ones. A write to external servers costs more.
	embeddedBatchEvents = 32
)

// Writer is the only writer of the feed's state, which is a map of values and the events that are stored with their
// changes. One process at a time has a Writer. It is safe for concurrent use.
type Writer struct {
	journal *Journal
	token   string
	abort   context.CancelCauseFunc
	// queued is signalled when there is something to store, and hurry when a caller is waiting for that.
	queued, hurry chan struct{}
	done          chan struct{}

	// claimed is the sequence of this Writer's first message. gaps and loss are what Lead found in the log before it.
	claimed uint64
	gaps    gaps
	loss    Loss

	// Only the goroutine that stores uses these.
	last       uint64 // the sequence of the newest message on a "feed" subject
	messages   int
	checkpoint uint64 // where the newest snapshot begins
	grown      int    // bytes since then
	snapshotAt int
	trimmed    uint64

	mu      sync.Mutex
	changed *sync.Cond
	values  map[string][]byte
	cursors map[string]*Cursor
	batch   batch
	stored  totals
	// reported holds the gaps for the next checkpoint, and snapshotDue asks for one at once.
	reported    gaps
	snapshotDue bool
	// accepted counts commits, and safe those that are stored.
	accepted, safe int64
	err            error
}

type batch struct {
	frames []byte
	events int
	// small holds the values that change with nearly every commit, so that a record has each only once.
	small map[string][]byte
}

// Lead takes the feed over: it ends any earlier Writer, here or elsewhere, and recovers all that was stored.
// The context covers only this call.
func (j *Journal) Lead(ctx context.Context) (*Writer, error) {
	w := &Writer{
		journal: j, token: rand.Text(), snapshotAt: leastSnapshotGap,
		queued: make(chan struct{}, 1), hurry: make(chan struct{}, 1), done: make(chan struct{}),
		values: map[string][]byte{}, cursors: map[string]*Cursor{}, batch: batch{small: map[string][]byte{}},
	}
	w.changed = sync.NewCond(&w.mu)
	run := j.run()
	if err := w.recover(ctx); err != nil {
		return nil, err
	}
	ctx, w.abort = context.WithCancelCause(context.WithoutCancel(ctx))
	go func() {
		if run != nil {
			// The next server may find less in the files than this Writer remembers.
			defer context.AfterFunc(run.failed, func() { w.abort(j.embedded.downError(run)) })()
		}
		err := w.run(ctx)
		w.update(func() { w.err = err })
		close(w.done)
	}()
	return w, nil
}

// Load returns the values whose keys start with prefix, after all commits so far.
func (w *Writer) Load(prefix string) map[string][]byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	found := map[string][]byte{}
	for key, value := range w.values {
		if strings.HasPrefix(key, prefix) {
			found[key] = value
		}
	}
	return found
}

// Commit queues writes, and an event unless it is nil, to be stored atomically. A nil value removes its key.
// With an event, it waits while a sink's backlog is at its bound.
func (w *Writer) Commit(ctx context.Context, event *Event, writes map[string][]byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	mostEvents := batchEvents
	if w.journal.embedded != nil {
		mostEvents = embeddedBatchEvents
	}
	err := w.await(ctx, func() bool {
		return len(w.batch.frames) < batchBytes && w.batch.events < mostEvents && (event == nil || !w.isFull())
	})
	if err != nil {
		return err
	}
	if event != nil {
		w.batch.frames = appendEvent(w.batch.frames, *event)
		w.batch.events++
	}
	for key, value := range writes {
		w.write(key, value)
	}
	w.accept()
	return nil
}

func (w *Writer) write(key string, value []byte) {
	if value == nil {
		delete(w.values, key)
	} else {
		w.values[key] = value
	}
	if len(value) < 256 {
		w.batch.small[key] = value
	} else {
		delete(w.batch.small, key)
		w.batch.frames = appendWrite(w.batch.frames, key, value)
	}
}

func (w *Writer) accept() {
	w.accepted++
	signal(w.queued)
}

func signal(listener chan<- struct{}) {
	select {
	case listener <- struct{}{}:
	default:
	}
}

// await waits, with the lock held, until a condition holds or the writer or the context ends.
func (w *Writer) await(ctx context.Context, condition func() bool) error {
	if w.err == nil && condition() {
		return nil
	}
	signal(w.hurry)
	defer context.AfterFunc(ctx, func() { w.update(func() {}) })()
	for w.err == nil && !condition() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		w.changed.Wait()
	}
	return w.err
}

func (w *Writer) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	w.changed.Broadcast()
}

// Flush waits until all commits so far are stored.
func (w *Writer) Flush(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	accepted := w.accepted
	return w.await(ctx, func() bool { return w.safe >= accepted })
}

// Done is closed when the writer has failed or is closed. Close then says why.
func (w *Writer) Done() <-chan struct{} { return w.done }

// Close stores what is queued, for as long as the context allows.
func (w *Writer) Close(ctx context.Context) error {
	err := w.Flush(ctx)
	w.abort(errClosed)
	<-w.done
	return err
}
