package release_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

// cutOffAt lists the moments at which a failed run can be cut off, by the event that comes just before.
var cutOffAt = map[string]func(rollout.Event) bool{
	"before the rollback": func(event rollout.Event) bool { return event.Type == rollout.EventRollback },
	"at its first object": func(event rollout.Event) bool { return event.Type == rollout.EventAction },
}

// failAndCutOff applies the documents with one that the server rejects, and cancels the automatic rollback.
// It returns the failure as the run reported it.
func (f *fixture) failAndCutOff(isTime func(rollout.Event) bool, documents ...string) rollout.Result {
	f.Helper()
	ctx, cancel := context.WithCancel(f.Context())
	defer cancel()
	var failure *rollout.Result
	options := release.Options{Name: "shop", Policy: noWait, RollbackOnFailure: true, SkipPreflight: true, Concurrency: 1}
	options.Progress = func(event rollout.Event) {
		if event.Type == rollout.EventRollback {
			failure = event.Result
		}
		if failure != nil && isTime(event) {
			cancel()
		}
	}
	// An autoscaler is written in a later stage than the documents, so they are all in the cluster when it fails.
	const rejected = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: rejected}, " +
		"spec: {maxReplicas: -1, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: none}}}"
	result, err := release.Apply(ctx, f.cluster, f.objects(append(documents, rejected)...), options)
	if failure == nil || result.Rollback.Verdict != rollout.Failed {
		f.Fatalf("the rollback was not cut off: %+v, %v", result, err)
	}
	return *failure
}

// finishers are the two ways in which a later run finishes an automatic rollback.
var finishers = map[string]func(*fixture, rollout.Result) []health.Problem{
	"by a rollback": func(f *fixture, _ rollout.Result) []health.Problem {
		result, err := release.Rollback(f.Context(), f.cluster, 0, shopFast)
		f.must(err)
		return result.Problems
	},
	"by the same request": func(f *fixture, failure rollout.Result) []health.Problem {
		result, err := engine.FinishRollback(f.Context(), f.cluster, failure, plan.Options{Name: "shop", Policy: noWait})
		f.must(err)
		return result.Rollback.Problems
	},
}

func TestAnAutomaticRollbackThatWasCutOffIsFinishedByItsOwnRules(t *testing.T) {
	t.Parallel()
	for when, isTime := range cutOffAt {
		for how, finish := range finishers {
			t.Run(when+", "+how, func(t *testing.T) {
				f := newFixture(t)
				f.removeLater(widgetCRDName)
				crd := widgetCRD(`, disk: {type: integer, ` +
					`x-kubernetes-validations: [{rule: "self >= oldSelf", message: "a disk that has grown cannot be changed"}]}`)
				f.apply(shopFast, crd, widget("v1", "disk: 1"), configMap("conf", "a: one"), deployment("web", 0, "good"))
				uid := string(f.get(widgetName).GetUID())
				f.remove("deploy/web")
				failure := f.failAndCutOff(isTime, crd, widget("v1", "disk: 2"), configMap("added", ""),
					"{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, immutable: true, data: {a: two}}",
					strings.ReplaceAll(deployment("web", 0, "bad"), "app: web", "app: other"))

				problems := finish(f, failure)
				// The widget was running before the failure, so it is not recreated. The others are, without being asked.
				if len(problems) != 1 || problems[0].Reason != "NotRestored" || problems[0].Object.Kind != "Widget" {
					t.Errorf("problems: %+v", problems)
				}
				f.wantField(widgetName, uid, "metadata", "uid")
				f.wantField("cm/conf", "one", "data", "a")
				f.wantField("deploy/web", "web", "spec", "selector", "matchLabels", "app")
				f.wantGone("cm/added")

				// The rollback has had its verdict, so the next one is an ordinary one, which refuses to do half.
				if _, err := release.Rollback(t.Context(), f.cluster, 0, shopFast); !errors.As(err, new(manifest.Errors)) {
					t.Errorf("the next rollback: %v, want input errors", err)
				}
			})
		}
	}
}

func TestTheRollbackOfAFirstInstallThatWasCutOffIsFinished(t *testing.T) {
	t.Parallel()
	for when, isTime := range cutOffAt {
		for how, finish := range finishers {
			t.Run(when+", "+how, func(t *testing.T) {
				f := newFixture(t)
				f.kubectl(configMap("theirs", "a: before"), "create", "-f", "-")
				failure := f.failAndCutOff(isTime, configMap("theirs", "a: after"), configMap("added", ""), deployment("web", 0, "a"))
				if problems := finish(f, failure); len(problems) > 0 {
					t.Errorf("problems: %+v", problems)
				}
				f.wantGone("cm/added", "deploy/web")
				f.wantField("cm/theirs", "before", "data", "a")
			})
		}
	}
}

func TestAResumedRollbackLeavesLaterWorkAlone(t *testing.T) {
	t.Parallel()
	for revision, deletesFirst := range map[string]bool{"revision 2": false, "revision 1": true} {
		t.Run(revision, func(t *testing.T) {
			f := newFixture(t)
			failure := f.failAndCutOff(cutOffAt["before the rollback"], configMap("conf", "a: bad"))
			if deletesFirst {
				_, err := release.Delete(t.Context(), f.cluster, shopFast)
				f.must(err)
			}
			f.apply(shopFast, configMap("conf", "a: fixed"))
			result, err := engine.FinishRollback(t.Context(), f.cluster, failure, plan.Options{Name: "shop", Policy: noWait})
			f.must(err)
			if result.Verdict != rollout.Failed || result.Rollback != nil {
				t.Errorf("got %+v, want the failure without a rollback", result)
			}
			f.wantText(fmt.Sprint(result.Warnings), "not rolled back: "+revision+" (apply)")
			f.wantField("cm/conf", "fixed", "data", "a")
		})
	}
}

func TestAnAutomaticRollbackTakesNoObjectFromAnotherRelease(t *testing.T) {
	f := newFixture(t)
	f.apply(shopFast, configMap("conf", "a: ours"), stays)
	f.apply(release.Options{Name: "other", Adopt: true}, configMap("conf", "a: theirs"))
	options := release.Options{Name: "shop", Policy: noWait, RollbackOnFailure: true, Adopt: true}
	result := f.failWritingAll(options, stays, configMap("added", ""))
	f.wantText(fmt.Sprint(result.Rollback.Problems), "NotRestored")
	f.wantField("cm/conf", "theirs", "data", "a")
}
