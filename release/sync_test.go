package release_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

var (
	goodConf  = configMap("conf", "a: one")
	badConf   = configMap("conf", "is: bad")
	stuckConf = configMap("conf", "is: stuck")
)

func (f *fixture) wantYield(options plan.Options, documents ...string) *rollout.Result {
	f.Helper()
	result, err := f.runSync(options, documents...)
	if !errors.Is(err, engine.ErrYielded) {
		f.Fatalf("got %+v and %v, want the run to give way", result, err)
	}
	return result
}

func TestANewerInputTakesOverFromAStuckOne(t *testing.T) {
	t.Parallel()
	// The next inputs that have the Job change its template, which cannot change.
	extra := func(script string) string { return job("extra", script, "suspend: true,") }
	for name, goOn := range map[string]func(*fixture){
		"and succeeds": func(f *fixture) {
			f.sync(rollout.Healthy, "next", configMap("conf", "a: two"), extra("false"))
			f.wantHistory("1 healthy", "2 interrupted", "3 healthy")
			f.wantText(f.field("job/extra", "spec", "template"), "false")
		},
		"and fails": func(f *fixture) {
			f.wantRolledBack(f.sync(rollout.Failed, "next", badConf), 1)
			f.wantField("cm/conf", "map[a:one]", "data")
			f.wantGone("job/extra")
		},
		"and cannot be run": func(f *fixture) {
			restored := sandboxtest.Must(engine.Restore(f.Context(), f.cluster, syncOptions("next")))(f)
			f.wantRolledBack(&rollout.Result{Rollback: restored}, 1)
			f.wantField("cm/conf", "map[a:one]", "data")
			f.wantGone("job/extra")
			if again := sandboxtest.Must(engine.Restore(f.Context(), f.cluster, syncOptions("next")))(f); again != nil {
				f.Errorf("it was restored twice: %+v", again)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.sync(rollout.Healthy, "good", goodConf)
			result := f.wantYield(yieldingAt("job/extra", syncOptions("stuck"), func() {}), stuckConf, extra("true"))
			if result.Verdict != rollout.Unknown || result.Rollback != nil {
				t.Errorf("a run that gave way returned %+v", result)
			}
			f.wantText(f.latest().Cause, "taken over")
			goOn(f)
		})
	}
}

func TestAStatefulSetThatIsStuckOnAnAbandonedInputGoesForward(t *testing.T) {
	f := newFixture(t)
	f.sandbox.NeedKubelet(t)
	const neverReady = ", readinessProbe: {exec: {command: [sh, -c, 'false']}}"
	exists := func() { f.eventually("the pod", func() bool { return f.find("pod/db-0") != nil }) }
	f.wantYield(yieldingAt("statefulset/db", syncOptions("stuck"), exists), workload("StatefulSet", "db", 1, "lab/app:v1", neverReady))
	options := syncOptions("next")
	options.Policy.Patience = rollout.DefaultTimeout
	result := sandboxtest.Must(f.runSync(options, workload("StatefulSet", "db", 1, "lab/app:v1", "")))(t)
	if result.Verdict != rollout.Healthy {
		t.Errorf("the next input is %s: %+v", result.Verdict, result.Problems)
	}
}

func TestARunThatGivesWayFollowsItsHookToTheEnd(t *testing.T) {
	f := newFixture(t)
	f.sync(rollout.Healthy, "good", goodConf)
	const before = "helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-succeeded, helm.sh/hook-weight: "
	input := []string{
		configMap("conf", "a: two"), annotated(before+"'0'", configMap("script", "a: b")),
		hookPod(before+"'1'", "first"), hookPod(before+"'2'", "second"),
	}
	options := yieldingAt("pod/first", syncOptions("next"), func() { go f.endPod("first", corev1.PodSucceeded) })
	options.Hooks = true
	f.wantHooks(f.wantYield(options, input...).Objects, "pre-upgrade script healthy", "pre-upgrade first healthy")
	f.wantGone("cm/script", "pod/first", "pod/second")
	f.wantField("cm/conf", "map[a:one]", "data")

	hooks := f.runHooks()
	options = syncOptions("next")
	options.Hooks = true
	result := sandboxtest.Must(f.runSync(options, input...))(t)
	f.wantActions(result.Objects, actions{
		"configmap/conf": configured, "configmap/script": created, "pod/first": unchanged, "pod/second": created,
	})
	f.wantStarted(hooks, "second")
	f.wantHistory("1 healthy", "3 healthy")
}

func TestARunGivesWayWhileItWaitsForTheLock(t *testing.T) {
	f := newFixture(t)
	proceed := f.holdAt(t.Context(), "conf", goodConf)
	f.wantYield(yieldingAt("is locked by", syncOptions("next"), func() {}), badConf)
	f.must(proceed())
	f.wantHistory("1 healthy")
}

