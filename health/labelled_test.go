package health_test

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// TestLabelledResources measures the judge on resources that the Argo CD authors have labelled. Run it with -v for the table.
func TestLabelledResources(t *testing.T) {
	text, err := os.ReadFile(filepath.Join(sandboxtest.SharedDir(t, "health"), "cases.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	const presumed = "presumed"
	counts, totals := map[string]map[health.State]int{}, map[string]int{}
	for line := range bytes.Lines(text) {
		var labelled struct {
			Source string         `json:"source"`
			Label  string         `json:"label"`
			Object map[string]any `json:"object"`
		}
		if err := json.Unmarshal(line, &labelled); err != nil {
			t.Fatal(err)
		}
		label := labelled.Label
		status := health.Judge(health.Snapshot{Object: &unstructured.Unstructured{Object: labelled.Object}})
		passes := status.State == health.Healthy || status.State == health.Suspended
		if label == "Degraded" && passes || label == "Healthy" && status.State != health.Healthy ||
			label == "Progressing" && status.State == health.Failed {
			t.Logf("%s is labelled %s, and called %s: %s", labelled.Source, label, status.State, status.Message)
		}
		if status.Presumed && status.State == health.Healthy {
			status.State = presumed
		}
		if counts[label] == nil {
			counts[label] = map[health.State]int{}
		}
		counts[label][status.State]++
		totals[label]++
	}
	for _, label := range slices.Sorted(maps.Keys(counts)) {
		row := fmt.Sprintf("%-11s %3d:", label, totals[label])
		for _, state := range []health.State{health.Healthy, presumed, health.Suspended, health.Progressing, health.Failed, health.Terminating} {
			row += fmt.Sprintf("  %s %3d", state, counts[label][state])
		}
		t.Log(row)
	}

	// A suspended resource passes a verdict. So it counts against the first target, though not for the second.
	degraded, healthy := counts["Degraded"], counts["Healthy"]
	if passed := degraded[health.Healthy] + degraded[presumed] + degraded[health.Suspended]; passed*100 > totals["Degraded"]*10 {
		t.Errorf("%d of %d degraded resources pass, which is more than 10%%", passed, totals["Degraded"])
	}
	if passed := healthy[health.Healthy] + healthy[presumed]; passed == 0 || passed*100 < totals["Healthy"]*97 {
		t.Errorf("%d of %d healthy resources are called healthy, which is less than 97%%", passed, totals["Healthy"])
	}
}
