package rollout_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

// The kubelet, real or simulated, is not needed to see that this will never run.
const missingAccount = `{"spec":{"template":{"spec":{"serviceAccountName":"none"}}}}`

var impatient = rollout.Options{Policy: rollout.Policy{Settle: -1, Patience: -1}, RollbackOnFailure: true}

func TestRestartIsRepeatableAndLeaksNothing(t *testing.T) {
	w := newWorkshop(t, false)
	id, at := w.workload("Deployment"), time.Now()
	first := w.pods()[0].UID
	before := goleak.IgnoreCurrent()
	w.expect(rollout.Healthy, rollout.Configured)(rollout.Restart(t.Context(), w.cluster, id, at, unsettled))
	goleak.VerifyNone(t, before)
	for _, pod := range w.pods() {
		if pod.UID == first && pod.DeletionTimestamp == nil {
			t.Error("the first pod is still there")
		}
	}
	w.expect(rollout.Healthy, rollout.Unchanged)(rollout.Restart(t.Context(), w.cluster, id, at.In(time.FixedZone("", 3600)), unsettled))
	w.expect(rollout.Healthy, rollout.Configured)(rollout.Restart(t.Context(), w.cluster, id, time.Time{}, unsettled))

	w.sandbox.Kubectl(t, "", "rollout", "pause", id.Short(), "-n", id.Namespace)
	w.expectRefusal("paused")(rollout.Restart(t.Context(), w.cluster, id, time.Time{}, unsettled))
}

func TestScale(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, false)
	id := w.workload("StatefulSet")
	w.expect(rollout.Healthy, rollout.Configured)(rollout.Scale(t.Context(), w.cluster, id, 3, unsettled))
	w.expectField(id, "status.readyReplicas", "3")
	w.expect(rollout.Healthy, rollout.Configured)(rollout.Scale(t.Context(), w.cluster, id, 0, unsettled))
	w.expect(rollout.Healthy, rollout.Unchanged)(rollout.Scale(t.Context(), w.cluster, id, 0, unsettled))

	w.expect(rollout.Healthy, rollout.Configured)(
		rollout.Patch(t.Context(), w.cluster, id, types.MergePatchType, []byte(missingAccount), unsettled))
	back := w.expect(rollout.Failed, rollout.Configured)(rollout.Scale(t.Context(), w.cluster, id, 2, impatient)).Rollback
	if back == nil || back.Verdict != rollout.Healthy {
		t.Errorf("got the rollback %+v", back)
	}
	w.expectField(id, "spec.replicas", "0")

	_, apiVersion := w.customKind()
	pool := w.apply("{apiVersion: " + apiVersion + ", kind: Pool, metadata: {name: a}, spec: {size: 1}}")
	w.expect(rollout.Healthy, rollout.Configured)(rollout.Scale(t.Context(), w.cluster, pool, 4, unsettled))
	w.expectField(pool, "spec.size", "4")
	w.expectRefusal("no strategic patch")(rollout.Patch(t.Context(), w.cluster, pool, types.StrategicMergePatchType, []byte("{}"), unsettled))
	configMap := w.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")
	w.expectRefusal("no scale")(rollout.Scale(t.Context(), w.cluster, configMap, 1, unsettled))
}

func TestPatchesSurviveConflicts(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, false)
	id := w.workload("Deployment")
	relay, cluster := w.throughRelay()
	var writes atomic.Int32
	relay.Intercept(func(response http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPatch && writes.Add(1)%3 != 0 {
			rival := fmt.Appendf(nil, `{"metadata":{"labels":{"rival":"%d"}}}`, writes.Load())
			_, err := kube.Patch[appsv1.Deployment](r.Context(), w.cluster, "", id.Name, types.MergePatchType, rival, kube.WriteOptions{})
			if err != nil {
				t.Error(err)
			}
		}
		next.ServeHTTP(response, r)
	})
	for _, c := range []struct {
		patchType         types.PatchType
		patch, path, want string
	}{
		{
			types.StrategicMergePatchType, "spec: {template: {spec: {containers: [{name: app, args: [a]}]}}}",
			"spec.template.spec.containers.0.[image,args]", `["lab/app:v1",["a"]]`,
		},
		{
			types.JSONPatchType, `[{"op":"add","path":"/spec/template/spec/containers/0/args/-","value":"b"}]`,
			"spec.template.spec.containers.0.args", `["a","b"]`,
		},
		{
			types.MergePatchType, `{"spec":{"template":{"spec":{"containers":[{"name":"other","image":"b"}]}}}}`,
			"spec.template.spec.containers.#.name", `["other"]`,
		},
	} {
		w.expect(rollout.Healthy, rollout.Configured)(rollout.Patch(t.Context(), cluster, id, c.patchType, []byte(c.patch), unsettled))
		w.expectField(id, c.path, c.want)
	}
	if writes.Load() < 9 || w.field(id, "metadata.labels.rival") == "" {
		t.Errorf("%d writes, want three for each patch, and the rival's label kept", writes.Load())
	}
	w.expectRefusal("replicsa")(rollout.Patch(t.Context(), cluster, id, types.MergePatchType, []byte(`{"spec":{"replicsa":2}}`), unsettled))
	w.expectRefusal("type json")(rollout.Patch(t.Context(), cluster, id, types.MergePatchType, []byte(`[]`), unsettled))
	w.expectRefusal("has changed")(
		rollout.Patch(t.Context(), cluster, id, types.MergePatchType, []byte(`{"metadata":{"resourceVersion":"1"}}`), unsettled))
}

