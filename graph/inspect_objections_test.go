package graph

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/manifest"
)

// nodeWith returns the node of a manifest's object, which is at generation 3.
func nodeWith(apiVersion, kind string, status map[string]any) *node {
	object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind, "status": status}}
	object.SetName("w")
	object.SetGeneration(3)
	n := &node{object: object, member: &member{}}
	n.ID = manifest.IDOf(object)
	return n
}

func TestDoubtsAboutAStatus(t *testing.T) {
	const apps, custom = "apps/v1", "example.com/v1"
	const stale, old = "is stale: it describes generation 2 of 3", "still has pods of an older revision"
	for name, c := range map[string]struct {
		apiVersion, kind string
		counts           map[string]int64
		hasRule          bool
		want             string
	}{
		"current":                 {apps, "Deployment", map[string]int64{"observedGeneration": 3}, false, ""},
		"behind":                  {apps, "Deployment", map[string]int64{"observedGeneration": 2}, false, "the status of deployment/w " + stale},
		"behind, with a rule":     {custom, "Gadget", map[string]int64{"observedGeneration": 2}, true, "the status of gadget/w " + stale},
		"left to the judge":       {custom, "Gadget", map[string]int64{"observedGeneration": 2}, false, ""},
		"no generation in status": {custom, "Gadget", nil, true, ""},
		"an updated set":          {apps, "StatefulSet", map[string]int64{"replicas": 2, "updatedReplicas": 2}, false, ""},
		"a set of no pods":        {apps, "StatefulSet", nil, false, ""},
		"a set with a partition":  {apps, "StatefulSet", map[string]int64{"replicas": 2, "updatedReplicas": 1}, false, "statefulset/w " + old},
		"daemons left to delete":  {apps, "DaemonSet", map[string]int64{"desiredNumberScheduled": 1}, false, "daemonset/w " + old},
	} {
		status := map[string]any{}
		for field, count := range c.counts {
			status[field] = count
		}
		n := nodeWith(c.apiVersion, c.kind, status)
		n.hasRule = c.hasRule
		if got := n.doubtAboutStatus(); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestOnlyConditionsOfHealthAreSetbacks(t *testing.T) {
	for conditionType, want := range map[string]string{
		"Ready":       "the Ready condition of gadget/w changed",
		"Degraded":    "the Degraded condition of gadget/w changed",
		"Reconciling": "",
	} {
		condition := map[string]any{"type": conditionType, "lastTransitionTime": after(30).Format(time.RFC3339)}
		got := ""
		for _, s := range new(drawing).setbacks(nodeWith("example.com/v1", "Gadget", map[string]any{"conditions": []any{condition}})) {
			if s.at.After(after(0).Time) {
				got += s.what
			}
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", conditionType, got, want)
		}
	}
}
