package check

import (
	"slices"
	"time"
)

const (
	// A check fails at its third setback among the last fifteen answers. A setback is a bad answer, or a run of lost ones.
	setbacksToFail = 3
	window         = 15
	// A check passes after three good answers, or five after a setback. With these numbers it cannot keep relapsing for ever
	// without either passing or failing.
	goodToPass    = 3
	goodToRecover = 5
	// lostToFail is the least number of lost answers in a row that fail a check, however short the patience.
	lostToFail = 3
	// noDataLimit is how long a query may have no data. Prometheus has to discover a new pod, and a rate then needs two
	// scrapes, which by default are a minute apart.
	noDataLimit = 5 * time.Minute
)

// Tally weighs the answers of one pod, or to one query. The zero value has had none, and neither passes nor fails.
type Tally struct {
	// recent holds the last answers that were Good or Inconclusive, and Bad for each setback.
	recent []Outcome
	last   Outcome
	// lost counts the latest answers that were Lost. silentSince is zero unless the latest was Lost or NoData.
	lost                   int
	lostSince, silentSince time.Time
	failed                 bool
}

// Add counts an answer. Patience is how long answers may be lost.
func (t *Tally) Add(outcome Outcome, now time.Time, patience time.Duration) {
	beginsLoss := outcome == Lost && t.last != Lost
	t.last = outcome
	if beginsLoss {
		t.lost, t.lostSince = 0, now
		t.note(Bad)
	}
	switch outcome {
	case Good, Bad, Inconclusive:
		t.note(outcome)
	case Lost:
		t.lost++
		t.failed = t.failed || t.lost >= lostToFail && now.Sub(t.lostSince) >= patience
	case Invalid, Worse:
		t.failed = true
	}
	switch {
	case outcome != Lost && outcome != NoData:
		t.silentSince = time.Time{}
	case t.silentSince.IsZero():
		t.silentSince = now
	case now.Sub(t.silentSince) >= max(noDataLimit, patience):
		t.failed = true
	}
}

func (t *Tally) note(outcome Outcome) {
	t.recent = append(t.latest(window-1), outcome)
	setbacks := 0
	for _, outcome := range t.recent {
		if outcome == Bad {
			setbacks++
		}
	}
	t.failed = t.failed || setbacks >= setbacksToFail
}

func (t *Tally) latest(count int) []Outcome { return t.recent[max(0, len(t.recent)-count):] }

// Failed stays true once it is.
func (t *Tally) Failed() bool { return t.failed }

// Passes reports whether the check passes for now.
func (t *Tally) Passes() bool {
	return !t.failed && t.last == Good && len(t.recent) >= goodToPass && !slices.Contains(t.latest(goodToRecover), Bad)
}
