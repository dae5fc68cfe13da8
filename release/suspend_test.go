package release_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

const stateSecret = "landfall-release.shop"

func TestACommandSuspendsASyncedReleaseBeforeItsFirstWrite(t *testing.T) {
	f := newFixture(t)
	web := strings.Replace(deployment("web", 0, "lab/app:v1"), "metadata: {", "metadata: {labels: {tier: web}, ", 1)
	input := func(value string) op.Input { return op.Input{Objects: f.objects(configMap("conf", "a: "+value), web)} }
	options := op.ChangeOptions{FollowOptions: op.FollowOptions{Wait: new(false)}}
	dryRun := options
	dryRun.DryRun = true
	id := manifest.ID{Group: "apps", Kind: "Deployment", Namespace: f.namespace, Name: "web"}
	edit := op.Edit{Object: id, ChangeOptions: options}
	patch := func(text string) op.Patch {
		return op.Patch{Edit: edit, Type: types.MergePatchType, Patch: []byte(text)}
	}
	f.apply(shopFast, configMap("conf", "a: zero"), web)
	f.keepBySync()
	relay := f.relay()
	for _, c := range []struct {
		change op.Change
		// reason is empty if the change must not suspend the release.
		reason string
	}{
		{op.Apply{Input: input("one"), Release: "shop", ChangeOptions: options}, ""},
		{op.Apply{Input: input("two"), Release: "shop", ChangeOptions: dryRun}, ""},
		{op.Rollback{Release: "shop", Revision: 1, ChangeOptions: options}, "rollback to 1"},
		{op.Apply{Input: input("two"), Release: "shop", ChangeOptions: options}, "apply"},
		{op.Scale{Edit: edit}, ""},
		{op.Scale{Edit: op.Edit{Object: id, ChangeOptions: dryRun}, Replicas: 1}, ""},
		{op.Scale{Edit: edit, Replicas: 1}, "scale deployment/web"},
		{op.SetImage{Edit: edit, Images: []rollout.Image{{Image: "lab/app:v2"}}}, "set image deployment/web"},
		{op.Restart{Edit: edit}, "restart deployment/web"},
		{patch(`{"spec": {"replicas": 0}}`), ""},
		{patch(`{"spec": {"replicas": -1}}`), ""},
		{patch(`{"spec": {"minReadySeconds": 1}}`), "patch deployment/web"},
		{op.DeleteObjects{Objects: []manifest.ID{id}, ChangeOptions: options}, "delete deployment/web"},
		{op.DeleteObjects{Kind: kinds.Deployment, Selector: "tier=web", ChangeOptions: options}, "delete deployment -l tier=web"},
		{op.Delete{Release: "shop", ChangeOptions: options}, "delete"},
		{op.Apply{Input: input("two"), ChangeOptions: options, ReleaseOptions: op.ReleaseOptions{Adopt: true}}, "apply --adopt"},
	} {
		f.updateState(func(state *syncstate.State) { state.Suspension = nil })
		sandboxtest.Must(f.runSync(syncOptions("good"), goodConf, web))(t)
		relay.Reset()
		result, err := c.change.Run(t.Context(), f.cluster, nil)
		suspension := f.syncState().Suspension
		if c.reason == "" {
			if suspension != nil {
				t.Errorf("%+v suspended the release: %+v", c.change, suspension)
			}
			continue
		}
		if err != nil || suspension == nil || suspension.Reason != c.reason || suspension.By == "" {
			t.Fatalf("%s: the suspension is %+v, and the error %v", c.reason, suspension, err)
		}
		f.wantText(strings.Join(result.Warnings, "\n"), "landfall resume shop -n "+f.namespace)
		ofObjects := slices.DeleteFunc(writes(relay), func(write string) bool { return strings.HasSuffix(write, "/secrets") })
		// The dry run of a deletion looks like the real one, which would not have found the object had that been real too.
		if _, deletes := c.change.(op.DeleteObjects); deletes && result.Objects[0].Action == deleted {
			ofObjects = ofObjects[1:]
		}
		if !strings.HasSuffix(ofObjects[0], stateSecret) {
			t.Errorf("%s: the suspension is not the first of %v", c.reason, ofObjects)
		}
		relay.Reset()
		if _, err := f.runSync(syncOptions("good"), goodConf, web); !errors.Is(err, engine.ErrSuspended) || len(writes(relay)) > 0 {
			t.Errorf("%s: the sync's next run gave %v, and wrote %v", c.reason, err, writes(relay))
		}
	}
}

func TestAReleaseThatNoSyncKeepsCostsNoRequestForItsState(t *testing.T) {
	f := newFixture(t)
	f.apply(shop, goodConf)
	relay := f.relay()
	if result := f.apply(shop, configMap("conf", "a: two")); len(result.Warnings) > 0 {
		t.Errorf("it warned: %v", result.Warnings)
	}
	for _, request := range relay.Requests() {
		if strings.Contains(request.Path, stateSecret) {
			t.Errorf("it asked for %s", request.Path)
		}
	}
	f.wantGone("secret/" + stateSecret)
}

