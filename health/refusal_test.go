package health

import (
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestRefusalOfAReplicaSet(t *testing.T) {
	const set = `{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web, uid: w},
	  status: {conditions: [{type: ReplicaFailure, status: "True", reason: FailedCreate, lastTransitionTime: T-60, message: first}]}}`
	check(t, []judgement{
		given("without events", "failed; blocked: its pods are refused: first", set),
		given("for a new reason", "failed; blocked: its pods are refused: second", set,
			event("w", "FailedCreate", "T-60", "first"),
			event("w", "FailedCreate", "T-5", "(combined from similar events): Error creating: second")),
		given("with an event of an earlier refusal", "failed; blocked: its pods are refused: first", set,
			event("w", "FailedCreate", "T-600", "earlier")),
		given("after its pod has come", "progressing", set, pod("", "", stable)),
	})
}

func TestRoomThatARefusalNames(t *testing.T) {
	for _, test := range []struct {
		why, quota string
		room       map[corev1.ResourceName]string
	}{
		{
			`pods "web-1" is forbidden: exceeded quota: team.a, requested: count/pods=1, used: count/pods=1, limited: count/pods=1`,
			"team.a",
			map[corev1.ResourceName]string{"count/pods": "1"},
		},
		{
			"exceeded quota: team, requested: limits.cpu=500m,limits.memory=1Gi, " +
				"used: limits.cpu=2,limits.memory=4Gi, limited: limits.cpu=2,limits.memory=4Gi",
			"team",
			map[corev1.ResourceName]string{"limits.cpu": "500m", "limits.memory": "1Gi"},
		},
		{
			"status unknown for quota: team, resources: pods,requests.cpu",
			"team",
			map[corev1.ResourceName]string{"pods": "0", "requests.cpu": "0"},
		},
		{"failed quota: team: must specify requests.cpu for: app", "", nil},
		{"exceeded quota: team, requested: pods=many, used: pods=1, limited: pods=1", "", nil},
	} {
		finding := Snapshot{Object: &corev1.Pod{}}.refused(refusal{why: test.why}, 0)
		room := map[corev1.ResourceName]string{}
		for name, amount := range finding.NeedsRoom {
			room[name] = amount.String()
		}
		if finding.Needs.Name != test.quota || !maps.Equal(room, test.room) {
			t.Errorf("%s\nneeds %v of %q, want %v of %q", test.why, room, finding.Needs.Name, test.room, test.quota)
		}
	}
}
