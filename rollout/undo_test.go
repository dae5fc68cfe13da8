package rollout_test

import (
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/rollout"
)

func TestTheDryRunOfAnUndoShowsItsTargetAndTheDiff(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, false)
	id := w.workload("Deployment")
	w.expect(rollout.Healthy, rollout.Configured)(rollout.SetImage(t.Context(), w.cluster, id, imageFor("", "lab/app:v2"), unsettled))
	var said strings.Builder
	options := rollout.Options{DryRun: true, Progress: func(event rollout.Event) { said.WriteString(event.Message + "\n") }}
	if _, err := rollout.Undo(t.Context(), w.cluster, id, 0, options); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"revision 1, which has lab/app:v1", "image: lab/app:v2\n+"} {
		if !strings.Contains(said.String(), want) {
			t.Errorf("%q is missing from:\n%s", want, &said)
		}
	}
	w.expectField(id, "spec.template.spec.containers.0.image", "lab/app:v2")
}
