package surface

import (
	"reflect"
	"testing"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

// A program may compare these with ==, so a slice or a map among their fields would break it. api.txt does not show that.
func TestStructsThatCouldBeComparedStillCan(t *testing.T) {
	for _, value := range []any{
		graph.HistoryEntry{}, graph.Info{}, graph.ObjectDiff{}, graph.Ref{}, graph.Revision{}, graph.Summary{}, helm.Chart{}, helm.Head{},
		release.Change{}, release.Revision{}, rollout.Event{}, rollout.ObjectResult{}, rollout.Target{},
	} {
		if kind := reflect.TypeOf(value); !kind.Comparable() {
			t.Errorf("%s can no longer be compared", kind)
		}
	}
}
