package check

import (
	"fmt"
	"math"
	"time"
)

// A comparison asks whether the new pods' share of bad requests is higher than the old pods'. It is a sequential test.
//
// If both sides are alike, each bad request falls on a new pod with a chance p, which is the new pods' share of the traffic.
// If the new pods fail r times as often, that chance is r·p/(1+p·(r-1)). The evidence is how much likelier the bad requests
// so far are under the second than under the first, averaged over a few values of r. If the sides are alike, the chance
// that it ever reaches 100 is at most 1 in 100 (Ville's inequality), however often it is looked at. Nothing in this
// assumes that the rate of errors stays the same from one moment to the next.
const (
	// failingEvidence fails a canary that makes only one comparison.
	failingEvidence = 100
	// leastRatio is how many times as often the new pods must have failed over the whole step. Prometheus scrapes pods at
	// different moments, which can put an outage that both sides share into different periods for each.
	leastRatio = 1.25

	// EnoughRequests is how many requests each side must have had before a comparison passes.
	EnoughRequests = 500
	// With suspiciousEvidence, it goes on until the new pods have had mostRequests.
	suspiciousEvidence = 5
	mostRequests       = 4 * EnoughRequests
)

// alternatives are the values of r. Most of the weight is on the one that the test is meant to catch soonest.
var alternatives = [...]struct{ ratio, weight float64 }{{1.5, 0.1}, {2.5, 0.1}, {5, 0.7}, {20, 0.1}}

// Counts are the requests of one pod or of one side.
type Counts struct{ Bad, Total float64 }

func (c *Counts) add(more Counts) {
	c.Bad += more.Bad
	c.Total += more.Total
}

func (c Counts) String() string {
	if c.Total == 0 {
		return "no request"
	}
	return fmt.Sprintf("%.0f of %.0f (%.3g%%)", c.Bad, c.Total, 100*c.Bad/c.Total)
}

// Comparison sets the new pods of one workload against its old ones. The zero value has seen nothing.
type Comparison struct {
	// New and Old are what each side has had since both could be read.
	New, Old Counts

	newPods, oldPods side
	// held are the new pods' latest requests. They are weighed only once each old pod has been scraped since, so that an
	// outage never counts against the new pods before it has shown for the old ones.
	held     []heldCounts
	evidence evidence
}

type heldCounts struct {
	Counts
	since time.Time
}

// Observe takes the counters of the pods that have any, by name.
func (c *Comparison) Observe(now time.Time, newPods, oldPods map[string]Counts) {
	isSamePeriod := len(c.newPods) > 0 && len(c.oldPods) > 0
	scrape := scrapeInterval(c.newPods, c.oldPods)
	onNew, onOld := c.newPods.advance(newPods, now, scrape), c.oldPods.advance(oldPods, now, scrape)
	if !isSamePeriod {
		return
	}
	c.New.add(onNew)
	c.Old.add(onOld)
	c.held = append(c.held, heldCounts{onNew, now})
	var due Counts
	for len(c.held) > 0 && now.Sub(c.held[0].since) >= scrape {
		due.add(c.held[0].Counts)
		c.held = c.held[1:]
	}
	c.evidence.add(due, onOld)
}

// HasSeries reports whether the queries have found any pod of either side.
func (c *Comparison) HasSeries() bool { return len(c.newPods)+len(c.oldPods) > 0 }

// Outcome is Good, Worse or Inconclusive. among is how many comparisons the whole canary makes, over its steps, checks
// and workloads. They share the chance of a false alarm.
func (c *Comparison) Outcome(among int) Outcome {
	failing := failingEvidence * float64(among)
	isHigher := c.New.Bad*c.Old.Total >= leastRatio*c.Old.Bad*c.New.Total
	// The suspicion goes by the whole step as one period, so that the requests which are still held do not slip past a pass.
	// A failure needs it too, since scrapes at different moments can give a single period a share that the traffic never had.
	var whole evidence
	whole.add(c.New, c.Old)
	switch suspicion := whole.value(); {
	case isHigher && min(c.evidence.value(), suspicion) >= failing:
		return Worse
	case min(c.New.Total, c.Old.Total) < EnoughRequests:
		return Inconclusive
	case isHigher && (suspicion >= failing || suspicion >= suspiciousEvidence && c.New.Total < mostRequests):
		return Inconclusive
	}
	return Good
}

// evidence is the test's state.
type evidence struct {
	// logs holds the logarithm of the likelihood ratio for each alternative.
	logs [len(alternatives)]float64
	// onNew and onOld collect a period until both sides have had requests in it, since only then is there a share.
	onNew, onOld Counts
}

func (e *evidence) add(onNew, onOld Counts) {
	e.onNew.add(onNew)
	e.onOld.add(onOld)
	if e.onNew.Total == 0 || e.onOld.Total == 0 {
		return
	}
	share := e.onNew.Total / (e.onNew.Total + e.onOld.Total)
	for i, alternative := range alternatives {
		e.logs[i] += e.onNew.Bad*math.Log(alternative.ratio) - (e.onNew.Bad+e.onOld.Bad)*math.Log1p(share*(alternative.ratio-1))
	}
	e.onNew, e.onOld = Counts{}, Counts{}
}

func (e *evidence) value() (sum float64) {
	for i, alternative := range alternatives {
		sum += alternative.weight * math.Exp(e.logs[i])
	}
	return sum
}
