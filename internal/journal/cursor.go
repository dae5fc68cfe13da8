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
	// Missed is how many changes left the log while no cursor of this name was open.
	Missed int64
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
// Open every cursor before the first commit.
func (w *Writer) Cursor(ctx context.Context, name string) (*Cursor, error) {
	c, key := &Cursor{writer: w, name: name}, cursorPrefix+name
	saved := w.Load(cursorPrefix)
	var err error
	if saved[key] != nil {
		if json.Unmarshal(saved[key], &c.place) != nil {
			return nil, fmt.Errorf("read the position of the sink %s: %w", name, errDamaged)
		}
		err = w.journal.persist(ctx, func() error { return c.skipTrimmed(ctx) })
	} else if c.place.Totals = w.totals(); c.place.Totals.Events > 0 {
		err = w.journal.persist(ctx, func() (err error) {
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

func (c *Cursor) skipTrimmed(ctx context.Context) error {
	next, err := c.writer.journal.log.fetch(ctx, subjectChanges, c.place.After.record(), 1)
	if err != nil {
		return err
	}
	oldest := c.writer.totals()
	if len(next) > 0 {
		oldest = next[0].before
	}
	if oldest.Events > c.place.Totals.Events {
		c.Missed, c.place.Totals = oldest.Events-c.place.Totals.Events, oldest
	}
	return nil
}

// Read hands over the events that are not done, in order and a few at a time, until the context ends or handle fails.
func (c *Cursor) Read(ctx context.Context, handle func([]Event) error) error {
	var start place
	c.writer.update(func() { start = c.place })
	return c.writer.journal.tail(ctx, start.After, handle)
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
					c.place.Totals = event.progress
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
	bytes := max(0, w.stored.Bytes-p.Totals.Bytes)
	return Lag{Events: max(0, w.stored.Events-p.Totals.Events), Bytes: bytes, Full: bytes >= w.journal.options.Backlog}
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
