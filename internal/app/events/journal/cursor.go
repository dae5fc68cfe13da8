package journal

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

const cursorPrefix = "sink/"

// Cursor is one sink's place in the log. While it is open, the log keeps what it has not passed.
type Cursor struct {
	writer *Writer
	name   string
	place  place // guarded by the writer's lock
	// Missed is how many changes left the start of the log before the cursor had passed them, as they do while no
	// cursor of this name is open.
	Missed int64
	// Lost is how many changes of the Writer's Loss the cursor had not passed.
	Lost int64
}

type place struct {
	// After is the last event before which all are done, and Done holds later ones that are.
	After  Sequence   `json:"after"`
	Done   []Sequence `json:"done,omitempty"`
	Totals totals     `json:"totals"`
}

// Lag is what a sink has yet to take of the changes.
type Lag struct {
	Events, Bytes int64
	// Full is set at the bound, where commits wait.
	Full bool
}

// Cursor opens a sink's place. A new name starts at the log's end, or at its start if it has no change yet.
// After a Loss it starts at the start too, since its place may be among what was lost. Open every cursor before the
// first commit.
func (w *Writer) Cursor(ctx context.Context, name string) (*Cursor, error) {
	c, key := &Cursor{writer: w, name: name}, cursorPrefix+name
	saved := w.Load(cursorPrefix)
	var err error
	if saved[key] != nil || w.loss != (Loss{}) {
		known := json.Unmarshal(saved[key], &c.place) == nil
		if !known {
			c.place = place{}
		}
		w.update(func() {
			c.Lost = w.gaps.between(c.place.Totals, w.stored).Events - w.reported.between(c.place.Totals, w.stored).Events
		})
		err = w.journal.retryRequest(ctx, func() error { return c.skipTrimmed(ctx) })
		if !known {
			c.Missed = 0
		}
	} else if c.place.Totals = w.totals(); c.place.Totals.Events > 0 {
		err = w.journal.retryRequest(ctx, func() (err error) {
			c.place.After, err = w.journal.End(ctx)
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	w.update(func() {
		w.cursors[name] = c
		c.save()
	})
	return c, nil
}

func (w *Writer) totals() totals {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.stored
}

// skipTrimmed moves the cursor up to the first change that can be read.
func (c *Cursor) skipTrimmed(ctx context.Context) error {
	oldest := c.writer.totals()
	err := c.writer.journal.log.scan(ctx, subjectChanges, c.place.After.record(), func(r record) (bool, error) {
		if !r.isReadable() {
			return true, nil
		}
		oldest = r.before
		return false, nil
	})
	if err != nil {
		return err
	}
	if oldest.Events > c.place.Totals.Events {
		c.Missed, c.place.Totals = c.writer.unexplained(c.place.Totals, oldest), oldest
	}
	c.place.Totals = c.writer.gaps.skip(c.place.Totals)
	return nil
}

// unexplained counts the changes between two totals that are in none of the gaps.
func (w *Writer) unexplained(from, to totals) int64 {
	return max(0, to.Events-from.Events-w.gaps.between(from, to).Events)
}

// Read hands over the events that are not done, in order and a few at a time, until the context ends or handle fails.
// It steps over the gaps that Lead found, and ends with ErrDamaged at any other.
func (c *Cursor) Read(ctx context.Context, handle func([]Event) error) error {
	w := c.writer
	var start place
	w.update(func() { start = c.place })
	passed, stored := start.Totals, w.totals()
	return w.journal.tail(ctx, start.After.record(), func(records []record) error {
		// The server skips a damaged message without a word. An external one may only be behind with the newest.
		if len(records) == 0 && w.journal.embedded != nil && w.unexplained(passed, stored) > 0 {
			return w.journal.suspectDamage()
		}
		for _, r := range records {
			events, err := r.events()
			if err != nil && r.sequence < w.claimed {
				continue // Lead has counted it, or else its start was trimmed
			} else if err != nil || r.counted && w.unexplained(passed, r.before) > 0 {
				return w.journal.suspectDamage()
			}
			if r.counted && len(events) > 0 {
				passed = events[len(events)-1].progress
			}
			if events = slices.DeleteFunc(events, func(e Event) bool { return e.Sequence <= start.After }); len(events) > 0 {
				if err := handle(events); err != nil {
					return err
				}
			}
		}
		stored = w.totals()
		return nil
	})
}

// suspectDamage has the next Lead read all of the log, and the next Restart check the files.
func (j *Journal) suspectDamage() error {
	j.suspect.Store(true)
	if run := j.run(); run != nil {
		run.fail(ErrDamaged)
		return j.embedded.failure(run)
	}
	return fmt.Errorf("the stream %s: %w", j.log.name, ErrDamaged)
}

// IsDone reports whether an event was done out of turn before a restart.
func (c *Cursor) IsDone(event Event) bool {
	c.writer.mu.Lock()
	defer c.writer.mu.Unlock()
	return slices.Contains(c.place.Done, event.Sequence)
}

// Advance records which of the next events are done.
func (c *Cursor) Advance(events []Event, done []bool) {
	c.writer.update(func() {
		inTurn := true
		for i, event := range events {
			switch inTurn = inTurn && done[i]; {
			case inTurn:
				c.place.After = event.Sequence
				if event.progress != (totals{}) {
					c.place.Totals = c.writer.gaps.skip(event.progress)
				}
			case done[i] && !slices.Contains(c.place.Done, event.Sequence):
				c.place.Done = append(c.place.Done, event.Sequence)
			}
		}
		c.place.Done = slices.DeleteFunc(c.place.Done, func(s Sequence) bool { return s <= c.place.After })
		c.save()
	})
}

func (c *Cursor) save() {
	value, _ := json.Marshal(c.place) // numbers always encode
	c.writer.write(cursorPrefix+c.name, value)
	c.writer.accept()
}

// Lag returns how far the cursor is behind.
func (c *Cursor) Lag() Lag {
	c.writer.mu.Lock()
	defer c.writer.mu.Unlock()
	return c.writer.lag(c.place)
}

func (w *Writer) lag(p place) Lag {
	bytes := max(0, w.stored.Bytes-p.Totals.Bytes-w.gaps.between(p.Totals, w.stored).Bytes)
	return Lag{Events: w.unexplained(p.Totals, w.stored), Bytes: bytes, Full: bytes >= w.journal.options.Backlog}
}

// Abandoned returns how many changes wait for each sink that has a place but no open cursor.
func (w *Writer) Abandoned() map[string]int64 {
	saved, waiting := w.Load(cursorPrefix), map[string]int64{}
	w.mu.Lock()
	defer w.mu.Unlock()
	for key, value := range saved {
		var p place
		if name := strings.TrimPrefix(key, cursorPrefix); w.cursors[name] == nil && json.Unmarshal(value, &p) == nil {
			waiting[name] = w.lag(p).Events
		}
	}
	return waiting
}

func (w *Writer) isFull() bool {
	for _, c := range w.cursors {
		if w.lag(c.place).Full {
			return true
		}
	}
	return false
}

func (w *Writer) slowest() (after Sequence, found bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range w.cursors {
		if !found || c.place.After < after {
			after, found = c.place.After, true
		}
	}
	return after, found
}
