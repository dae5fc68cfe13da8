package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/ping"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// conclude turns what await returned into a result with its evidence. From then on these objects keep their last
// state, until they are added or awaited again. The context may be past its deadline; cancellation is an error.
func (t *tracker) conclude(ctx context.Context, ids []manifest.ID, verdict Verdict) (*Result, error) {
	if t.policy.NoWait {
		return t.snapshot(), nil
	}
	objects := t.find(ids)
	if verdict != Progressing {
		return t.resultWithEvidence(ctx, objects, verdict), nil
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return nil, context.Cause(ctx)
	}
	return t.resultAtDeadline(ctx, objects)
}

// resultAtDeadline gives the verdict once time is up. A run that ends in an error is not rolled back,
// so only a cluster that cannot be reached is an error here.
func (t *tracker) resultAtDeadline(ctx context.Context, objects []*trackedObject) (*Result, error) {
	overtime, cancel := ping.PastDeadline(ctx)
	defer cancel()
	upToDate, err := t.awaitWatches(overtime)
	verdict := t.step(objects)
	switch {
	case overtime.Err() != nil:
		return nil, context.Cause(ctx)
	case err == nil && !upToDate:
		warnf(t.reporter, "the API server is too busy to resume the watches, so this report may be out of date")
		verdict = Timeout
	case err != nil && t.followsAny(objects):
		if !errors.Is(err, kube.ErrUnreachable) {
			err = fmt.Errorf("%w: %w", kube.ErrUnreachable, err)
		}
		return nil, fmt.Errorf("the outcome is unknown: %w", err)
	}
	if verdict == Progressing || verdict == Failed && !t.stillMissing(overtime, objects) {
		t.step(objects)
		verdict = Timeout
	}
	return t.resultWithEvidence(overtime, objects, verdict), nil
}

func (t *tracker) followsAny(objects []*trackedObject) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(objects, func(o *trackedObject) bool { return o.followed })
}

// resultWithEvidence marks the objects as concluded, waits for their logs, and lists their errors before their warnings.
func (t *tracker) resultWithEvidence(ctx context.Context, objects []*trackedObject, verdict Verdict) *Result {
	warnings := t.concludeServices(ctx)
	t.mu.Lock()
	result := t.result(verdict)
	var findings []health.Finding
	for _, o := range objects {
		findings = append(findings, o.findingsFor(verdict)...)
		o.concluded = true
	}
	findings = append(findings, warnings...)
	// The next phase may grant a permission or delete a Secret, so it checks both afresh.
	clear(t.retried)
	clear(t.met)
	t.mu.Unlock()

	t.evidence.await(ctx, findings)
	for _, severity := range []health.Severity{health.SeverityError, health.SeverityWarning} {
		for _, finding := range findings {
			if finding.Severity == severity {
				result.Problems = append(result.Problems, t.evidence.attach(finding))
			}
		}
	}
	return result
}

// findingsFor returns an object's findings for a result. Those that decided the verdict are errors, and the others warnings.
func (o *trackedObject) findingsFor(verdict Verdict) []health.Finding {
	findings := health.Group(o.status.Findings)
	timedOut := verdict == Timeout && o.verdict != Healthy
	explained := false
	for i, finding := range findings {
		sameCause := func(fatal health.Finding) bool { return fatal.Cause == finding.Cause }
		causedFailure := verdict == Failed && slices.ContainsFunc(o.fatal, sameCause)
		// A passed progress deadline is named as the cause only if nothing more specific is.
		redundant := explained && finding.Reason == health.ReasonOverdue
		causedTimeout := timedOut && finding.Severity == health.SeverityError && !redundant
		if !causedFailure && !causedTimeout {
			findings[i].Severity = health.SeverityWarning
		}
		explained = explained || causedTimeout
	}
	if timedOut && !explained {
		findings = append(findings, o.timeoutFinding())
	}
	return findings
}

// timeoutFinding explains the timeout of an object that has no problem to blame.
func (o *trackedObject) timeoutFinding() health.Finding {
	message := o.status.Message
	hint := "More: kubectl describe " + o.ID.Short()
	if o.ID.Namespace != "" {
		hint += " -n " + o.ID.Namespace
	}
	if o.canBeDependency && o.status.State == health.Progressing {
		message = "it is still under way: " + message
	}
	if o.status.State == health.Healthy {
		message = "it had not been up for long enough to count"
		hint = "Allow a longer --timeout, or a shorter --settle."
	}
	return ownFinding(o.ID, health.Waiting, "Timeout", message, hint)
}

// snapshot returns the state of every object, with the verdict Unknown.
func (t *tracker) snapshot() *Result {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.result(Unknown)
}

func (t *tracker) result(verdict Verdict) *Result {
	result := &Result{Verdict: verdict, Objects: []ObjectResult{}, Problems: []health.Problem{}}
	for _, o := range t.objects {
		state, message := t.shownHealth(o)
		object := ObjectResult{
			ID: o.ID, APIVersion: o.APIVersion, Kind: o.ID.Kind, Namespace: o.ID.Namespace, Name: o.ID.Name,
			Action: o.Action, Health: state, Message: message, Presumed: o.isPresumed(),
		}
		if resource := t.mirror.Resource(o.ID.GroupKind(), o.ID.Namespace); object.APIVersion == "" && resource != nil {
			object.APIVersion = resource.GroupVersion().String()
		}
		result.Objects = append(result.Objects, object)
	}
	return result
}
