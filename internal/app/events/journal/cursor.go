package journal

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

const cursorPrefix = "sink/"

// Cursor is one sink's position in the log. While it is open, the log keeps every event that the sink has not received.
type Cursor struct {
	writer   *Writer
	name     string
	position position // guarded by the writer's lock
	// Missed counts the changes that were trimmed from the log before the sink received them. That happens while no
	// cursor of this name is open.
	Missed int64
	// Lost counts the changes in the Writer's Loss that the sink had not received.
	Lost int64
}

// position is a cursor's stored position.
type position struct {
	// After is the last event up to which all are delivered. Done holds the later events that were delivered out of order.
	After  Sequence   `json:"after"`
	Done   []Sequence `json:"done,omitempty"`
	Totals totals     `json:"totals"`
}

// Lag is the backlog of changes that a sink has not received yet.
type Lag struct {
	Events, Bytes int64
	// Full is set when the backlog has reached Options.Backlog, which makes commits wait.
	Full bool
}

// Cursor opens a sink's position. A new sink starts at the end of the log, or at its start if the log has no change yet.
// After a Loss, a sink with no position starts at the start too, since its position may have been lost.
// Open every cursor before the first commit.
func (w *Writer) Cursor(ctx context.Context, name string) (*Cursor, error) {
	c := &Cursor{writer: w, name: name}
	key := cursorPrefix + name
	saved := w.Load(cursorPrefix)
	var err error
	if saved[key] != nil || w.loss != (Loss{}) {
		known := json.Unmarshal(saved[key], &c.position) == nil
		if !known {
			c.position = position{}
		}
		w.update(func() {
			c.Lost = w.gaps.between(c.position.Totals, w.stored).Events - w.reported.between(c.position.Totals, w.stored).Events
		})
		err = w.journal.retryRequest(ctx, func() error { return c.skipTrimmed(ctx) })
		if !known {
			c.Missed = 0
		}
	} else {
		c.position.Totals = w.totals()
		if c.position.Totals.Events > 0 {
			err = w.journal.retryRequest(ctx, func() (err error) {
				c.position.After, err = w.journal.End(ctx)
				return err
			})
		}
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
	err := c.writer.journal.log.scan(ctx, subjectChanges, c.position.After.record(), func(r record) (bool, error) {
		if !r.isReadable() {
			return true, nil
		}
		oldest = r.before
		return false, nil
	})
	if err != nil {
		return err
	}
	if oldest.Events > c.position.Totals.Events {
		c.Missed = c.writer.unexplained(c.position.Totals, oldest)
		c.position.Totals = oldest
	}
	c.position.Totals = c.writer.gaps.skip(c.position.Totals)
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
	var start position
	w.update(func() { start = c.position })
	passed, stored := start.Totals, w.totals()
	return w.journal.tail(ctx, start.After.record(), func(records []record) error {
		// The server silently skips a damaged message, so changes that were stored and never arrive mean damage.
		// That holds only for the embedded server: an external one may just lag behind.
		if len(records) == 0 && w.journal.embedded != nil && w.unexplained(passed, stored) > 0 {
			return w.journal.suspectDamage()
		}
		for _, r := range records {
			events, err := r.events()
			if err != nil && r.sequence < w.claimed {
				continue // Lead has already counted this record as lost, or its first part was trimmed
			} else if err != nil || r.counted && w.unexplained(passed, r.before) > 0 {
				return w.journal.suspectDamage()
			}
			if r.counted && len(events) > 0 {
				passed = events[len(events)-1].progress
			}
			events = slices.DeleteFunc(events, func(e Event) bool { return e.Sequence <= start.After })
			if len(events) > 0 {
				if err := handle(events); err != nil {
					return err
				}
			}
		}
		stored = w.totals()
		return nil
	})
}

// suspectDamage makes the next Lead read all of the log, and the next Restart check the files.
func (j *Journal) suspectDamage() error {
	j.suspect.Store(true)
	if run := j.run(); run != nil {
		run.fail(ErrDamaged)
		return j.embedded.downError(run)
	}
	return fmt.Errorf("the stream %s: %w", j.log.name, ErrDamaged)
}

// IsDone reports whether an event was already delivered, ahead of earlier ones, before a restart.
func (c *Cursor) IsDone(event Event) bool {
	c.writer.mu.Lock()
	defer c.writer.mu.Unlock()
	return slices.Contains(c.position.Done, event.Sequence)
}

// Advance records which of the next events were delivered. The position moves up to the first one that was not.
func (c *Cursor) Advance(events []Event, done []bool) {
	c.writer.update(func() {
		inTurn := true
		for i, event := range events {
			inTurn = inTurn && done[i]
			switch {
			case inTurn:
				c.position.After = event.Sequence
				if event.progress != (totals{}) {
					c.position.Totals = c.writer.gaps.skip(event.progress)
				}
			case done[i] && !slices.Contains(c.position.Done, event.Sequence):
				c.position.Done = append(c.position.Done, event.Sequence)
			}
		}
		c.position.Done = slices.DeleteFunc(c.position.Done, func(s Sequence) bool { return s <= c.position.After })
		c.save()
	})
}

func (c *Cursor) save() {
	value, _ := json.Marshal(c.position) // numbers always encode
	c.writer.write(cursorPrefix+c.name, value)
	c.writer.accept()
}

// Lag returns how far the cursor is behind.
func (c *Cursor) Lag() Lag {
	c.writer.mu.Lock()
	defer c.writer.mu.Unlock()
	return c.writer.lag(c.position)
}

func (w *Writer) lag(p position) Lag {
	bytes := max(0, w.stored.Bytes-p.Totals.Bytes-w.gaps.between(p.Totals, w.stored).Bytes)
	return Lag{Events: w.unexplained(p.Totals, w.stored), Bytes: bytes, Full: bytes >= w.journal.options.Backlog}
}

// Abandoned returns how many changes wait for each sink that has a stored position but no open cursor.
func (w *Writer) Abandoned() map[string]int64 {
	saved := w.Load(cursorPrefix)
	waiting := map[string]int64{}
	w.mu.Lock()
	defer w.mu.Unlock()
	for key, value := range saved {
		var p position
		if name := strings.TrimPrefix(key, cursorPrefix); w.cursors[name] == nil && json.Unmarshal(value, &p) == nil {
			waiting[name] = w.lag(p).Events
		}
	}
	return waiting
}

func (w *Writer) isFull() bool {
	for _, c := range w.cursors {
		if w.lag(c.position).Full {
			return true
		}
	}
	return false
}

func (w *Writer) slowest() (after Sequence, found bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range w.cursors {
		if !found || c.position.After < after {
			after, found = c.position.After, true
		}
	}
	return after, found
}
