package journal

import "context"

// gap is a part of the log that cannot be read.
type gap struct {
	// After and Before are the sequences of the Writer's records on either side.
	After  uint64 `json:"after"`
	Before uint64 `json:"before"`
	// Records counts the messages between them that are missing or damaged.
	Records int64 `json:"records"`
	// From and To are the totals on either side.
	From totals `json:"from"`
	To   totals `json:"to"`
}

func (g gap) contains(other gap) bool { return g.After <= other.After && other.Before <= g.Before }

type gaps []gap

// between returns how much of the log between two totals is in gaps.
func (all gaps) between(from, to totals) (lost totals) {
	for _, g := range all {
		lost.Events += max(0, min(g.To.Events, to.Events)-max(g.From.Events, from.Events))
		lost.Bytes += max(0, min(g.To.Bytes, to.Bytes)-max(g.From.Bytes, from.Bytes))
	}
	return lost
}

// skip moves totals past the gaps that follow them directly.
func (all gaps) skip(at totals) totals {
	for _, g := range all {
		if g.From.Events <= at.Events && at.Events < g.To.Events {
			at = g.To
		}
	}
	return at
}

// beyond returns how much g has lost that these gaps do not cover. Further damage can make a known gap grow.
func (all gaps) beyond(g gap) (records, events int64) {
	records = g.Records
	for _, known := range all {
		if g.contains(known) {
			records -= known.Records
		}
	}
	return max(0, records), g.To.Events - g.From.Events - all.between(g.From, g.To).Events
}

// Loss is what damage has taken from the log, and has not been reported yet. The zero value means nothing.
type Loss struct {
	// Changes counts the changes that are gone. With Uncounted there may have been more, at the log's end.
	Changes   int64
	Uncounted bool
	// Records counts the log's messages that are gone. Beside changes they held last states, positions and job events.
	Records int64
	// Stale is set if readable records follow the damage. The Writer's values may then be inconsistent, since a write
	// in the middle is missing. Otherwise the values are all as they were at one earlier moment.
	Stale bool
}

// Loss returns what Lead found to be lost. Every Lead finds it again until one has called Acknowledge.
func (w *Writer) Loss() Loss { return w.loss }

// Acknowledge stores that the loss has been reported, after all commits so far. Open every cursor first.
func (w *Writer) Acknowledge(ctx context.Context) error {
	w.update(func() {
		w.reported, w.snapshotDue = w.gaps, true
		w.accept()
	})
	return w.Flush(ctx)
}
