// Package health judges a Kubernetes object from a snapshot of it, its descendants and their events.
// It does no I/O and keeps no state: its caller decides how long a problem may last.
package health

import (
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/routing"
	"github.com/landfall-dev/landfall/manifest"
)

// Object is a typed or unstructured Kubernetes object whose apiVersion and kind are set.
type Object interface {
	metav1.Object
	runtime.Object
}

// Snapshot is all that a judgement rests on.
type Snapshot struct {
	Object Object
	// ReplicaSets, Revisions and Pods descend from Object by owner UID.
	ReplicaSets []*appsv1.ReplicaSet
	Revisions   []*appsv1.ControllerRevision
	Pods        []*corev1.Pod
	// Events are keyed by the UID of the object that they concern.
	Events map[types.UID][]*corev1.Event
	// PodsUnknown and EventsUnknown say that these could not be read, as opposed to there being none.
	PodsUnknown, EventsUnknown bool
	// Now is the time by the cluster's clock.
	Now time.Time
	// Rules are the user's. One for the object's kind replaces what Landfall knows of that kind.
	Rules *Rules
	// Children are the workloads and pods that an operator has made for Object, if that is a custom resource.
	Children []Snapshot
	// Routing is where Object leads, if that is a Service, an Ingress or a route. With nil, that is not judged.
	Routing *Routing
}

// Routing is what a Service selects, or what an Ingress or a Gateway API route names.
type Routing struct {
	// Pods are those that a Service's selector matches.
	Pods []*corev1.Pod
	// Templates are those of the workloads that it matches and that have none of those pods, as when scaled to zero.
	Templates []*corev1.PodTemplateSpec
	// Backends holds nil for a Service that does not exist, and no entry for one that could not be read.
	Backends map[manifest.ID]*corev1.ServiceSpec
}

// Status is the judgement of one snapshot.
type Status struct {
	// State is Failed whenever a finding is Blocked or worse, even if it may yet pass.
	State   State
	Message string
	// Findings hold one entry for each pod or container that has a problem. [Status.Problems] groups them.
	Findings []Finding
	// Containers are those of the current revision that are meant to stay up.
	Containers []Container
	// Presumed is set if the object has no status to judge, so that State only says that no problem shows.
	Presumed bool
	// Undated is set if the status does not say which generation it describes.
	Undated bool
}

// Container is one long-running container of one pod.
type Container struct {
	// Key is also the Key of a finding on its crashes.
	Key        string
	Pod, Name  string
	Restarts   int32
	PodCreated time.Time
	// Started is zero unless it is running.
	Started time.Time
	// EventsBehind is set while the event of this start has yet to come: a busy kubelet's events can be a minute late.
	EventsBehind bool
	// ProbeFailed is when its liveness probe last failed in this run, and ProbeGap how soon it would fail again.
	ProbeFailed time.Time
	ProbeGap    time.Duration
	Ready       bool
	// LastCrash explains its latest restart while it runs again, even if that is no longer one of the Findings.
	LastCrash *Finding
}

// Problems returns the findings with identical ones merged, worst first.
func (s Status) Problems() []Problem {
	var problems []Problem
	for _, finding := range Group(s.Findings) {
		problems = append(problems, finding.Problem)
	}
	return problems
}

var judges = map[schema.GroupKind]func(Snapshot) Status{
	kinds.Deployment:               typed(judgeDeployment),
	kinds.ReplicaSet:               typed(judgeReplicaSet),
	kinds.StatefulSet:              typed(judgeStatefulSet),
	kinds.DaemonSet:                typed(judgeDaemonSet),
	kinds.Job:                      typed(judgeJob),
	kinds.CronJob:                  typed(judgeCronJob),
	kinds.ReplicationController:    typed(judgeReplicationController),
	kinds.Pod:                      typed(judgePod),
	kinds.PersistentVolumeClaim:    typed(judgeClaim),
	kinds.Service:                  typed(judgeService),
	kinds.Ingress:                  typed(judgeIngress),
	kinds.HorizontalPodAutoscaler:  judgeAutoscaler,
	kinds.APIService:               judgeAPIService,
	kinds.CustomResourceDefinition: judgeDefinition,
}

// builtInGroups are Kubernetes' own API groups under k8s.io. The others there, such as the Gateway API's, come from CRDs.
var builtInGroups = []string{
	"admissionregistration", "apiextensions", "apiregistration", "authentication", "authorization", "certificates",
	"coordination", "discovery", "events", "flowcontrol.apiserver", "internal.apiserver", "networking", "node",
	"rbac.authorization", "resource", "scheduling", "storage", "storagemigration",
}

// IsCustom reports whether a kind is not one of Kubernetes' own, and so is judged by its conditions.
func IsCustom(kind schema.GroupKind) bool {
	prefix, ours := strings.CutSuffix(kind.Group, ".k8s.io")
	return strings.Contains(kind.Group, ".") && (!ours || !slices.Contains(builtInGroups, prefix))
}

// HasStatus reports whether a kind has more to judge than its metadata. ConfigMaps and Roles, for example, do not.
func HasStatus(kind schema.GroupKind) bool { return judges[kind] != nil || IsCustom(kind) }

// Judge says how an object is doing, and why.
func Judge(s Snapshot) Status {
	if s.Object == nil {
		return Status{State: Missing, Message: "does not exist"}
	}
	id := manifest.IDOf(s.Object)
	status := s.withBackends(s.withChildren(s.judgeOwnStatus(id.GroupKind())))
	// A Job's outcome stands while its TTL removes it.
	if s.Object.GetDeletionTimestamp() != nil && !isFinishedJob(s.Object) {
		status = judgeTerminating(s)
	}
	for _, container := range status.Containers {
		if container.LastCrash != nil {
			container.LastCrash.complete(id)
		}
	}
	for i := range status.Findings {
		finding := &status.Findings[i]
		finding.complete(id)
		// Two ports or backends with the same problem are two mistakes, and must not be merged as replicas are.
		if routing.IsReason(finding.Reason) {
			finding.Cause += finding.Key
		}
		if finding.Class >= Blocked {
			status.State = Failed
		}
	}
	return status
}

func (s Snapshot) judgeOwnStatus(kind schema.GroupKind) Status {
	if status, hasRule := s.judgeByRule(kind); hasRule {
		return status
	}
	switch {
	case judges[kind] != nil:
		return judges[kind](s)
	case IsCustom(kind):
		return judgeCustom(s)
	}
	return Status{State: Healthy}
}

// typed adapts a judge of one Go type to an object that may be unstructured.
func typed[T any](judge func(Snapshot, *T) Status) func(Snapshot) Status {
	return func(s Snapshot) Status {
		object, err := as[T](s.Object)
		if err != nil {
			return Status{State: Unknown, Message: err.Error()}
		}
		return judge(s, object)
	}
}

func as[T any](object Object) (*T, error) {
	if same, ok := any(object).(*T); ok {
		return same, nil
	}
	content, ok := object.(*unstructured.Unstructured)
	if !ok {
		return nil, fmt.Errorf("a %T cannot be judged", object)
	}
	converted := new(T)
	return converted, runtime.DefaultUnstructuredConverter.FromUnstructured(content.Object, converted)
}

func progressing(message string, findings ...Finding) Status {
	return Status{State: Progressing, Message: message, Findings: findings}
}

// unobserved is the status of an object whose controller has not yet seen its latest generation.
func unobserved() Status { return progressing("waiting for its controller") }
