package journal

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A snapshot writes every value again, so that recovery can start there and the log before it can go.
// One is due after this much has been written, or twice the snapshot's own size.
const (
	leastSnapshotGap  = 32 << 20
	mostRecordsPerGap = 50_000
)

// checkpoint follows a complete snapshot.
type checkpoint struct {
	Begin  uint64 `json:"begin"`
	Totals totals `json:"totals"`
}

func (w *Writer) hasManyRecords(ctx context.Context) bool {
	state, err := w.journal.log.state(ctx)
	return err == nil && state.LastSeq > w.checkpoint+mostRecordsPerGap
}

func (w *Writer) snapshot(ctx context.Context, values map[string][]byte) error {
	// An empty record marks the beginning: the last one of this writer's may be far back.
	if err := w.store(ctx, subjectState, s2.Encode(nil, nil)); err != nil {
		return err
	}
	begin, size, left := w.last, 0, len(values)
	var frames, packed []byte
	for key, value := range values {
		frames, left = appendWrite(frames, key, value), left-1
		if len(frames) >= batchBytes || left == 0 {
			packed = s2.Encode(packed[:cap(packed)], frames)
			if err := w.store(ctx, subjectState, packed); err != nil {
				return err
			}
			frames, size = frames[:0], size+len(packed)
		}
	}
	mark, _ := json.Marshal(checkpoint{Begin: begin, Totals: w.stored}) // numbers always encode
	w.checkpoint, w.grown, w.snapshotAt = begin, 0, max(leastSnapshotGap, 2*size)
	return w.store(ctx, subjectCheckpoint, mark)
}

// trim removes the log up to a snapshot that every sink has passed. It never goes up to the newest: that leaves
// history to read, and something to recover from if a power cut takes the newest.
func (w *Writer) trim(ctx context.Context) error {
	log, needed := w.journal.log, uint64(math.MaxUint64)
	if slowest, found := w.slowest(); found {
		err := log.scan(ctx, anyEvents, slowest.record(), func(r record) (bool, error) {
			events, err := r.events()
			if len(events) > 0 && events[len(events)-1].Sequence > slowest {
				needed = append(r.parts, r.sequence)[0]
			}
			return needed == math.MaxUint64, err
		})
		if err != nil {
			return err
		}
	}
	var cut uint64
	err := log.scan(ctx, subjectCheckpoint, 0, func(r record) (bool, error) {
		var c checkpoint
		err := json.Unmarshal(r.body, &c)
		if err == nil && c.Begin < w.checkpoint && c.Begin <= needed {
			cut = c.Begin
		}
		return true, err
	})
	if err != nil || cut <= w.trimmed {
		return err
	}
	if err := log.handle.Purge(ctx, jetstream.WithPurgeSequence(cut)); err != nil {
		return err
	}
	w.trimmed = cut
	return nil
}

// recover first claims the log, so that nothing is added behind its back, and then replays it up to the claim.
func (w *Writer) recover(ctx context.Context) error {
	j := w.journal
	err := j.persist(ctx, func() error { return w.claim(ctx) })
	if err == nil {
		err = j.persist(ctx, func() error { return w.replay(ctx) })
	}
	if err != nil {
		return fmt.Errorf("recover the feed: %w", err)
	}
	return nil
}

func (w *Writer) claim(ctx context.Context) error {
	log := w.journal.log
	newest, err := log.last(ctx, anyOfWriter)
	if err != nil {
		return err
	}
	for last := newest.Sequence; ; {
		claim := &nats.Msg{Subject: log.prefix + subjectState, Data: s2.Encode(nil, nil)}
		if w.last, err = w.publishAfter(ctx, claim, last); !isConflict(err) {
			return err
		}
		// The refusal names the right sequence, which saves a round trip in the race with a writer that is busy.
		text := err.Error()
		named, parseErr := strconv.ParseUint(text[strings.LastIndex(text, " ")+1:], 10, 64)
		if parseErr != nil || named == last {
			return err
		}
		last = named
	}
}

func (w *Writer) replay(ctx context.Context) error {
	log := w.journal.log
	newest, err := log.last(ctx, subjectCheckpoint)
	if err != nil {
		return err
	}
	var from checkpoint
	if newest.Sequence != 0 && json.Unmarshal(newest.Data, &from) != nil {
		return fmt.Errorf("read record %d: %w", newest.Sequence, errDamaged)
	}
	w.checkpoint, w.stored, w.values, w.grown = from.Begin, from.Totals, map[string][]byte{}, 0
	var reached uint64
	size := 0
	err = log.scan(ctx, anyOfWriter, from.Begin, func(r record) (bool, error) {
		reached = r.sequence
		if r.subject != subjectChanges && r.subject != subjectState {
			return true, nil
		}
		if r.sequence < newest.Sequence {
			size += len(r.body)
		} else {
			w.grown += len(r.body)
		}
		return r.sequence < w.last, w.apply(r)
	})
	w.snapshotAt = max(leastSnapshotGap, 2*size)
	if err == nil && reached < w.last {
		return errors.New("the replica that answered is behind")
	}
	return err
}

func (w *Writer) apply(r record) error {
	if r.subject == subjectChanges {
		if r.before != w.stored {
			return fmt.Errorf("the log lacks events before record %d: %w", r.sequence, errDamaged)
		}
		w.stored.Bytes += int64(len(r.body))
	}
	return r.frames(func(tag byte, key, value []byte) error {
		switch tag {
		case frameEvent:
			w.stored.Events++
		case frameSet:
			w.values[string(key)] = bytes.Clone(value)
		case frameRemove:
			delete(w.values, string(key))
		}
		return nil
	})
}
