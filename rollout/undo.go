package rollout

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/objectdiff"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// When a workload returns to a ControllerRevision, that gets a new number and loses its old one. undoAnnotation keeps
// the old number on the workload, so that a repeated Undo still finds the revision.
const undoAnnotation = "landfall.dev/undone-to"

type undoMark struct {
	Version  int    `json:"version"`
	Revision int    `json:"revision"`
	Name     string `json:"name"`
}

// PreviousRevision returns the newest revision of a Deployment, StatefulSet or DaemonSet that differs from
// what it has now, for [Undo]. If there is none, the error is [kube.ErrNotFound].
func PreviousRevision(ctx context.Context, cluster *kube.Cluster, id manifest.ID) (int, error) {
	resource, err := cluster.Resource(ctx, id.GroupKind().WithVersion(""))
	if err != nil {
		return 0, err
	}
	workload, err := kube.Get[unstructured.Unstructured](ctx, resource, id.Namespace, id.Name)
	if err != nil {
		return 0, err
	}
	history, err := historyOf(ctx, cluster, workload)
	if err != nil {
		return 0, err
	}
	for _, revision := range history {
		if !sameTemplate(revision.template, templateOf(workload)) {
			return revision.number, nil
		}
	}
	return 0, fmt.Errorf("%w: %s has no earlier revision", kube.ErrNotFound, id.Short())
}

// Undo returns a Deployment, StatefulSet or DaemonSet to the pod template of a revision, and follows that to its
// verdict. Repeating it changes nothing, although the cluster has given the revision a new number by then.
// A revision of 0 means [PreviousRevision], which is another one each time.
func Undo(ctx context.Context, cluster *kube.Cluster, id manifest.ID, revision int, options Options) (*Result, error) {
	if revision == 0 {
		var err error
		revision, err = PreviousRevision(ctx, cluster, id)
		if err != nil {
			return nil, err
		}
	}
	var past pastRevision
	undo := mutation{id: id, isRollback: true}
	undo.patch = byChanging(func(ctx context.Context, workload *unstructured.Unstructured) error {
		history, err := historyOf(ctx, cluster, workload)
		if err != nil {
			return err
		}
		past, err = findRevision(workload, history, revision)
		if err != nil || sameTemplate(past.template, templateOf(workload)) {
			return err
		}
		if err := refusePaused(workload); err != nil {
			return err
		}
		return restoreRevision(workload, past, revision)
	})
	undo.announce = func(workload *unstructured.Unstructured, to reporter) error {
		return announceUndo(to, workload, past, revision, options.DryRun)
	}
	result, err := undo.run(ctx, cluster, options)
	if result != nil {
		result.Revision = revision
	}
	return result, err
}

// announceUndo names the revision and its images. In a dry run the diff of the pod template follows, one event for each line.
func announceUndo(to reporter, workload *unstructured.Unstructured, past pastRevision, number int, dryRun bool) error {
	spec, err := json.Marshal(past.template["spec"])
	if err != nil {
		return err
	}
	message := fmt.Sprintf("rolling back to revision %d, which has %s", number, strings.Join(podspec.Images(string(spec)), ", "))
	to.report(Event{Type: EventInfo, Object: manifest.IDOf(workload), Message: message})
	if !dryRun {
		return nil
	}
	live := &unstructured.Unstructured{Object: templateOf(workload)}
	planned := &unstructured.Unstructured{Object: past.template}
	diff, err := objectdiff.Unified(live, planned, "live", "planned")
	for line := range strings.Lines(diff) {
		to.report(Event{Type: EventInfo, Message: strings.TrimSuffix(line, "\n")})
	}
	return err
}

func findRevision(workload *unstructured.Unstructured, history []pastRevision, number int) (pastRevision, error) {
	var mark undoMark
	err := json.Unmarshal([]byte(workload.GetAnnotations()[undoAnnotation]), &mark)
	marked := err == nil && mark.Version == 1 && mark.Revision == number
	var kept []string
	for _, past := range slices.Backward(history) {
		if past.number == number || slices.Contains(past.former, strconv.Itoa(number)) || marked && mark.Name == past.name {
			return past, nil
		}
		kept = append(kept, strconv.Itoa(past.number))
	}
	name := manifest.IDOf(workload).Short()
	return pastRevision{}, fmt.Errorf("%w: %s has no revision %d; it has: %s", kube.ErrInvalid, name, number, strings.Join(kept, ", "))
}

func restoreRevision(workload *unstructured.Unstructured, past pastRevision, number int) error {
	annotations := map[string]string{}
	maps.Copy(annotations, workload.GetAnnotations())
	// The controller copies the workload's change cause to the revision, so the workload takes that of the revision.
	delete(annotations, changeCauseAnnotation)
	if past.changeCause != "" {
		annotations[changeCauseAnnotation] = past.changeCause
	}
	if workload.GetKind() != kinds.Deployment.Kind {
		mark, err := json.Marshal(undoMark{Version: 1, Revision: number, Name: past.name})
		if err != nil {
			return err
		}
		annotations[undoAnnotation] = string(mark)
	}
	workload.SetAnnotations(annotations)
	return unstructured.SetNestedMap(workload.Object, past.template, "spec", "template")
}