func TestAStuckRollbackGivesWayToAFix(t *testing.T) {
	f := newFixture(t)
	f.kubectl(stuckConf, "apply", "-f", "-")
	f.edit("cm/conf", `{"metadata": {"labels": {"ok": "yes"}}}`)
	f.sync(rollout.Healthy, "good", stuckConf)
	f.edit("cm/conf", `{"metadata": {"labels": null}}`)
	options, yield, isRollingBack := syncOptions("bad"), make(chan struct{}), false
	options.Sync.Yield = yield
	options.Progress = func(event rollout.Event) {
		isRollingBack = isRollingBack || event.Type == rollout.EventRollback
		if isRollingBack && event.Action == configured {
			isRollingBack = false
			close(yield)
		}
	}
	if result := f.wantYield(options, badConf); result.Verdict != rollout.Failed || result.Rollback.Verdict != rollout.Unknown {
		t.Errorf("got %+v, want the failure with a rollback that has no verdict", result)
	}
	f.sync(rollout.Healthy, "fix", goodConf)
	f.wantHistory("1 healthy", "2 failed", "3 interrupted", "4 healthy")
}

func TestRetriesTakeThePlaceOfEarlierTries(t *testing.T) {
	f := newFixture(t)
	hooks := f.runHooks()
	run := func(input string, documents ...string) *rollout.Result {
		t.Helper()
		options := syncOptions(input)
		options.Hooks, options.History = true, 4
		return sandboxtest.Must(f.runSync(options, documents...))(t)
	}
	undo := hookPod("helm.sh/hook: pre-rollback", "undo")
	run("older", configMap("conf", "a: zero"))
	run("good", goodConf, undo)
	input := []string{
		badConf, hookPod("landfall.dev/hook: before", "migrate"), hookPod("landfall.dev/hook: before", "seed"),
		hookPod("landfall.dev/hook: on-failure", "alert"),
	}
	hooks.set(func() { hooks.failing = "seed" })
	for try := 1; try <= 4; try++ {
		result := run("flaky", input...)
		f.wantRolledBack(result, 2)
		f.wantHistory("1 healthy", "2 healthy", fmt.Sprint(2*try+1, " failed"), fmt.Sprint(2*try+2, " healthy"))
		f.noteFailure("flaky", try)
		if try == 2 {
			f.wantStarted(hooks, "migrate", "seed", "alert", "undo", "seed")
			hooks.set(func() { hooks.failing, hooks.started = "", nil })
		}
	}
	// Once the second hook has succeeded there is something new to undo, but only that once.
	f.wantStarted(hooks, "seed", "undo")
	f.edit("cm/conf", `{"metadata": {"labels": {"ok": "yes"}}}`)
	run("flaky", input...)
	f.wantHistory("1 healthy", "2 healthy", "11 healthy")
	f.wantStarted(hooks, "seed", "undo")
	if previous := sandboxtest.Must(release.Previous(t.Context(), f.admin, "shop"))(t); previous != 2 {
		t.Errorf("a rollback would go to revision %d", previous)
	}
}

func TestASyncGoesOnAfterAKillAtAnyWrite(t *testing.T) {
	sandboxtest.Slow(t)
	t.Parallel()
	bad := []string{
		badConf, configMap("extra", "a: b"), hookPod("landfall.dev/hook: after", "late"), hookPod("landfall.dev/hook: before", "migrate"),
	}
	// The run saves itself five times and writes three objects. Its rollback saves itself twice, and writes and prunes one.
	const writes = 12
	for at := 1; at <= writes; at++ {
		for _, next := range []string{"bad", "good"} {
			t.Run(fmt.Sprint("at write ", at, ", then ", next), func(t *testing.T) {
				f := newFixture(t)
				hooks := f.runHooks()
				good := []string{goodConf, hookPod("landfall.dev/hook: before", "install")}
				f.sync(rollout.Healthy, "good", good...)
				hooks.set(func() { hooks.writesLeft, hooks.started = at, nil })
				_, _ = f.runSync(syncOptions("bad"), bad...)
				hooks.set(func() {
					if !hooks.isDead {
						t.Fatalf("the run ended %d writes early", hooks.writesLeft)
					}
					hooks.isDead = false
				})
				failedBefore, _ := record.LastTry(sandboxtest.Must(record.Heads(t.Context(), f.admin, f.namespace, "shop"))(t))
				if next == "good" {
					f.sync(rollout.Healthy, next, good...)
					if started := hooks.set(func() {}); slices.Contains(started, "install") {
						t.Errorf("the deployed input's hook ran again: %v", started)
					}
				} else {
					result := f.sync(rollout.Failed, next, bad...)
					f.wantRolledBack(result, 1)
					f.wantStarted(hooks, "migrate")
					if cause := op.Cause(result, nil); !strings.HasPrefix(cause, "configmap/conf: ") || op.CanPass(result, nil) {
						t.Errorf("the cause is %q", cause)
					}
					if failedBefore.Status == record.Failed && result.Revision != failedBefore.Number {
						t.Errorf("an input that had failed was applied again, as revision %d", result.Revision)
					}
				}
				f.wantField("cm/conf", "map[a:one]", "data")
				f.wantGone("cm/extra")
			})
		}
	}
}