func TestALostReplyNeitherDoublesNorForgetsAChange(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, false)
	id := w.workload("Deployment")
	good := w.field(id, "spec")
	relay, cluster := w.throughRelay()
	var lose atomic.Bool
	relay.Intercept(func(response http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPatch && lose.Load() {
			recorder := httptest.NewRecorder()
			next.ServeHTTP(recorder, r)
			lose.Store(recorder.Code != http.StatusOK)
			if !lose.Load() {
				panic(http.ErrAbortHandler)
			}
			response.WriteHeader(recorder.Code)
			return
		}
		next.ServeHTTP(response, r)
	})
	lose.Store(true)
	w.expect(rollout.Failed, rollout.Configured)(
		rollout.Patch(t.Context(), cluster, id, types.MergePatchType, []byte(missingAccount), impatient))
	w.expectField(id, "spec", good)

	lose.Store(true)
	add := `[{"op":"add","path":"/spec/template/spec/containers/0/command/-","value":"x"}]`
	if _, err := rollout.Patch(t.Context(), cluster, id, types.JSONPatchType, []byte(add), unsettled); !errors.Is(err, kube.ErrUnreachable) {
		t.Errorf("got %v, want ErrUnreachable", err)
	}
	w.expectField(id, "spec.template.spec.containers.0.command.#", "4")
}

func TestOnlyOurOwnChangeIsTakenBack(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, false)
	id := w.workload("Deployment")
	breakWhileRivalPatches := func(rival string) *rollout.Result {
		options := impatient
		options.Progress = func(event rollout.Event) {
			if event.Type == rollout.EventRollback {
				w.sandbox.Kubectl(t, "", "patch", id.Short(), "-n", id.Namespace, "-p", rival)
			}
		}
		return w.expect(rollout.Failed, rollout.Configured)(
			rollout.Patch(t.Context(), w.cluster, id, types.MergePatchType, []byte(missingAccount), options))
	}
	breakWhileRivalPatches(`{"spec":{"replicas":2}}`)
	w.expectField(id, "spec.[replicas,template.spec.serviceAccountName]", "[2]")

	theirs := strings.Replace(missingAccount, "none", "theirs", 1)
	if result := breakWhileRivalPatches(theirs); result.Rollback != nil || !strings.Contains(fmt.Sprint(result.Warnings), "someone else") {
		t.Errorf("got %+v, want a warning and no rollback", result)
	}
	result := w.expect(rollout.Failed, rollout.Unchanged)(
		rollout.Patch(t.Context(), w.cluster, id, types.MergePatchType, []byte(theirs), impatient))
	if result.Rollback != nil {
		t.Errorf("a change of nothing was rolled back: %+v", result.Rollback)
	}
	w.expectField(id, "spec.template.spec.serviceAccountName", "theirs")
}

// A ConfigMap that a rule judges needs no controller, so the rollback has nothing to wait for but the API server.
func TestATimeoutIsTakenBackWithTimeOfItsOwn(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, false)
	id, options := w.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {state: good}}"), impatient
	options.Policy.Timeout = 10 * time.Second
	options.Policy.Rules = map[schema.GroupKind]string{id.GroupKind(): "object.data.state == 'good'"}
	back := w.expect(rollout.Timeout, rollout.Configured)(
		rollout.Patch(t.Context(), w.cluster, id, types.MergePatchType, []byte(`{"data":{"state":"bad"}}`), options)).Rollback
	if back == nil || back.Verdict != rollout.Healthy {
		t.Errorf("got the rollback %+v", back)
	}
	w.expectField(id, "data.state", "good")
}

func TestUndoIsRepeatable(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t, false)
			id := w.workload(kind)
			const image = "spec.template.spec.containers.0.image"
			if _, err := rollout.Undo(t.Context(), w.cluster, id, 0, unsettled); !errors.Is(err, kube.ErrNotFound) {
				t.Errorf("got %v, want no earlier revision", err)
			}
			for _, tag := range []string{"v2", "v3"} {
				w.expect(rollout.Healthy, rollout.Configured)(rollout.SetImage(t.Context(), w.cluster, id, imageFor("", "lab/app:"+tag), unsettled))
			}
			previous, err := rollout.PreviousRevision(t.Context(), w.cluster, id)
			if err != nil || previous != 2 {
				t.Fatalf("the previous revision is %d, %v; want 2", previous, err)
			}
			for _, action := range []rollout.Action{rollout.Configured, rollout.Unchanged} {
				w.expect(rollout.Healthy, action)(rollout.Undo(t.Context(), w.cluster, id, previous, unsettled))
				w.expectField(id, image, "lab/app:v2")
			}
			w.expectRefusal("it has: 1, 3, 4")(rollout.Undo(t.Context(), w.cluster, id, 9, unsettled))
			w.expect(rollout.Healthy, rollout.Configured)(rollout.Undo(t.Context(), w.cluster, id, 0, unsettled))
			w.expectField(id, image, "lab/app:v3")
		})
	}
}
