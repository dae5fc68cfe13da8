package terminal

import (
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/manifest"
)

func TestDriftSection(t *testing.T) {
	conf := manifest.ID{Kind: "ConfigMap", Name: "conf"}
	file := `"` + strings.Repeat(`a = 1\n`, 500)
	for want, g := range map[string]graph.Graph{
		"":            {},
		"\nNo drift.": {Drift: []graph.Drift{}},
		"\nNo drift in the objects that could be compared.\n  configmap/conf: not compared": {
			Drift: []graph.Drift{}, DriftUnchecked: []manifest.ID{conf},
		},
		"\nDrift:\n  configmap/conf: missing from the cluster": {Drift: []graph.Drift{{Object: conf, Type: graph.Removed}}},
		"\nDrift:\n  configmap/conf data.a: changed (by me)\n    @@ -499,3 +499,3 @@\n     a = 1\n     a = 1\n    -b = 1\n    +b = 2": {
			Drift: []graph.Drift{{
				Object: conf, Path: "data.a", Type: graph.Changed, Manifest: []byte(file + `b = 1"`), Live: []byte(file + `b = 2"`), By: "me",
			}},
		},
	} {
		if got := strings.Join(driftSection(&Stream{}, &g), "\n"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
