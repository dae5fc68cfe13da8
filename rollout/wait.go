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
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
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
	condition  Condition
	expression *expression
}

func (g goal) isHealth() bool { return g.condition == "" || g.condition == ForHealthy }

// Wait follows objects until each meets the condition, which is the verdict Healthy. It ends as [Follower.Verdict] does.
func Wait(ctx context.Context, cluster *kube.Cluster, ids []manifest.ID, options WaitOptions) (*Result, error) {
	goal, err := options.goal()
	if err != nil {
		return nil, err
	}
	deadline := options.Policy.deadline()
	bakes := goal.isHealth() && options.Policy.Bakes()
	if bakes {
		if err := preflightChecks(ctx, cluster, options.Policy, ids...); err != nil {
			return nil, err
		}
	}
	stream := &stream{progress: options.Progress}
	for _, secret := range options.Conceal {
		stream.conceal(secret)
	}
	tracker, err := newTracker(ctx, cluster, options.Policy, goal, stream)
	if err != nil {
		return nil, err
	}
	defer tracker.close()
	for _, id := range ids {
		_, err := cluster.Resource(ctx, id.GroupKind().WithVersion(""))
		goneWithItsKind := goal.condition == ForDeleted && errors.Is(err, kube.ErrUnknownKind)
		if err != nil && !goneWithItsKind {
			return nil, err
		}
		tracker.add(Target{ID: id, UID: options.UIDs[id]})
	}
	result, err := awaitResult(ctx, deadline, tracker, stream, ids)
	if err == nil && result.Verdict == Healthy && bakes {
		return awaitBake(ctx, deadline.Add(tracker.policy.Bake), tracker, stream)
	}
	return result, err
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
		return goal{condition: ForExpression, expression: &expression{o.Expression, program}}, nil
	}
	return goal{}, fmt.Errorf("%w: there is no condition %q to wait for", kube.ErrInvalid, o.For)
}

// deletionSources returns the watches of an object's own kind, and of the pods that can hold its deletion up.
func deletionSources(id manifest.ID) []mirror.Source {
	sources := slices.DeleteFunc(mirror.SourcesFor(id), func(source mirror.Source) bool {
		return source.Kind != id.GroupKind() && (source.Kind == kinds.Event || source.Kind == kinds.ControllerRevision)
	})
	if id.GroupKind() == kinds.PersistentVolumeClaim {
		sources = append(sources, mirror.Source{Kind: kinds.Pod, Namespace: id.Namespace})
	}
	if id.GroupKind() == kinds.Namespace {
		sources[0].MetadataOnly = false // A namespace's conditions say what is left in it.
	}
	return sources
}

// assessGoal is Healthy once the condition is met. The object is nil if it is not there.
func (t *tracker) assessGoal(o *trackedObject, object mirror.Object) health.Status {
	switch {
	case t.goal.condition == ForDeleted:
		return t.assessDeletion(o, object)
	case object == nil:
		return health.Status{State: health.Missing, Message: "does not exist"}
	case t.goal.condition == ForExists:
		return health.Status{State: health.Healthy, Message: "exists"}
	}
	return t.assessExpression(t.goal.expression, object)
}

func (t *tracker) assessDeletion(o *trackedObject, object mirror.Object) health.Status {
	if object == nil {
		return health.Status{State: health.Healthy, Message: "gone"}
	}
	o.UID = object.GetUID()
	if object.GetDeletionTimestamp() == nil {
		return health.Status{State: health.Progressing, Message: "still there, and not being deleted"}
	}
	snapshot := t.mirror.Snapshot(object)
	if o.ID.GroupKind() == kinds.PersistentVolumeClaim {
		for _, candidate := range t.mirror.List(kinds.Pod, o.ID.Namespace) {
			if pod, ok := candidate.(*corev1.Pod); ok && mounts(pod, o.ID.Name) {
				snapshot.Pods = append(snapshot.Pods, pod)
			}
		}
	}
	if status := health.Judge(snapshot); status.State == health.Terminating {
		return status
	}
	// health.Judge gives the outcome of a finished Job. Given only its metadata, it says what holds the deletion up.
	snapshot.Object = meta.AsPartialObjectMetadata(object)
	return health.Judge(snapshot)
}

func mounts(pod *corev1.Pod, claim string) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
		return volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == claim
	})
}
