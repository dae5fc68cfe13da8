package plan

import (
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/landfall-dev/landfall/internal/engine/record"
)

// hook adds a Job, or another object, as a hook of Helm's.
func (w *world) hook(document string, weight int, events ...record.HookEvent) *record.Hook {
	if !strings.HasPrefix(document, "{") {
		document = "{apiVersion: batch/v1, kind: Job, metadata: {name: " + document + "}}"
	}
	object := w.objects(document)[0]
	object.Hook = &record.Hook{Events: events, Weight: weight, Helm: true}
	w.in.Hooks = append(w.in.Hooks, object)
	return object.Hook
}

func (w *world) everyHook() {
	for _, event := range []record.HookEvent{
		record.PreInstall, record.PostInstall, record.PreUpgrade, record.PostUpgrade, record.PreRollback, record.PostRollback,
		record.PreDelete, record.PostDelete, record.Test,
	} {
		w.hook("j", 0, event)
	}
}

func (w *world) waves(numbers ...int) {
	for i, number := range numbers {
		w.in.Bundle[i].Wave = number
	}
}

// stopped makes the latest revision one whose run ended during its second hook.
func (w *world) stopped(status record.Status, second record.HookState) {
	w.release(status, conf)
	w.in.History.Latest.HookRuns = []record.HookRun{
		{Event: record.PreInstall, Name: "first", State: record.HookSucceeded},
		{Event: record.PreInstall, Name: "second", State: second},
	}
	w.apply(conf)
}

func TestARollbackKeepsTheRunOfAHookThatTimedOut(t *testing.T) {
	w := newWorld(t)
	w.release(record.Healthy, conf)
	w.release(record.Timeout, confTwo)
	running := record.HookRun{Event: record.Before, Digest: "new", Name: "migrate", State: record.HookStarted}
	w.in.History.Latest.HookRuns = []record.HookRun{{Event: record.PreUpgrade, Digest: "new", State: record.HookSucceeded}, running}
	w.rollBack(&record.Checkpoint{Failed: 2}, conf)
	kept := w.plan().HookRuns
	w.release(record.Healthy, conf)
	w.in.History.Latest.HookRuns = kept
	w.in.Target = nil
	for digest, want := range map[string][]record.HookRun{"new": {running}, "other": nil} {
		w.in.Origin.Digest = digest
		if got := w.plan().HookRuns; !slices.Equal(got, want) {
			t.Errorf("the input %q goes on from %+v", digest, got)
		}
	}
}

