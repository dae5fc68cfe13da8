package repair

import (
	"time"

	"github.com/landfall-dev/landfall/internal/base/delay"
)

const (
	firstRetry   = 500 * time.Millisecond
	longestRetry = time.Minute

	// A fight is drift that comes back within fightWindow of its repair, more than freeRepairs times in a row.
	fightWindow  = 2 * time.Minute
	freeRepairs  = 3
	firstTruce   = 2 * time.Second
	longestTruce = 10 * time.Minute
)

// retry is the back-off after failures. Its zero value holds nothing back.
type retry struct {
	tries int
	next  time.Time
}

func (r *retry) fail(now time.Time) {
	r.tries++
	r.next = now.Add(delay.Nth(r.tries, firstRetry, longestRetry))
}

// fight is the back-off from an object that keeps drifting.
type fight struct {
	// repairs counts those in a row that did not last, with the latest, which was at repaired.
	repairs  int
	repaired time.Time
	// next is set once the drift has come back too often. It is the time of the next repair.
	next time.Time
}

// allowsRepair reports whether drift that is found now may be repaired at once.
func (f *fight) allowsRepair(now time.Time) bool {
	if !f.next.IsZero() {
		return !now.Before(f.next)
	}
	return f.repairs < freeRepairs || now.Sub(f.repaired) > fightWindow
}

// holdBack notes drift that may not be repaired yet.
func (f *fight) holdBack(now time.Time) {
	if f.next.IsZero() {
		f.next = now.Add(delay.Nth(f.repairs-freeRepairs+1, firstTruce, longestTruce))
	}
}

func (f *fight) noteRepair(now time.Time) {
	if f.next.IsZero() && now.Sub(f.repaired) > fightWindow {
		f.repairs = 0
	}
	*f = fight{repairs: f.repairs + 1, repaired: now}
}
