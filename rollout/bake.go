package rollout

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/internal/k8s/check"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
)

// Bake follows a healthy [Follower.Verdict]. It runs Policy.Checks, and goes on judging the objects of all verdicts
// for Policy.Bake, which is added to the [Follower.Deadline]. The first crash or failing check fails it.
// It ends as Verdict does.
func (f *Follower) Bake(ctx context.Context) (*Result, error) {
	f.oneVerdict.Lock()
	defer f.oneVerdict.Unlock()
	f.pauseJudging()
	f.Extend(f.tracker.policy.Bake)
	return awaitBake(ctx, f.Deadline(), f.tracker, f.stream)
}

// bake is the time after the objects were healthy, in which they must stay so and the checks must pass.
type bake struct {
	checkers []*checker
	// skipped are the comparisons, unless the bake is a canary's.
	skipped []check.Check
	// left is the time still to go at the moment asOf. The tracker's lock guards both.
	left time.Duration
	asOf time.Time
}

// verdict is what the bake adds to the verdict on the objects. A nil bake adds nothing.
func (b *bake) verdict(now time.Time) Verdict {
	if b == nil {
		return Healthy
	}
	verdict, answered := Healthy, true
	for _, c := range b.checkers {
		state := c.state()
		verdict, answered = worse(verdict, state.verdict), answered && state.answered
	}
	// Time in which a check had no result proves nothing, and so does not count.
	if answered {
		b.left -= now.Sub(b.asOf)
	}
	b.asOf = now
	if b.left > 0 {
		verdict = worse(verdict, Progressing)
	}
	return verdict
}

func awaitBake(ctx context.Context, deadline time.Time, t *tracker, stream *stream) (*Result, error) {
	if t.policy.NoWait {
		return stream.publish(t.snapshot()), nil
	}
	b, ids := t.beginBake(stream, check.CanaryFrom(ctx))
	defer t.endBake()
	// What crashed since its own verdict, as during a hook, is seen first, and is judged as in any rollout.
	t.reopen(t.find(ids))
	t.step(nil)
	t.setBaking(t.policy.Bake > 0)
	for _, c := range b.skipped {
		warnf(stream, "check %s is not run: it compares new pods with old ones, which needs a canary", c)
	}
	if len(b.checkers) > 0 || t.policy.Bake > 0 {
		stream.report(Event{Type: EventInfo, Message: b.describe(t.policy.Bake)})
	}

	checking, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, c := range b.checkers {
		running.Go(func() { c.run(checking) })
	}
	running.Go(func() { t.countDown(checking, b) })
	result, err := awaitResult(ctx, deadline, t, stream, ids)
	stop()
	running.Wait()
	if err != nil {
		return nil, err
	}
	b.explain(ctx, result)
	return stream.publish(result), nil
}

// beginBake returns the objects that are judged in it: those that are meant to stay up.
func (t *tracker) beginBake(stream *stream, canary *check.Canary) (*bake, []manifest.ID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var all, lasting []manifest.ID
	for _, o := range t.objects {
		all = append(all, o.ID)
		kind := o.ID.GroupKind()
		isTask := kind == kinds.Job || kind == kinds.Pod && len(o.status.Containers) == 0
		if o.followed && !isTask {
			lasting = append(lasting, o.ID)
		}
	}
	t.bake = &bake{left: t.policy.Bake, asOf: time.Now()}
	if canary != nil {
		all = canary.Objects
	}
	for _, c := range t.checks {
		if c.IsComparison() && canary == nil {
			t.bake.skipped = append(t.bake.skipped, c)
		} else {
			t.bake.checkers = append(t.bake.checkers, newChecker(c.Among(all, t.cluster.Namespace()), t, stream, canary))
		}
	}
	return t.bake, lasting
}

func (t *tracker) setBaking(baking bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.evaluator.baking = baking
}

// countDown says now and then how much of a long bake is left, since nothing else is reported while all is well.
func (t *tracker) countDown(ctx context.Context, b *bake) {
	for delay.For(ctx, max(30*time.Second, t.policy.Bake/10)) {
		t.mu.Lock()
		left := b.left.Round(time.Second)
		t.mu.Unlock()
		if left > 0 {
			t.reporter.report(Event{Type: EventInfo, Message: fmt.Sprintf("baking for %s more", left)})
		}
	}
}

func (t *tracker) endBake() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.bake = nil
	t.evaluator.baking = false
}

func (b *bake) describe(length time.Duration) string {
	checks := fmt.Sprintf("%d checks", len(b.checkers))
	if len(b.checkers) == 1 {
		checks = "1 check"
	}
	switch {
	case length == 0:
		return "running " + checks
	case len(b.checkers) == 0:
		return fmt.Sprintf("baking for %s", length)
	}
	return fmt.Sprintf("baking for %s, with %s", length, checks)
}

// explain puts the checks that decided a verdict at the head of its problems.
func (b *bake) explain(ctx context.Context, result *Result) {
	var problems []health.Problem
	for _, c := range b.checkers {
		switch state := c.state(); {
		case result.Verdict == Healthy:
			c.stream.report(Event{Type: EventInfo, Message: fmt.Sprintf("check %s passed: %s", c, state.passed)})
		case state.verdict == Failed, state.verdict == Progressing && result.Verdict == Timeout:
			problems = append(problems, c.problem(ctx, state.worst, true))
		}
	}
	result.Problems = append(problems, result.Problems...)
	for i, object := range result.Objects {
		if slices.ContainsFunc(problems, func(problem health.Problem) bool { return problem.Object == object.ID }) {
			result.Objects[i].Health, result.Objects[i].Message = health.Failed, "its check does not pass"
		}
	}
	if result.Verdict == Timeout && !slices.ContainsFunc(result.Problems, isError) {
		const message = "time ran out before the bake was over"
		result.Problems = append(result.Problems, ownFinding(manifest.ID{}, health.Waiting, "Timeout", message, "").Problem)
	}
}

func isError(problem health.Problem) bool { return problem.Severity == health.SeverityError }