func TestWhereHooksAndWavesGo(t *testing.T) {
	const (
		account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: z}}"
		service = "{apiVersion: v1, kind: Service, metadata: {name: svc}}"
		reader  = `{apiVersion: v1, kind: Pod, metadata: {name: reader}, spec: {containers: [{envFrom: [{configMapRef: {name: conf}}]}]}}`
	)
	for name, test := range map[string]struct {
		given func(*world)
		want  []string
	}{
		"an install": {
			func(w *world) { w.apply(conf); w.everyHook() },
			[]string{"pre-install hook job/j", "conf created", applied, "post-install hook job/j"},
		},
		"an install after one that failed": {
			func(w *world) { w.release(record.Failed, conf); w.apply(conf); w.everyHook() },
			[]string{"pre-install hook job/j", "conf unchanged", applied, "post-install hook job/j"},
		},
		"an upgrade": {
			func(w *world) {
				w.release(record.Healthy, conf)
				w.apply(conf)
				w.everyHook()
				w.in.Origin.Digest = "new"
			},
			[]string{"pre-upgrade hook job/j", "conf unchanged", applied, "post-upgrade hook job/j"},
		},
		"an adoption from Helm is an upgrade": {
			func(w *world) { w.apply(conf); w.everyHook(); w.in.Origin.FromHelm = true },
			[]string{"pre-upgrade hook job/j", "conf created", applied, "post-upgrade hook job/j"},
		},
		"the same input runs no hook, even to repair": {
			func(w *world) { w.release(record.Healthy, conf); w.apply(conf); w.everyHook(); clear(w.content) },
			[]string{"conf created", applied},
		},
		"the same input is forced": {
			func(w *world) {
				w.release(record.Healthy, conf)
				w.apply(conf)
				w.everyHook()
				w.in.Options.Force = true
			},
			[]string{"pre-upgrade hook job/j", "conf unchanged", applied, "post-upgrade hook job/j"},
		},
		"no hooks are wanted": {
			func(w *world) { w.apply(conf); w.everyHook(); w.in.Options.NoHooks = true },
			[]string{"conf created", applied},
		},
		"a rollback": {
			func(w *world) {
				w.release(record.Healthy, conf)
				w.release(record.Healthy, confTwo)
				w.rollBack(nil, conf)
				w.everyHook()
				w.hook("migrate", 0, record.Before, record.Sync, record.After)
			},
			[]string{"pre-rollback hook job/j", "conf configured", rolledBack, "post-rollback hook job/j"},
		},
		"Helm's go by weight, name and kind": {
			func(w *world) {
				w.hook("z", 0, record.PreInstall)
				w.hook(account, 0, record.PreInstall)
				w.hook("a", 10, record.PreInstall)
				w.hook("b", 0, record.PreInstall)
				w.hook("x", -1, record.PreInstall)
			},
			[]string{
				"pre-install hook job/x", "pre-install hook job/b", "pre-install hook serviceaccount/z", "pre-install hook job/z",
				"pre-install hook job/a", applied,
			},
		},
		"the others go by kind before name": {
			func(w *world) {
				w.hook("a", 0, record.After).Helm = false
				w.hook(account, 0, record.After).Helm = false
			},
			[]string{applied, "after hook serviceaccount/z", "after hook job/a"},
		},
		"a before hook follows the configuration, and Helm's comes ahead of that": {
			func(w *world) {
				w.apply(web, service, conf, account, widgetCRD)
				w.hook("migrate", 0, record.Before)
				w.hook("certificates", 0, record.PreInstall)
			},
			[]string{
				"widgets.example.com created", "pre-install hook job/certificates", "conf created", "z created", "before hook job/migrate",
				"web created", "svc created", applied,
			},
		},
		"a later wave's configuration waits, unless the hook names it": {
			func(w *world) { w.apply(conf, extra); w.waves(1, 1); w.hook(reader, 0, record.Before) },
			[]string{"conf created", "before hook pod/reader", "extra created", applied},
		},
		"waves go from the lowest, after a new Namespace": {
			func(w *world) { w.apply(web, conf, extra, namespace); w.waves(10, -1, 2) },
			[]string{"ns created", "conf created", waved, "extra created", waved, "web created", applied + " of all"},
		},
		"a Sync hook runs in its wave": {
			func(w *world) { w.apply(conf, web); w.waves(-1, 1); w.hook("j", 0, record.Sync) },
			[]string{"conf created", waved, "sync hook job/j", waved, "web created", applied + " of all"},
		},
		"an object that has become a hook is not pruned": {
			func(w *world) {
				w.release(record.Healthy, conf, migrate)
				w.apply(conf)
				w.hook("migrate", 0, record.Test)
			},
			[]string{"conf unchanged", applied},
		},
		"another input waits for the hook of a killed run": {
			func(w *world) { w.stopped(record.Pending, record.HookStarted); w.in.Origin.Digest = "new" },
			[]string{"await second", "conf unchanged", applied},
		},
		"an apply waits for the hook of a killed rollback to the same input": {
			func(w *world) {
				w.stopped(record.Pending, record.HookStarted)
				w.in.History.Latest.HookRuns[1].Event = record.PreRollback
			},
			[]string{"await second", "conf unchanged", applied},
		},
		"another input does not wait for a hook that timed out": {
			func(w *world) { w.stopped(record.Timeout, record.HookStarted); w.in.Origin.Digest = "new" },
			[]string{"conf unchanged", applied},
		},
	} {
		w := newWorld(t)
		test.given(w)
		if diff := gocmp.Diff(append(test.want, "prune"), outline(w.plan())); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestWhichRunsGoOnFromTheHooksOfTheLast(t *testing.T) {
	for _, test := range []struct {
		status         record.Status
		second         record.HookState
		digest         string
		force, resumes bool
	}{
		{status: record.Pending, second: record.HookStarted, resumes: true},
		{status: record.Interrupted, second: record.HookSucceeded, resumes: true},
		{status: record.Timeout, second: record.HookStarted, resumes: true},
		{status: record.Timeout, second: record.HookSucceeded},
		{status: record.Failed, second: record.HookFailed},
		{status: record.Pending, second: record.HookFailed},
		{status: record.Pending, second: record.HookStarted, digest: "new"},
		{status: record.Pending, second: record.HookStarted, force: true},
	} {
		w := newWorld(t)
		w.stopped(test.status, test.second)
		w.in.Origin.Digest = test.digest
		w.in.Options.Force = test.force
		if runs := w.plan().HookRuns; len(runs) > 0 != test.resumes {
			t.Errorf("%+v: goes on from %+v", test, runs)
		}
	}
}

func TestADeletionRunsItsHooksAroundThePrune(t *testing.T) {
	const gone = "wait for gate.Gone{}"
	for keep, want := range map[bool][]string{
		false: {"pre-delete hook job/j", "prune foreground own-namespace", gone, "post-delete hook job/j", "forget", gone, "leftover conf"},
		true:  {"disown", "forget", gone, "leftover conf"},
	} {
		w := newWorld(t)
		w.release(record.Healthy, conf)
		w.everyHook()
		w.in.Options.KeepObjects = keep
		if diff := gocmp.Diff(want, outline(Delete(w.in))); diff != "" {
			t.Errorf("keep %v (-want +got):\n%s", keep, diff)
		}
	}
}
