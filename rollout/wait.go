package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/expr"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// Condition is what [Wait] waits for.
type Condition string

// The conditions.
const (
	ForHealthy Condition = "healthy"
	ForExists  Condition = "exists"
	ForDeleted Condition = "deleted"
	// ForExpression waits until WaitOptions.Expression is true.
	ForExpression Condition = "cel"
)

// WaitOptions tune [Wait]. The zero value waits for health, by the default policy.
type WaitOptions struct {
	For Condition
	// Expression is CEL over `object`, for ForExpression.
	Expression string
	// UIDs say which objects are meant, where it matters: under ForDeleted, a later namesake is not waited for.
	UIDs map[manifest.ID]types.UID
	// Conceal holds Secrets whose values are kept out of events and the result. Other kinds are ignored.
	Conceal  []*unstructured.Unstructured
	Policy   Policy
	Progress func(Event)
}

// goal is a Wait's condition. It is zero for a change, which is followed until it is healthy.
type goal struct {
	condition Condition
	rule      *rule
}

// Wait follows objects until each meets the condition, which is the verdict Healthy. It ends as [Follower.Verdict] does.
func Wait(ctx context.Context, cluster *kube.Cluster, ids []manifest.ID, options WaitOptions) (*Result, error) {
	goal, err := options.goal()
	if err != nil {
		return nil, err
	}
	f, err := newFollower(ctx, cluster, Options{Policy: options.Policy, Progress: options.Progress}, goal)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	f.referee.writing = false
	for _, secret := range options.Conceal {
		f.Conceal(secret)
	}
	for _, id := range ids {
		// The objects of a kind that is gone are gone too.
		if _, err := cluster.Resource(ctx, id.GroupKind().WithVersion("")); err != nil && (goal.condition != ForDeleted || !errors.Is(err, kube.ErrUnknownKind)) {
			return nil, err
		}
		f.Add(Target{ID: id, UID: options.UIDs[id]})
	}
	return f.Verdict(ctx)
}

func (o WaitOptions) goal() (goal, error) {
	switch o.For {
	case "":
		return goal{condition: ForHealthy}, nil
	case ForHealthy, ForExists, ForDeleted:
		return goal{condition: o.For}, nil
	case ForExpression:
		program, err := expr.Compile(o.Expression, "object")
		if err != nil {
			return goal{}, fmt.Errorf("%w: %w", kube.ErrInvalid, err)
		}
		return goal{condition: ForExpression, rule: &rule{o.Expression, program}}, nil
	}
	return goal{}, fmt.Errorf("%w: there is no condition %q to wait for", kube.ErrInvalid, o.For)
}

// deletionSources also watch the pods that can hold a deletion up.
func deletionSources(id manifest.ID) []mirror.Source {
	sources := slices.DeleteFunc(mirror.SourcesFor(id), func(source mirror.Source) bool {
		return source.Kind != id.GroupKind() && (source.Kind == mirror.Events || source.Kind == mirror.Revisions)
	})
	if id.GroupKind() == claims {
		sources = append(sources, mirror.Source{Kind: mirror.Pods, Namespace: id.Namespace})
	}
	if id.Group == "" && id.Kind == "Namespace" {
		sources[0].MetadataOnly = false // its conditions say what is left in it
	}
	return sources
}

// assessGoal is Healthy once the condition is met. The object is nil if it is not there.
func (f *Follower) assessGoal(t *tracked, object mirror.Object) health.Status {
	switch {
	case f.goal.condition == ForDeleted:
		return f.assessDeletion(t, object)
	case object == nil:
		return health.Status{State: health.Missing, Message: "does not exist"}
	case f.goal.condition == ForExists:
		return health.Status{State: health.Healthy, Message: "exists"}
	}
	return f.assessRule(f.goal.rule, object)
}

func (f *Follower) assessDeletion(t *tracked, object mirror.Object) health.Status {
	if object == nil {
		return health.Status{State: health.Healthy, Message: "gone"}
	}
	t.UID = object.GetUID()
	if object.GetDeletionTimestamp() == nil {
		return health.Status{State: health.Progressing, Message: "still there, and not being deleted"}
	}
	snapshot := f.mirror.Snapshot(object)
	if t.ID.GroupKind() == claims {
		for _, candidate := range f.mirror.List(mirror.Pods, t.ID.Namespace) {
			if pod, ok := candidate.(*corev1.Pod); ok && mounts(pod, t.ID.Name) {
				snapshot.Pods = append(snapshot.Pods, pod)
			}
		}
	}
	if status := health.Judge(snapshot); status.State == health.Terminating {
		return status
	}
	// A finished Job is judged by its outcome. Its metadata alone is judged by what holds it up.
	snapshot.Object = meta.AsPartialObjectMetadata(object)
	return health.Judge(snapshot)
}

func mounts(pod *corev1.Pod, claim string) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
		return volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == claim
	})
}
