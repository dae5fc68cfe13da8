package rollout

import (
	"context"
	"sync"
	"time"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/manifest"
)

const (
	// tick is how often Policy.Patience and Policy.Settle are checked while nothing changes. It causes no request.
	tick = 100 * time.Millisecond
	// debounce lets a burst of changes be judged together.
	debounce = 5 * time.Millisecond
)

// noteChange marks the objects whose health a change in the mirror may affect.
func (t *tracker) noteChange(change mirror.Change) {
	t.mu.Lock()
	defer t.mu.Unlock()
	markDirty := func(o *trackedObject) {
		if o != nil && o.followed && !o.concluded {
			o.dirty = true
			t.signal()
		}
	}
	if change.Source.Kind != kinds.Event {
		t.services.outdated = true
	}
	if change.Object == nil {
		for _, o := range t.objects {
			markDirty(o)
		}
		return
	}
	id := manifest.IDOf(change.Object)
	if _, expected := t.tombstones[id]; expected && change.Deleted {
		t.tombstones[id] = change.Object
	}
	markDirty(t.byID[id])
	for _, uid := range t.mirror.Affected(change.Object) {
		markDirty(t.byUID[uid])
	}
}

func (t *tracker) signal() {
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

// pause waits until there may be something new to judge, and reports whether the context still lasts.
func (t *tracker) pause(ctx context.Context) bool {
	time.Sleep(debounce)
	timer := time.NewTimer(tick)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-t.wake:
	case <-timer.C:
	}
	return ctx.Err() == nil
}

// step judges and reports every object that has changed, and returns the verdict so far on the awaited ones.
func (t *tracker) step(awaited []*trackedObject) Verdict {
	t.mu.Lock()
	verdict := t.judgeChanged(awaited)
	if t.reviewIfDue(awaited, verdict, time.Now()) {
		verdict = t.judgeChanged(awaited)
	}
	var events []Event
	for _, o := range t.objects {
		events = append(events, t.newEvents(o)...)
	}
	t.mu.Unlock()
	for _, event := range events {
		t.reporter.report(event)
	}
	return verdict
}

func (t *tracker) judgeChanged(awaited []*trackedObject) Verdict {
	now := time.Now()
	for _, o := range t.objects {
		if o.needsJudging(now) {
			t.evaluator.observe(&o.objectState, t.withServiceFindings(o, t.assess(o, now)), now, t.cluster.Now())
			o.dirty = false
			o.judged = now
			o.reported.behind = true
		}
	}
	t.evaluator.evaluate(now)
	verdict := t.bake.verdict(now)
	for _, o := range awaited {
		verdict = worse(verdict, o.verdict)
	}
	return verdict
}

// judgeWhileWriting judges in the background while the caller writes objects, until stop returns or the context ends.
// Up to the next await, a new problem gets grace if an object that is still to be written might solve it.
func (t *tracker) judgeWhileWriting(ctx context.Context) (stop func()) {
	if t.policy.NoWait {
		return func() {}
	}
	t.setWriting(true)
	ctx, cancel := context.WithCancel(ctx)
	var judging sync.WaitGroup
	judging.Go(func() {
		for t.pause(ctx) {
			t.step(nil)
		}
	})
	return func() {
		cancel()
		judging.Wait()
	}
}

func (t *tracker) setWriting(writing bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.evaluator.writing = writing
}
