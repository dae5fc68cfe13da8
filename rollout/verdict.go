package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/ping"
	"github.com/landfall-dev/landfall/kube"
)

// Verdict says that no more targets come, and blocks until they are all healthy, one has failed, or time is up.
// The end of time is a Result, whether it is Policy.Timeout or the context's deadline; cancellation is an error.
// So is a cluster that cannot be seen at the timeout ([kube.ErrUnreachable]), or a workload that may not be watched.
func (f *Follower) Verdict(ctx context.Context) (*Result, error) {
	if f.policy.NoWait {
		return f.Snapshot(), nil
	}
	if f.goal.condition == "" || f.goal.condition == ForHealthy {
		f.warnOfUnusedRules()
	}
	f.stopJudging()
	f.judging.Wait()
	f.step() // what was excused by the writing is so up to this moment
	f.mu.Lock()
	f.referee.writing = false
	f.mu.Unlock()

	timed, cancel := context.WithDeadline(ctx, f.deadline)
	defer cancel()
	var confirmed time.Time
	for {
		verdict := f.step()
		if err := f.unreadable(); err != nil {
			return nil, err
		}
		switch {
		case timed.Err() != nil:
			if errors.Is(ctx.Err(), context.Canceled) {
				return nil, context.Cause(ctx)
			}
			return f.timeUp(ctx)
		case verdict == Progressing:
			confirmed = time.Time{}
			f.lookUpUnseen(timed)
		case f.mirror.Stale() != nil:
		case f.restsOnSilence(verdict) && time.Since(confirmed) > pingHolds:
			if f.ping(timed) == nil {
				confirmed = time.Now()
				continue
			}
		case verdict == Healthy && f.askLateNodes(timed):
		case verdict != Failed || f.stillMissing(timed):
			return f.conclude(ctx, verdict), nil
		}
		f.pause(timed)
	}
}

// timeUp gives the verdict at the deadline. An error costs the run its rollback, so only a lost cluster is one.
func (f *Follower) timeUp(ctx context.Context) (*Result, error) {
	late, cancel := ping.PastDeadline(ctx)
	defer cancel()
	current, err := f.awaitWatches(late)
	verdict := f.step()
	switch {
	case late.Err() != nil:
		return nil, context.Cause(ctx)
	case err == nil && !current:
		f.Report(Event{Type: EventWarning, Message: "the API server is too busy to resume the watches, so this report may be out of date"})
		verdict = Timeout
	case err != nil && f.followsAny():
		if !errors.Is(err, kube.ErrUnreachable) {
			err = fmt.Errorf("%w: %w", kube.ErrUnreachable, err)
		}
		return nil, fmt.Errorf("the outcome is unknown: %w", err)
	}
	if verdict == Progressing || verdict == Failed && !f.stillMissing(late) {
		f.step()
		verdict = Timeout
	}
	return f.conclude(late, verdict), nil
}

func (f *Follower) followsAny() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.ContainsFunc(f.targets, func(t *tracked) bool { return t.followed })
}

func (f *Follower) unreadable() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, t := range f.targets {
		if t.unreadable != nil {
			return t.unreadable
		}
	}
	return nil
}

// restsOnSilence reports whether the verdict comes from time passing with no news, which a dead connection also gives.
func (f *Follower) restsOnSilence(verdict Verdict) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.ContainsFunc(f.targets, func(t *tracked) bool {
		if verdict == Healthy {
			return later(t.settledAt, t.doubtedUntil).After(t.added) && f.policy.Settle > 0
		}
		return len(t.fatal) > 0 && t.fatal[0].Class == health.Blocked
	})
}

// conclude waits for the evidence, and writes the result.
func (f *Follower) conclude(ctx context.Context, verdict Verdict) *Result {
	f.mu.Lock()
	result := f.result(verdict)
	var findings []health.Finding
	for _, t := range f.targets {
		findings = append(findings, t.report(verdict)...)
	}
	f.mu.Unlock()
	f.evidence.await(ctx, findings)
	for _, severity := range []health.Severity{health.SeverityError, health.SeverityWarning} {
		for _, finding := range findings {
			if finding.Severity == severity {
				result.Problems = append(result.Problems, f.stream.redactProblem(f.evidence.attach(finding)))
			}
		}
	}
	result.Warnings = f.stream.kept()
	return result
}

// report returns a target's problems. Those that decided the verdict are errors, and the others warnings.
func (t *tracked) report(verdict Verdict) []health.Finding {
	findings := health.Group(t.status.Findings)
	late := verdict == Timeout && t.standing != arrived
	explained := false
	for i, finding := range findings {
		fatal := verdict == Failed && slices.ContainsFunc(t.fatal, func(f health.Finding) bool { return f.Cause == finding.Cause })
		cause := late && finding.Severity == health.SeverityError && (finding.Reason != health.ReasonOverdue || !explained)
		if !fatal && !cause {
			findings[i].Severity = health.SeverityWarning
		}
		explained = explained || cause
	}
	if late && !explained {
		message, hint := t.status.Message, "More: kubectl describe "+t.ID.Short()
		if t.ID.Namespace != "" {
			hint += " -n " + t.ID.Namespace
		}
		if t.provides && t.status.State == health.Progressing {
			message = "it is still under way: " + message
		}
		if t.status.State == health.Healthy {
			message, hint = "it had not been up for long enough to count", "Allow a longer --timeout, or a shorter --settle."
		}
		findings = append(findings, ownFinding(t.ID, health.Waiting, "Timeout", message, hint))
	}
	return findings
}

// Snapshot returns what is known so far, with the verdict Unknown, for a run that ends in an error.
func (f *Follower) Snapshot() *Result {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.result(Unknown)
}

func (f *Follower) result(verdict Verdict) *Result {
	result := &Result{Verdict: verdict, Objects: []ObjectResult{}, Problems: []health.Problem{}, Warnings: f.stream.kept()}
	now := time.Now()
	for _, t := range f.targets {
		state, message := f.shown(t, now)
		object := ObjectResult{
			ID: t.ID, APIVersion: t.APIVersion, Kind: t.ID.Kind, Namespace: t.ID.Namespace, Name: t.ID.Name,
			Action: t.Action, Health: state, Message: f.Redact(message),
		}
		if resource := f.mirror.Resource(t.ID.GroupKind(), t.ID.Namespace); object.APIVersion == "" && resource != nil {
			object.APIVersion = resource.GroupVersion().String()
		}
		result.Objects = append(result.Objects, object)
	}
	return result
}
