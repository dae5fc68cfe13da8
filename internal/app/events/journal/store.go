package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	headerWriter = "Landfall-Writer"

	// linger is a pause after each record, in which commits gather for the next one: a record costs far more than a
	// commit. A commit that arrives while the writer is idle is stored at once.
	linger = 50 * time.Millisecond
	upkeep = 10 * time.Second

	codeSequenceInFlight jetstream.ErrorCode = 10164
)

// run stores one record at a time, so that a failed write leaves no hole.
func (w *Writer) run(ctx context.Context) error {
	ticker := time.NewTicker(upkeep)
	defer ticker.Stop()
	var spare, packed []byte
	for {
		tidy := false
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
			tidy = true
		case <-w.queued:
		}
		snapshot := w.grown > w.snapshotAt || tidy && w.hasManyRecords(ctx)
		var (
			next     batch
			accepted int64
			values   map[string][]byte
			reported gaps
			due      bool
		)
		w.update(func() {
			next, accepted = w.batch, w.accepted
			w.batch = batch{frames: spare[:0], small: map[string][]byte{}}
			due, w.snapshotDue = w.snapshotDue, false
			snapshot = snapshot || due
			if snapshot {
				values = maps.Clone(w.values)
				reported = w.reported
			}
		})
		for key, value := range next.small {
			next.frames = appendWrite(next.frames, key, value)
		}
		spare = next.frames
		if len(next.frames) > 0 {
			packed = s2.Encode(packed[:cap(packed)], next.frames)
			if err := w.storeBatch(ctx, packed, next.events); err != nil {
				return err
			}
		}
		if !due {
			w.update(func() { w.safe = accepted })
		}
		if snapshot {
			if err := w.snapshot(ctx, values, reported); err != nil {
				return err
			}
			w.update(func() { w.safe = accepted })
		}
		if snapshot || tidy {
			_ = w.trim(ctx) // the next round tries again
		}
		select {
		case <-w.hurry:
		case <-time.After(linger):
		}
	}
}

func (w *Writer) storeBatch(ctx context.Context, body []byte, events int) error {
	w.grown += len(body)
	if events == 0 {
		return w.store(ctx, subjectState, body)
	}
	if err := w.store(ctx, subjectChanges, body); err != nil {
		return err
	}
	w.update(func() { w.stored = totals{w.stored.Events + int64(events), w.stored.Bytes + int64(len(body))} })
	w.markTotals()
	w.journal.announce()
	return nil
}

func (w *Writer) markTotals() {
	w.journal.log.updateMark(func(m *mark) { m.Counted, m.Totals = true, w.stored })
}

func (w *Writer) store(ctx context.Context, subject string, body []byte) error {
	before, _ := json.Marshal(w.stored) // numbers always encode
	_, err := w.journal.log.write(subject, subjectPart, body, nats.Header{headerTotals: {string(before)}},
		func(message *nats.Msg) (uint64, error) { return w.send(ctx, message) })
	return err
}

// send stores a message once, and only right after this writer's previous one. That is what stops a writer that has
// been replaced, and what makes it safe to repeat a message whose reply was lost.
func (w *Writer) send(ctx context.Context, message *nats.Msg) (uint64, error) {
	w.messages++
	mark := w.token + "-" + strconv.Itoa(w.messages)
	log := w.journal.log
	conflicts := 0
	message.Header.Set(headerWriter, mark)
	err := w.journal.retryRequest(ctx, func() error {
		sequence, err := w.publishAfter(ctx, message, w.last)
		if err == nil {
			w.last = sequence
		}
		if !isConflict(err) {
			return err
		}
		newest, readErr := log.last(ctx, anyOfWriter)
		conflicts++
		switch {
		case readErr != nil:
			return readErr
		case newest.Header.Get(headerWriter) == mark:
			w.last = newest.Sequence
			return nil
		case newest.Sequence < w.last && w.journal.embedded != nil: // the server has lost this writer's last message
			return w.journal.suspectDamage()
		case newest.Sequence > w.last || conflicts > 10: // a replica that lags may not show it at first
			return ErrTakenOver
		}
		return err
	})
	if err != nil && !errors.Is(err, ErrTakenOver) && w.journal.embedded == nil {
		err = fmt.Errorf("write to the stream %s: %w", log.name, err)
	}
	return w.last, err
}

func (w *Writer) publishAfter(ctx context.Context, message *nats.Msg, last uint64) (uint64, error) {
	log := w.journal.log
	return log.publish(ctx, message, jetstream.WithExpectLastSequenceForSubject(last, log.prefix+anyOfWriter))
}

func isConflict(err error) bool {
	var refusal *jetstream.APIError
	return errors.As(err, &refusal) &&
		(refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence || refusal.ErrorCode == codeSequenceInFlight)
}
