package journal

import (
	"context"
	"encoding/json"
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
	// Gaps are those whose loss has been reported.
	Gaps gaps `json:"gaps,omitempty"`
}

func (w *Writer) hasManyRecords(ctx context.Context) bool {
	state, err := w.journal.log.state(ctx)
	return err == nil && state.LastSeq > w.checkpoint+mostRecordsPerGap
}

func (w *Writer) snapshot(ctx context.Context, values map[string][]byte, reported gaps) error {
	// An empty record marks where the snapshot begins, because this writer's previous record may be far back in the log.
	if err := w.store(ctx, subjectState, s2.Encode(nil, nil)); err != nil {
		return err
	}
	begin, size, left := w.last, 0, len(values)
	var frames, packed []byte
	for key, value := range values {
		frames = appendWrite(frames, key, value)
		left = left - 1
		if len(frames) >= batchBytes || left == 0 {
			packed = s2.Encode(packed[:cap(packed)], frames)
			if err := w.store(ctx, subjectState, packed); err != nil {
				return err
			}
			frames, size = frames[:0], size+len(packed)
		}
	}
	mark, _ := json.Marshal(checkpoint{Begin: begin, Totals: w.stored, Gaps: reported}) // numbers always encode
	w.checkpoint = begin
	w.grown = 0
	w.snapshotAt = max(leastSnapshotGap, 2*size)
	return w.store(ctx, subjectCheckpoint, mark)
}

// trim removes the log up to a snapshot that every sink has passed. It never goes up to the newest: that leaves
// history to read, and something to recover from if a power cut takes the newest.
func (w *Writer) trim(ctx context.Context) error {
	log := w.journal.log
	needed := uint64(math.MaxUint64)
	if slowest, found := w.slowest(); found {
		err := log.scan(ctx, anyEvents, slowest.record(), func(r record) (bool, error) {
			events, _ := r.events() // a damaged record has none
			if len(events) > 0 && events[len(events)-1].Sequence > slowest {
				needed = append(r.parts, r.sequence)[0]
			}
			return needed == math.MaxUint64, nil
		})
		if err != nil {
			return err
		}
	}
	var cut uint64
	checkpoints, err := w.checkpoints(ctx)
	for _, c := range checkpoints {
		if c.Begin < w.checkpoint && c.Begin <= needed {
			cut = c.Begin
		}
	}
	if err != nil || cut <= w.trimmed {
		return err
	}
	ctx, cancel := w.journal.limit(ctx)
	defer cancel()
	if err := log.handle.Purge(ctx, jetstream.WithPurgeSequence(cut)); err != nil {
		return err
	}
	w.trimmed = cut
	return nil
}

// recover first claims the log, so that no earlier Writer can add to it, and then replays it up to the claim.
func (w *Writer) recover(ctx context.Context) error {
	j := w.journal
	err := j.retryRequest(ctx, func() error { return w.claim(ctx) })
	if err == nil {
		err = j.retryRequest(ctx, func() error { return w.replay(ctx) })
	}
	if err != nil {
		return fmt.Errorf("recover the feed: %w", err)
	}
	w.claimed = w.last
	w.markTotals()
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
		w.last, err = w.publishAfter(ctx, claim, last)
		if !isConflict(err) {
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
