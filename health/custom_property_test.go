package health

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

var (
	statusKeys = strings.Fields(`conditions conditions parents listeners nodes type status reason message severity state phase health
		ready error replicas readyReplicas updatedReplicas desiredReplicas updateStrategy partition name parentRef desiredState É _`)
	statusTexts = append(strings.Fields(`True False Unknown Ready Available Failed Stalled Degraded NoErrors Progressing Paused
		Stopped Pending InvalidSpec Warning Info not no 1/3 2 É ÉchecFailed -`), "", " ", "\xff", "Failed to start")
)

func randomJSON(random *rand.Rand, depth int) any {
	switch choice := random.IntN(10); {
	case choice < 3 && depth > 0:
		return randomFields(random, depth-1)
	case choice < 5 && depth > 0:
		return []any{randomFields(random, depth-1), randomJSON(random, depth-1)}[:random.IntN(3)]
	case choice < 8:
		return statusTexts[random.IntN(len(statusTexts))]
	}
	return []any{nil, true, false, int64(0), int64(3), int64(-1), 1e300}[random.IntN(7)]
}

func randomFields(random *rand.Rand, depth int) map[string]any {
	fields := map[string]any{}
	for range random.IntN(5) {
		fields[statusKeys[random.IntN(len(statusKeys))]] = randomJSON(random, depth)
	}
	if random.IntN(2) == 0 {
		fields["type"], fields["status"] = statusTexts[random.IntN(12)], statusTexts[random.IntN(3)]
	}
	return fields
}

func TestAnyStatusIsJudgedTheSameWayEveryTime(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 1))
	seen := map[State]int{}
	for range 4000 {
		reported := randomFields(random, 3)
		object := &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "example.com/v1", "kind": "Widget", "metadata": map[string]any{"name": "x", "generation": int64(2)},
			"spec": randomJSON(random, 2), "status": reported,
		}}
		before := object.DeepCopy()
		status := Judge(Snapshot{Object: object})
		seen[status.State]++
		if again := Judge(Snapshot{Object: before.DeepCopy()}); !reflect.DeepEqual(status, again) || !reflect.DeepEqual(object, before) {
			t.Fatalf("%v was changed, or was judged as %+v and then as %+v", before, status, again)
		}
		if status.Presumed && (status.State != Healthy || len(status.Findings) > 0) || status.State == Failed && len(status.Findings) == 0 {
			t.Fatalf("%v: got %+v", object, status)
		}
		for _, finding := range status.Findings {
			if finding.Message == "" || finding.Reason == "" || (status.State == Healthy) != (finding.Severity == SeverityWarning) {
				t.Fatalf("%v is %s with %+v", object, status.State, finding)
			}
		}
		reported["observedGeneration"] = int64(1)
		if stale := Judge(Snapshot{Object: object}); stale.State != Progressing {
			t.Fatalf("%v is %s by the status of an earlier generation", object, stale.State)
		}
	}
	if len(seen) != 4 {
		t.Errorf("the statuses reach too few states: %v", seen)
	}
}