func TestASyncWaitsForTheHookOfARunThatWasCutOff(t *testing.T) {
	t.Parallel()
	for next, phrase := range map[string]string{"a: one": "waiting for it, and not starting another", "a: two": "waiting for it to end"} {
		t.Run(next, func(t *testing.T) {
			f := newFixture(t)
			migrate := hookPod("landfall.dev/hook: before", "migrate")
			ctx, cutOff := context.WithCancel(t.Context())
			defer cutOff()
			options := yieldingAt("pod/migrate", syncOptions("a: one"), cutOff)
			if _, err := engine.Run(ctx, f.cluster, engine.Apply(f.objects(goodConf, migrate)), options); !errors.Is(err, context.Canceled) {
				t.Fatalf("got %v", err)
			}
			running, hooks := f.get("pod/migrate").GetUID(), f.runHooks()
			options = syncOptions(next)
			options.Progress = func(event rollout.Event) {
				if strings.Contains(event.Message, phrase) && f.get("pod/migrate").GetUID() == running {
					f.endPod("migrate", corev1.PodSucceeded)
					running = ""
				}
			}
			sandboxtest.Must(f.runSync(options, configMap("conf", next), migrate))(t)
			if started := hooks.set(func() {}); running != "" || (len(started) == 0) != (next == "a: one") {
				t.Errorf("it started %v, and did not wait for %q", started, running)
			}
		})
	}
}

func TestASyncWaitsBeforeItPrunesMostOfARelease(t *testing.T) {
	f := newFixture(t)
	var all []string
	for i := range 12 {
		all = append(all, configMap(fmt.Sprint("c", i), "a: b"))
	}
	f.sync(rollout.Healthy, "all", all...)
	relay := f.relay()
	_, err := f.runSync(syncOptions("few"), append(all[:5:5], hookPod("landfall.dev/hook: before", "migrate"))...)
	if !errors.Is(err, engine.ErrPruneLimit) || len(writes(relay)) > 0 {
		t.Fatalf("got %v, after the writes %v", err, writes(relay))
	}
	f.wantText(err.Error(), "7 of the release's 12 objects")

	// What an abandoned input added is not the release's yet.
	more := append(slices.Clone(all), stuckConf)
	for i := range 13 {
		more = append(more, configMap(fmt.Sprint("more", i), "a: b"))
	}
	f.wantYield(yieldingAt("configmap/conf", syncOptions("more"), func() {}), more...)
	f.sync(rollout.Healthy, "all", all...)

	options := syncOptions("few")
	options.Sync.MayPrune = true
	sandboxtest.Must(f.runSync(options, all[:5]...))(t)
	f.wantGone("cm/c5", "cm/more0")
}

func TestThePruneLimitCoversWhatFailedRevisionsLeftInPlace(t *testing.T) {
	f := newFixture(t)
	var all []string
	for i := range 12 {
		all = append(all, configMap(fmt.Sprint("c", i), "a: b"))
	}
	run := func(input string, documents ...string) error {
		options := syncOptions(input)
		options.RollbackOnFailure = false
		_, err := f.runSync(options, documents...)
		return err
	}
	f.sync(rollout.Healthy, "small", all[0])
	if err := run("hooks", hookPod("landfall.dev/hook: before", "migrate")); !errors.Is(err, engine.ErrPruneLimit) {
		t.Errorf("an input of only hooks gave %v", err)
	}
	bad := configMap("conf", "is: bad")
	f.must(run("all", append(all, bad)...))
	f.must(run("most", append(all[:7:7], bad)...))
	if err := run("few", all[:4]...); !errors.Is(err, engine.ErrPruneLimit) {
		t.Errorf("got %v", err)
	}
}

func TestAForcedRunIsOnRecordOnce(t *testing.T) {
	f := newFixture(t)
	f.apply(shop, goodConf)
	for range 2 {
		sandboxtest.Must(f.runSync(plan.Options{Name: "shop", Commit: "abc", Forced: "staging is failed"}, goodConf))(t)
	}
	sandboxtest.Must(release.Rollback(t.Context(), f.cluster, 1, shop))(t)
	f.wantHistory("1 healthy", "2 healthy")
	stdout, _ := f.landfall(0, "", "history", "shop")
	f.wantText(stdout, "revision 2 was forced past the promotion gate: staging is failed")
}
