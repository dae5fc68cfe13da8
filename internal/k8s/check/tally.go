package check

import (
	"slices"
	"time"
)

const (
	// A check fails at its third bad answer among the last ten, or its third lost one in a row.
	failuresToFail = 3
	window         = 10
	// goodToRecover is how many good answers in a row it takes to pass after a bad one.
	goodToRecover = 5
	// NoDataLimit is how long a query may have no data. Prometheus has to discover a new pod, and a rate then needs two
	// scrapes, which by default are a minute apart.
	NoDataLimit = 5 * time.Minute
)

// Tally weighs the answers of one pod, or to one query. The zero value has had none, and neither passes nor fails.
type Tally struct {
	// recent holds the last answers that were Good or Bad.
	recent []Outcome
	last   Outcome
	// silences counts the latest answers that were Lost or NoData, and lost those that were Lost.
	silences, lost         int
	silentSince, lostSince time.Time
	failed                 bool
}

// Add counts an answer. Patience is how long answers may be lost.
func (t *Tally) Add(outcome Outcome, now time.Time, patience time.Duration) {
	t.last = outcome
	if outcome != Lost {
		t.lost = 0
	}
	switch outcome {
	case Good, Bad:
		t.silences = 0
		t.recent = append(t.recent[max(0, len(t.recent)-window+1):], outcome)
		t.failed = t.failed || t.badAnswers() >= failuresToFail
	case Lost, NoData:
		if t.silences == 0 {
			t.silentSince = now
		}
		t.silences++
		t.failed = t.failed || now.Sub(t.silentSince) >= max(NoDataLimit, patience)
	case Invalid:
		t.failed = true
	}
	if outcome == Lost {
		if t.lost == 0 {
			t.lostSince = now
		}
		t.lost++
		t.failed = t.failed || t.lost >= failuresToFail && now.Sub(t.lostSince) >= patience
	}
}

// Interrupt is for a time in which the API server did not answer. That time counts neither for the check nor against it.
func (t *Tally) Interrupt() {
	t.last = 0
	t.silences, t.lost = 0, 0
}

func (t *Tally) badAnswers() int {
	bad := 0
	for _, outcome := range t.recent {
		if outcome == Bad {
			bad++
		}
	}
	return bad
}

// Failed stays true once it is.
func (t *Tally) Failed() bool { return t.failed }

// Passes reports whether the check passes for now.
func (t *Tally) Passes() bool {
	return !t.failed && t.last == Good && !slices.Contains(t.recent[max(0, len(t.recent)-goodToRecover):], Bad)
}
