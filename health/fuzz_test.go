package health

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

func FuzzKubeletMessages(f *testing.F) {
	f.Add("ErrImagePull", `rpc error: code = NotFound desc = failed to pull and unpack image "a": not found`,
		"Failed", `Failed to pull image "a": 429 Too Many Requests`)
	f.Add("CreateContainerConfigError", "couldn't find key k in Secret shop/db", "FailedMount", `secret "db" not found`)
	f.Add("ContainerCreating", "", "FailedMount", `volume "v" : references non-existent secret key: k`)
	f.Fuzz(func(t *testing.T, reason, message, eventReason, eventMessage string) {
		now := time.Unix(1e9, 0)
		pod := &corev1.Pod{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", UID: "uid"},
			Spec: corev1.PodSpec{NodeName: "node", Containers: []corev1.Container{{Name: "app", Image: "a"}}, Volumes: []corev1.Volume{{
				Name:         "v",
				VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "db", Items: []corev1.KeyToPath{{Key: "k"}}}},
			}}},
			Status: corev1.PodStatus{Phase: corev1.PodPending, ContainerStatuses: []corev1.ContainerStatus{{
				Name: "app", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}},
			}}},
		}
		event := corev1.Event{Type: corev1.EventTypeWarning, Reason: eventReason, Message: eventMessage, LastTimestamp: metav1.NewTime(now)}
		ofContainer := event
		ofContainer.InvolvedObject.FieldPath = "spec.containers{app}"
		status := Judge(Snapshot{Object: pod, Now: now, Events: map[types.UID][]*corev1.Event{"uid": {&event, &ofContainer}}})
		if status.State != Progressing && status.State != Failed {
			t.Errorf("a pod that has not started is %s", status.State)
		}
		for _, finding := range status.Findings {
			needs := finding.Needs
			if finding.Message == "" || (needs.Name == "") != (needs.Kind == "") || needs.Namespace != "" && needs.Namespace != "shop" {
				t.Errorf("got %+v", finding)
			}
		}
	})
}

func FuzzRefusal(f *testing.F) {
	f.Add(`Error creating: pods "web-1" is forbidden: exceeded quota: team, requested: limits.cpu=500m,pods=1, used: pods=1, limited: pods=1`)
	f.Add("status unknown for quota: team, resources: pods,requests.cpu")
	f.Add(`error looking up service account shop/web: serviceaccount "web" not found`)
	f.Fuzz(func(t *testing.T, why string) {
		finding := Snapshot{Object: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop"}}}.refused(refusal{why: why}, 0)
		needs := finding.Needs
		if finding.Class != Blocked || (needs.Name == "") != (needs.Kind == "") ||
			(len(finding.NeedsRoom) > 0) != (needs.Kind == "ResourceQuota") {
			t.Errorf("got %+v", finding)
		}
	})
}

func FuzzCustomStatus(f *testing.F) {
	f.Add([]byte(`{"observedGeneration":2,"conditions":[{"type":"Ready","status":"True"},` +
		`{"type":"Stalled","status":false,"observedGeneration":"1"}]}`))
	f.Add([]byte(`{"phase":"Failed","conditions":{"Ready":null}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var object unstructured.Unstructured
		head := `{"apiVersion":"example.com/v1","kind":"Database","metadata":{"name":"a","generation":2},"status":`
		if !json.Valid(text) || object.UnmarshalJSON(slices.Concat([]byte(head), text, []byte("}"))) != nil {
			return
		}
		if status := Judge(Snapshot{Object: &object}); status.State == "" || status.State == Failed && len(status.Findings) == 0 {
			t.Errorf("got %+v", status)
		}
		if unstructured.SetNestedField(object.Object, int64(1), "status", "observedGeneration") == nil &&
			Judge(Snapshot{Object: &object}).State == Healthy {
			t.Errorf("healthy by the status of an earlier generation: %v", object.Object["status"])
		}
	})
}
