package rollout

import (
	"context"
	"slices"
	"time"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/manifest"
)

// await blocks until these objects are all healthy, or one has failed or passed its own progress deadline.
// It returns Progressing if the context ends first. The error is that of an object which cannot be watched.
//
// Other objects that have had no verdict are judged and reported meanwhile, but do not decide this one.
// Pass the verdict to conclude. Only one call may run at a time, and not beside judgeWhileWriting.
func (t *tracker) await(ctx context.Context, ids []manifest.ID) (Verdict, error) {
	if t.policy.NoWait {
		return Unknown, nil
	}
	if t.goal.isHealth() {
		t.warnOfUnusedRules()
	}
	objects := t.find(ids)
	t.reopen(objects)
	t.beginReviews(ctx)
	t.step(objects) // The grace that problems get while the caller writes lasts up to this moment.
	t.setWriting(false)

	var pinged time.Time
	for {
		verdict := t.step(objects)
		if err := t.watchError(objects); err != nil {
			return Unknown, err
		}
		switch {
		case ctx.Err() != nil:
			return Progressing, nil
		case verdict == Progressing:
			pinged = time.Time{}
			t.lookUpUnseen(ctx, objects)
		case t.mirror.Stale() != nil:
			// The verdict may rest on old data, so it waits for the watches to catch up.
		case t.restsOnSilence(objects, verdict) && time.Since(pinged) > pingValidFor:
			if t.ping(ctx) == nil {
				pinged = time.Now()
				continue
			}
		case verdict == Healthy && t.askSlowNodes(ctx, objects):
			// The answers may have changed the verdict.
		case verdict != Failed || t.stillMissing(ctx, objects):
			return verdict, nil
		}
		t.pause(ctx)
	}
}

// reopen has objects judged again that an earlier verdict has concluded.
func (t *tracker) reopen(objects []*trackedObject) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, o := range objects {
		if o.concluded {
			o.concluded = false
			o.dirty = true
		}
	}
}

func (t *tracker) watchError(objects []*trackedObject) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, o := range objects {
		if o.watchErr != nil {
			return o.watchErr
		}
	}
	return nil
}

// restsOnSilence reports whether the verdict comes from time passing with no news: a container has stayed up,
// or a pod has stayed blocked. A dead connection would look the same, so such a verdict needs a ping first.
func (t *tracker) restsOnSilence(objects []*trackedObject, verdict Verdict) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.bake != nil && verdict == Healthy {
		return true
	}
	return slices.ContainsFunc(objects, func(o *trackedObject) bool {
		if verdict == Healthy {
			return later(o.settledAt, o.trustStatusAt).After(o.added) && t.policy.Settle > 0
		}
		return len(o.fatal) > 0 && o.fatal[0].Class == health.Blocked
	})
}
