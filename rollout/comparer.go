package rollout

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/k8s/check"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/manifest"
)

// mostComparedPods is how many pods of each side are read. More would load Prometheus, and add little to the test.
const mostComparedPods = 50

// comparer is the state of one comparison in one step of a canary.
type comparer struct {
	// pairs are compared one by one. Together, a workload with a high rate of errors and a large share of new pods would
	// make the new pods look worse although none is.
	pairs []*comparedPair
	// hasBad is set once the query of bad requests has had a series.
	hasBad bool
}

type comparedPair struct {
	check.Pair
	check.Comparison
}

func newComparer(canary *check.Canary) *comparer {
	c := &comparer{}
	for _, pair := range canary.Pairs {
		c.pairs = append(c.pairs, &comparedPair{Pair: pair})
	}
	return c
}

// compare makes one round of a comparison.
func (c *checker) compare(ctx context.Context) attempt {
	t := c.tracker
	var compared []*comparedPair
	for _, pair := range c.comparer.pairs {
		oldPods := t.activePods(pair.Original)
		// A new Deployment has nothing to be compared with.
		if len(oldPods) == 0 && !pair.HasSeries() {
			continue
		}
		onNew, failure := c.readCounters(ctx, t.activePods(pair.Copy))
		if failure != nil {
			return attempt{Answer: *failure}
		}
		onOld, failure := c.readCounters(ctx, oldPods)
		if failure != nil {
			return attempt{Answer: *failure}
		}
		pair.Observe(time.Now(), onNew, onOld)
		if pair.HasSeries() {
			compared = append(compared, pair)
			c.canary.Compared(c.String(), pair.Original, pair.New, pair.Old)
		}
	}
	if len(compared) == 0 {
		return attempt{Answer: c.withoutSeries(ctx)}
	}
	among := len(compared) * c.canary.Steps * len(filter.Keep(t.checks, check.Check.IsComparison))
	// The pair that decides is the first that is worse, or else the first that is inconclusive.
	for _, outcome := range []check.Outcome{check.Worse, check.Inconclusive} {
		for _, pair := range compared {
			if pair.Outcome(among) == outcome {
				return attempt{Answer: check.Answer{Outcome: outcome, Summary: pair.summary(outcome)}, to: checkedPod{workload: pair.Copy}}
			}
		}
	}
	if !c.comparer.hasBad {
		warnf(c.stream, "check %s has no series on either side; if that is not because no request has ever failed, correct it", c)
	}
	return attempt{Answer: check.Answer{Outcome: check.Good, Summary: "is no worse for the new pods"}}
}

func (c *checker) readCounters(ctx context.Context, pods []string) (map[string]check.Counts, *check.Answer) {
	counters, failure := c.AskCounters(ctx, c.tracker.cluster, pods[:min(len(pods), mostComparedPods)])
	c.comparer.hasBad = c.comparer.hasBad || counters.HasBad
	return counters.ByPod, failure
}

func (p *comparedPair) summary(outcome check.Outcome) string {
	figures := fmt.Sprintf("%s on the new pods, against %s on the old", p.New, p.Old)
	switch {
	case outcome == check.Worse:
		return "is worse: " + figures
	case min(p.New.Total, p.Old.Total) >= check.EnoughRequests:
		return "is inconclusive: the new pods look worse, but it is not certain yet: " + figures
	}
	const format = "is inconclusive: too little traffic; the new pods had %.0f requests and the old %.0f, and each side needs %d"
	return fmt.Sprintf(format, p.New.Total, p.Old.Total, check.EnoughRequests)
}

// withoutSeries answers for a comparison that has found no pod of the canary's workloads. One file of checks serves every
// deploy of a release, also one that changes only a worker. But a server that has had no request has no series either.
func (c *checker) withoutSeries(ctx context.Context) check.Answer {
	serves := slices.ContainsFunc(c.canary.Pairs, func(pair check.Pair) bool { return pair.Serves })
	if !serves && time.Since(c.began) >= c.tracker.policy.Patience {
		if others, _ := c.readCounters(ctx, c.tracker.stablePods(c.canary)); len(others) > 0 {
			warnf(c.stream, "check %s is about other workloads than those of the canary, so it compared nothing", c)
			return check.Answer{Outcome: check.Good, Summary: "does not concern the canary"}
		}
	}
	const summary = "is inconclusive: it has no data, for the new pods or the old, so 0 requests were seen"
	return check.Answer{Outcome: check.Inconclusive, Summary: summary, IsEmpty: true}
}

// activePods returns the names of the pods that workloads have now, of any revision, in order.
func (t *tracker) activePods(workloads ...manifest.ID) (names []string) {
	for _, id := range workloads {
		object, _ := t.mirror.Get(id) // A workload that cannot be read has no pods to ask about.
		if object == nil {
			continue
		}
		for _, pod := range filter.Keep(t.mirror.Snapshot(object).Pods, podspec.IsActive) {
			names = append(names, pod.Name)
		}
	}
	slices.Sort(names)
	return names
}

// stablePods returns the pods of all the workloads of a canary's run, other than the copies.
func (t *tracker) stablePods(canary *check.Canary) []string {
	return t.activePods(filter.Keep(canary.Objects, func(id manifest.ID) bool { return kinds.RollsOut(id.GroupKind()) })...)
}