func TestAnEditorWhoMayNotSuspendIsWarned(t *testing.T) {
	f := newFixture(t)
	f.apply(shop, goodConf)
	f.keepBySync()
	rule := func(resource string, verbs ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{resource}, Verbs: verbs}
	}
	edits := rule("configmaps", "get", "list", "watch", "patch")
	for want, rules := range map[string][]rbacv1.PolicyRule{
		"if a sync keeps release shop, it will undo this change": {edits},
		"the sync of shop will undo this change":                 {edits, rule("secrets", "get")},
	} {
		edit := op.Edit{Object: manifest.ID{Kind: "ConfigMap", Name: "conf"}}
		patch := op.Patch{Edit: edit, Type: types.MergePatchType, Patch: []byte(`{"data": {"a": "` + want + `"}}`)}
		result := sandboxtest.Must(patch.Run(t.Context(), f.connect(f.sandbox.User(t, f.namespace, rules...)), nil))(t)
		f.wantText(strings.Join(result.Warnings, "\n"), want)
		f.wantField("cm/conf", want, "data", "a")
	}
}

// stuckSync starts a sync's run that waits at a gate or a hook, and that gives way to a suspension as a sync's does.
func (f *fixture) stuckSync(at string, documents ...string) (wait func() error) {
	options, yield, isStuck := syncOptions("stuck"), make(chan struct{}), make(chan struct{})
	options.Sync.Yield = yield
	notice := sync.OnceFunc(func() { close(isStuck) })
	options.Progress = func(event rollout.Event) {
		if event.Object.Name == at {
			notice()
		}
	}
	ended := make(chan error, 1)
	go func() {
		_, err := f.runSync(options, documents...)
		ended <- err
	}()
	<-isStuck
	go func() {
		defer close(yield)
		_, _ = kube.Wait(f.Context(), f.admin, f.namespace, stateSecret, func(secret *corev1.Secret) bool {
			return secret != nil && strings.Contains(secret.Annotations["landfall.dev/state"], "suspension")
		})
	}()
	return func() error { return <-ended }
}

func TestARollbackDoesNotWaitForTheRolloutThatItEnds(t *testing.T) {
	f := newFixture(t)
	f.sync(rollout.Healthy, "good", goodConf)
	f.keepBySync()
	wait := f.stuckSync("conf", stuckConf)
	sandboxtest.Must(release.Rollback(t.Context(), f.cluster, 0, shop))(t)
	if err := wait(); !errors.Is(err, engine.ErrYielded) || f.syncState().Suspension.Reason != "rollback to 1" {
		t.Errorf("the sync's run gave %v, and the suspension is %+v", err, f.syncState().Suspension)
	}
	f.wantField("cm/conf", "map[a:one]", "data")

	// A command that then writes nothing lets the sync go on.
	f.updateState((*syncstate.State).Resume)
	wait = f.stuckSync("conf", stuckConf)
	if _, err := release.Rollback(t.Context(), f.cluster, 99, shop); !errors.Is(err, release.ErrNotFound) || f.syncState().Suspension != nil {
		t.Errorf("the rollback gave %v, and the suspension is %+v", err, f.syncState().Suspension)
	}
	_ = wait()
}

func TestARollbackWithNothingToWriteSuspendsToo(t *testing.T) {
	f := newFixture(t)
	f.sync(rollout.Healthy, "good", goodConf)
	f.keepBySync()
	f.noteFailure("late", 1)
	result := sandboxtest.Must(release.Rollback(t.Context(), f.cluster, 1, shop))(t)
	if f.syncState().Suspension == nil || len(result.Warnings) != 1 {
		t.Errorf("the state is %+v, and the warnings %q", f.syncState(), result.Warnings)
	}
}

func TestSuspendReturnsOnlyOnceTheRunHasStopped(t *testing.T) {
	f := newFixture(t)
	// This is the sync's first run, so it has stored no state yet.
	wait := f.stuckSync("migrate", hookPod("landfall.dev/hook: before", "migrate"), deployment("web", 0, "lab/app:v1"))
	_, _, err := engine.Suspend(t.Context(), f.admin, "shop", "incident", func(string) { f.endPod("migrate", corev1.PodSucceeded) })
	f.must(err)
	if status := f.latest().Status; status == "pending" {
		t.Errorf("the run is still %s", status)
	}
	_ = wait()
}

func TestDeletingAReleaseRemovesAStateThatNoSyncWants(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*syncstate.State){
		"it left the file":  func(state *syncstate.State) { state.Dropped = "abc" },
		"deploy brought it": func(state *syncstate.State) { state.Sync = nil },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			for _, hasRevision := range []bool{true, false} {
				if hasRevision {
					f.apply(shop, goodConf)
				}
				f.keepBySync()
				f.updateState(change)
				if result := sandboxtest.Must(release.Delete(t.Context(), f.cluster, shop))(t); len(result.Warnings) > 0 {
					t.Errorf("it warned: %v", result.Warnings)
				}
				f.wantGone("cm/conf", "secret/"+stateSecret)
			}
		})
	}
}

func TestAStateKeepsNoNamespaceFromBeingPruned(t *testing.T) {
	f := newFixture(t)
	options := shop
	options.DeleteData = true
	other := f.namespace + "-other"
	f.removeLater("namespace/" + other)
	f.apply(options, goodConf, namespace(other))
	keeper := syncstate.Sync{Name: "main", Namespace: other}
	sandboxtest.Must(syncstate.Update(t.Context(), f.admin, other, "gone", func(state *syncstate.State) { state.Sync = &keeper }))(t)
	sandboxtest.Must(syncstate.UpdateStatus(t.Context(), f.admin, keeper, func(*syncstate.Status) {}))(t)
	f.wantActions(f.apply(options, goodConf).Objects, actions{"configmap/conf": unchanged, "namespace/NS-other": pruned})
}
