package journal

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
)

// replay reads the log into values, and notes the gaps on the way.
type replay struct {
	// reported holds the gaps that an earlier Writer has dealt with.
	reported gaps

	values map[string][]byte
	stored totals
	gaps   gaps
	loss   Loss
	// snapshotBytes is the size of the newest snapshot, and grown that of the records since.
	snapshotBytes, grown int

	// reached is the sequence of the last record that was read, and counted that of the last one with totals.
	// missing is how many records were absent or unreadable since counted.
	reached, counted uint64
	missing          int64
	inSnapshot       bool
}

// replay starts at the newest snapshot if the log is whole. If not, it reads all of the log, to count what is lost
// and to take from an earlier snapshot what the newest lacks.
func (w *Writer) replay(ctx context.Context) error {
	j := w.journal
	checkpoints, err := w.checkpoints(ctx)
	if err != nil {
		return err
	}
	state, err := j.log.state(ctx)
	if err != nil {
		return err
	}
	var newest checkpoint
	if len(checkpoints) > 0 {
		newest = checkpoints[len(checkpoints)-1]
	}
	// Trimming leaves two checkpoints, so a log with fewer has never been trimmed.
	trimmed := len(checkpoints) > 1
	startIsKept := (trimmed || state.FirstSeq == 1) && max(newest.Begin, 1) >= state.FirstSeq
	whole := state.NumDeleted == 0 && startIsKept && !j.suspect.Load()
	var p *replay
	if whole {
		p = &replay{reported: newest.Gaps, stored: newest.Totals, reached: max(newest.Begin, 1) - 1}
		if err := p.read(ctx, w, false); err != nil {
			return err
		}
	}
	if !whole || len(p.gaps) > 0 {
		p = &replay{reported: newest.Gaps}
		if err := p.read(ctx, w, trimmed); err != nil {
			return err
		}
	}
	j.suspect.Store(false)
	w.checkpoint = newest.Begin
	w.values = p.values
	w.stored = p.stored
	w.grown = p.grown
	w.snapshotAt = max(leastSnapshotGap, 2*p.snapshotBytes)
	w.gaps, w.loss = p.gaps, p.loss
	w.reported = slices.DeleteFunc(newest.Gaps, func(g gap) bool { return g.Before < state.FirstSeq })
	return nil
}

// checkpoints returns the checkpoints that can be read, the oldest first.
func (w *Writer) checkpoints(ctx context.Context) (all []checkpoint, err error) {
	err = w.journal.log.scan(ctx, subjectCheckpoint, 0, func(r record) (bool, error) {
		if c := (checkpoint{}); json.Unmarshal(r.body, &c) == nil {
			all = append(all, c)
		}
		return true, nil
	})
	return all, err
}

// read replays the log up to the Writer's claim. If the log was trimmed, the records before its first are not a loss.
func (p *replay) read(ctx context.Context, w *Writer, trimmed bool) error {
	p.values = map[string][]byte{}
	p.counted = p.reached
	err := w.journal.log.scan(ctx, ">", p.reached+1, func(r record) (bool, error) {
		p.missing += int64(r.sequence - p.reached - 1)
		if p.counted == 0 && r.counted && r.sequence > 1 && (trimmed || r.beginsSnapshot()) {
			p.stored, p.missing = r.before, 0
		}
		p.reached = r.sequence
		p.take(r)
		return r.sequence < w.last, nil
	})
	if err != nil {
		return err
	} else if p.reached < w.last {
		return errors.New("the replica that answered is behind")
	}
	// Records that are missing at the end have no later record to give their totals, so the stream's mark is asked.
	end := w.journal.log.mark()
	if end.Totals.Events < p.stored.Events {
		end.Totals = p.stored
	}
	if p.closeGap(w.last, end.Totals) {
		p.loss.Uncounted = !end.Counted
	}
	return nil
}

func (p *replay) take(r record) {
	if !r.isReadable() {
		p.missing++
		return
	}
	if r.counted {
		p.loss.Stale = p.closeGap(r.sequence, r.before) || p.loss.Stale
	}
	switch {
	case r.beginsSnapshot():
		p.inSnapshot = true
		p.snapshotBytes = 0
		p.grown = 0
	case r.subject == subjectChanges:
		p.inSnapshot = false
		p.grown = p.grown + len(r.body)
		p.stored.Bytes = p.stored.Bytes + int64(len(r.body))
		p.apply(r)
	case r.subject == subjectCheckpoint, r.subject == subjectState && !r.counted: // a state record with no totals is a claim
		p.inSnapshot = false
	case r.subject == subjectState && p.inSnapshot:
		// A snapshot holds the states that lost changes led to. After a loss it is skipped, so that the watches see a
		// difference and report those changes again.
		p.snapshotBytes += len(r.body)
		if p.loss.Changes == 0 {
			p.apply(r)
		}
	case r.subject == subjectState:
		p.grown += len(r.body)
		p.apply(r)
	}
}

// closeGap records the gap before a record, if there is one. It reports whether any of that loss is still unreported.
func (p *replay) closeGap(sequence uint64, before totals) bool {
	g := gap{After: p.counted, Before: sequence, Records: p.missing, From: p.stored, To: before}
	p.counted = sequence
	p.missing = 0
	p.stored = before
	if g.Records == 0 && g.To.Events <= g.From.Events {
		return false
	}
	p.gaps = append(p.gaps, g)
	records, changes := p.reported.beyond(g)
	p.loss.Records = p.loss.Records + records
	p.loss.Changes = p.loss.Changes + max(0, changes)
	return records > 0 || changes > 0
}

func (p *replay) apply(r record) {
	_ = r.frames(func(tag byte, key, value []byte) error { // it is readable
		switch tag {
		case frameEvent:
			p.stored.Events++
		case frameSet:
			p.values[string(key)] = bytes.Clone(value)
		case frameRemove:
			delete(p.values, string(key))
		}
		return nil
	})
}
