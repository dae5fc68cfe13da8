package journal

import (
	"context"
	"slices"
	"time"
)

// The reasons of a GapError.
const (
	GapTrimmed = "trimmed"
	GapDamaged = "damaged"
	GapUnknown = "unknown"
)

// GapError ends Follow where the log may lack changes that the follower has not had.
type GapError struct {
	Reason string
	// Resume is the sequence to follow from, for the changes after the gap.
	Resume Sequence
}

func (e *GapError) Error() string {
	return map[string]string{
		GapTrimmed: "the change log no longer goes back to that sequence, so changes may be missing here",
		GapDamaged: "a part of the change log was damaged, so changes may be missing here",
		GapUnknown: "the change log has never reached that sequence, so it is another log; its oldest changes follow",
	}[e.Reason]
}

// Follow calls handle for each matching change after a sequence, in order, and waits for more until the context
// ends, handle fails or it meets a gap, which is a *GapError. Zero starts at the oldest change that the log still has.
func (j *Journal) Follow(ctx context.Context, after Sequence, filter Filter, handle func(Event) error) error {
	f := &follower{journal: j, after: after}
	if err := j.retryRequest(ctx, func() error { return f.start(ctx) }); err != nil {
		return err
	} else if f.gap != nil {
		return f.gap
	}
	return j.tail(ctx, after.record(), func(records []record) error {
		if len(records) == 0 && len(f.holes) > 0 {
			return &GapError{GapDamaged, sequenceOf(slices.Max(f.holes)+1, 0)}
		}
		for _, r := range records {
			events, err := f.pass(ctx, r)
			for _, event := range events {
				if err == nil && event.Sequence > after && filter.matches(event) {
					err = handle(event)
				}
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

type follower struct {
	journal *Journal
	after   Sequence
	gap     *GapError
	// holes are the missing messages that lie ahead.
	holes []uint64
	// last is the last record of changes that was read, and passed the count of changes up to its end.
	last   uint64
	passed int64
}

func (f *follower) start(ctx context.Context) error {
	log := f.journal.log
	state, err := log.stateWithHoles(ctx)
	if err != nil {
		return err
	}
	from := max(f.after.record(), 1)
	oldest := sequenceOf(state.FirstSeq, 0)
	f.holes = slices.DeleteFunc(state.Deleted, func(hole uint64) bool { return hole < from })
	if from > state.LastSeq+1 {
		f.gap = &GapError{GapUnknown, oldest}
	} else if f.after != 0 && from < state.FirstSeq {
		f.gap = &GapError{GapTrimmed, oldest}
	}
	return nil
}

// pass returns a record's events, or a *GapError if changes are missing before it. For the first record it goes by
// the holes in the stream. After that it compares totals, which count the missing changes exactly.
func (f *follower) pass(ctx context.Context, r record) ([]Event, error) {
	if r.subject != subjectChanges {
		return nil, nil
	}
	events, err := r.events()
	if err != nil {
		return nil, &GapError{GapDamaged, sequenceOf(r.sequence+1, 0)}
	}
	ahead, _ := slices.BinarySearch(f.holes, r.sequence)
	if f.last == 0 && ahead > 0 || f.last != 0 && r.before.Events > f.passed {
		gap := &GapError{GapDamaged, sequenceOf(r.sequence, 0)}
		if state, err := f.journal.log.state(ctx); err == nil && f.last != 0 && f.last < state.FirstSeq {
			gap.Reason = GapTrimmed // the follower was slow
		}
		return nil, gap
	}
	f.holes = f.holes[ahead:]
	f.last = r.sequence
	f.passed = r.before.Events + int64(len(events))
	return events, nil
}

// tail calls handle with the records of events from a sequence on, a few at a time. Each time that it reaches the end
// of the log, it calls handle with no records, and then waits for more.
func (j *Journal) tail(ctx context.Context, from uint64, handle func([]record) error) error {
	for {
		j.mu.Lock()
		appended := j.appended
		j.mu.Unlock()
		var records []record
		err := j.retryRequest(ctx, func() (err error) {
			records, err = j.log.fetch(ctx, anyEvents, from, 256)
			return err
		})
		if err == nil {
			err = handle(records)
		}
		if err != nil {
			return err
		}
		if len(records) > 0 {
			from = records[len(records)-1].sequence + 1
			continue
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-appended:
		case <-time.After(time.Second):
		}
	}
}
