package rollout

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

const (
	revisionAnnotation      = "deployment.kubernetes.io/revision"
	formerNumbersAnnotation = "deployment.kubernetes.io/revision-history"
	changeCauseAnnotation   = "kubernetes.io/change-cause"
)

// pastRevision is one of a workload's ReplicaSets or ControllerRevisions.
type pastRevision struct {
	name   string
	number int
	// former are the numbers that the revision had before rollbacks renumbered it. Only a ReplicaSet records them.
	former      []string
	template    map[string]any
	changeCause string
}

// historyOf returns a workload's revisions, the newest first.
func historyOf(ctx context.Context, cluster *kube.Cluster, workload *unstructured.Unstructured) ([]pastRevision, error) {
	id := manifest.IDOf(workload)
	if !kinds.RollsOut(id.GroupKind()) {
		return nil, fmt.Errorf("%w: %s keeps no revisions; name a Deployment, StatefulSet or DaemonSet", kube.ErrInvalid, id.Short())
	}
	revisionKind := kinds.ControllerRevision
	if id.GroupKind() == kinds.Deployment {
		revisionKind = kinds.ReplicaSet
	}
	resource, err := cluster.Resource(ctx, revisionKind.WithVersion("v1"))
	if err != nil {
		return nil, err
	}
	selector, _, _ := unstructured.NestedStringMap(workload.Object, "spec", "selector", "matchLabels")
	objects, err := kube.List[unstructured.Unstructured](ctx, resource, id.Namespace, kube.Selector{Labels: labels.Set(selector).String()})
	if err != nil {
		return nil, err
	}
	var history []pastRevision
	for _, object := range objects {
		if metav1.IsControlledBy(object, workload) {
			history = append(history, readRevision(object))
		}
	}
	slices.SortFunc(history, func(a, b pastRevision) int { return b.number - a.number })
	return history, nil
}

func readRevision(object *unstructured.Unstructured) pastRevision {
	annotations := object.GetAnnotations()
	revision := pastRevision{name: object.GetName(), changeCause: annotations[changeCauseAnnotation]}
	if object.GetKind() == kinds.ReplicaSet.Kind {
		revision.number, _ = strconv.Atoi(annotations[revisionAnnotation])
		revision.former = strings.Split(annotations[formerNumbersAnnotation], ",")
		revision.template = templateOf(object)
		return revision
	}
	number, _, _ := unstructured.NestedInt64(object.Object, "revision")
	data, _, _ := unstructured.NestedMap(object.Object, "data")
	revision.number = int(number)
	revision.template = templateOf(&unstructured.Unstructured{Object: data})
	return revision
}

// templateOf returns a copy of the pod template, less what a controller adds to its own copies.
func templateOf(object *unstructured.Unstructured) map[string]any {
	template, _, _ := unstructured.NestedMap(object.Object, "spec", "template")
	delete(template, "$patch")
	unstructured.RemoveNestedField(template, "metadata", "labels", appsv1.DefaultDeploymentUniqueLabelKey)
	unstructured.RemoveNestedField(template, "metadata", "creationTimestamp") // null before Kubernetes 1.34
	return template
}

func sameTemplate(a, b map[string]any) bool { return reflect.DeepEqual(a, b) }
