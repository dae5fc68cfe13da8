package rollout

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/internal/k8s/check"
	"github.com/landfall-dev/landfall/internal/k8s/ping"
)

const (
	// These are the pauses between the rounds of a check. With many pods, perPodInterval spares the API server.
	httpInterval       = time.Second
	perPodInterval     = 50 * time.Millisecond
	prometheusInterval = 2 * time.Second
	parallelChecks     = 16
	// promptPing is how soon the API server must answer for a failed round to be blamed on the application.
	promptPing = 3 * time.Second
)

// checker runs one check in rounds, until it fails or is stopped.
type checker struct {
	check.Check
	tracker *tracker
	stream  *stream
	began   time.Time
	// canary is nil unless the check is of a canary's step. comparer is then set too, and used if the check is a comparison.
	canary   *check.Canary
	comparer *comparer
	// tallies are keyed by the pod that was asked. A query, and a check that found no pod, have the empty key.
	tallies map[types.UID]*check.Tally
	// reported holds the outcomes that have been shown as a problem.
	reported map[check.Outcome]bool
	// setbacks counts the bad and lost answers so far.
	setbacks int
	latest   atomic.Pointer[checkState]
}

// checkState is how a check stands after a round.
type checkState struct {
	verdict Verdict
	// answered is set if the round had a result from everyone that it asked, whether good or bad.
	answered bool
	// passed describes a healthy check, and worst explains any other.
	passed string
	worst  attempt
}

// attempt is one answer, with whom it came from.
type attempt struct {
	check.Answer
	to checkedPod
	// alike counts the pods of the round whose answer had this summary, and asked all of its pods.
	alike, asked int
}

func newChecker(c check.Check, t *tracker, stream *stream, canary *check.Canary) *checker {
	k := &checker{Check: c, tracker: t, stream: stream, began: time.Now(), canary: canary, reported: map[check.Outcome]bool{}}
	if canary != nil {
		k.comparer = newComparer(canary)
	}
	// Each comparison starts as inconclusive, which is no problem. The canary reports the figures.
	k.reported[check.Inconclusive] = true
	unanswered := attempt{Answer: check.Answer{Outcome: check.Lost, Summary: "has not had enough answers yet"}}
	k.latest.Store(&checkState{verdict: Progressing, worst: unanswered})
	return k
}

func (c *checker) state() checkState { return *c.latest.Load() }

func (c *checker) run(ctx context.Context) {
	for {
		attempts := c.ask(ctx)
		counts := c.isServerUp(ctx, attempts)
		if ctx.Err() != nil {
			return
		}
		state := c.weigh(attempts, counts, time.Now())
		c.latest.Store(&state)
		c.tracker.signal()
		if state.verdict == Failed {
			return
		}
		if outcome := state.worst.Outcome; state.worst.asked > 0 && !c.reported[outcome] {
			c.reported[outcome] = true
			c.stream.report(eventOf(c.problem(ctx, state.worst, false)))
		}
		interval := max(httpInterval, time.Duration(len(attempts))*perPodInterval)
		if c.Prometheus != "" {
			interval = prometheusInterval
		}
		if !delay.For(ctx, interval) {
			return
		}
	}
}

// ask makes one round. It returns at least one attempt.
func (c *checker) ask(ctx context.Context) []attempt {
	t := c.tracker
	if c.IsComparison() {
		return []attempt{c.compare(ctx)}
	}
	if c.Prometheus != "" {
		return []attempt{{Answer: c.askPrometheus(ctx)}}
	}
	pods, err := t.podsToCheck(ctx, c.Check, c.canary)
	if err != nil {
		answer := check.Answer{Outcome: check.Lost, Summary: "has no pod to ask", Text: err.Error()}
		// The workload's own problems, or the timeout, end such a wait.
		if t.isStartingPods() {
			answer.Outcome = check.Early
		}
		return []attempt{{Answer: answer}}
	}
	attempts := make([]attempt, len(pods))
	var asking errgroup.Group
	asking.SetLimit(parallelChecks)
	for i, pod := range pods {
		asking.Go(func() error {
			attempts[i] = attempt{Answer: c.AskPod(ctx, t.cluster, pod.Endpoint), to: pod}
			return nil
		})
	}
	_ = asking.Wait() // An error is an answer.
	return attempts
}

// isServerUp tells a failing application from a failing way to it: a lost connection looks like a pod that hangs, and
// the 502 of a load balancer before the API server like the pod's own.
func (c *checker) isServerUp(ctx context.Context, attempts []attempt) bool {
	for _, a := range attempts {
		if a.Outcome == check.Bad || a.Outcome == check.Lost {
			ctx, cancel := context.WithTimeout(ctx, promptPing)
			defer cancel()
			return ping.Server(ctx, c.tracker.cluster) == nil
		}
	}
	return true
}

// weigh adds a round to the tallies, and forgets the pods that are no longer asked.
func (c *checker) weigh(attempts []attempt, counts bool, now time.Time) checkState {
	state := checkState{verdict: Healthy, answered: counts, worst: c.state().worst}
	tallies := make(map[types.UID]*check.Tally, len(attempts))
	alike := map[string]int{}
	blamed := -1
	for i, a := range attempts {
		tally := c.tallies[a.to.uid()]
		if tally == nil {
			tally = &check.Tally{}
		}
		tallies[a.to.uid()] = tally
		if !counts {
			a.Outcome = check.Early
		}
		tally.Add(a.Outcome, now, c.tracker.policy.Patience)
		state.answered = state.answered && (a.Outcome == check.Good || a.Outcome == check.Bad || a.Outcome == check.Inconclusive)
		alike[a.Summary]++
		c.setbacks += count(a.Outcome == check.Bad || a.Outcome == check.Lost)
		if a.Outcome != check.Good && (blamed < 0 || tally.Failed() && state.verdict != Failed) {
			blamed = i
		}
		switch {
		case tally.Failed():
			state.verdict = Failed
		case !tally.Passes():
			state.verdict = worse(state.verdict, Progressing)
		}
	}
	c.tallies = tallies
	if blamed >= 0 && counts {
		state.worst = attempts[blamed]
		state.worst.alike, state.worst.asked = alike[state.worst.Summary], len(attempts)
	}
	state.passed = "it " + attempts[0].Summary
	if c.HTTP != "" {
		state.passed = fmt.Sprintf("%d of %[1]d pods answered", len(attempts))
	}
	if c.setbacks > 0 {
		state.passed += fmt.Sprintf("; bad or lost answers before that: %d", c.setbacks)
	}
	return state
}
