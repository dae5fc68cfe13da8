package rollout

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/internal/k8s/routing"
	"github.com/landfall-dev/landfall/manifest"
)

// review is one look at the Services of a namespace, as the run will leave them. It makes no request.
type review struct {
	routing.Outlook
	view      serviceView
	namespace string
	// baseline is nil if nothing is known of the time before the run.
	baseline *baseline
	// inRun holds the run's objects in the namespace, and written those that it changed.
	inRun, written map[manifest.ID]bool
	workloads      map[manifest.ID]*workloadChange
	// unready holds the run's bare Pods that are still starting.
	unready map[manifest.ID]bool
	// hasCustom is set if the run has a custom resource whose operator may make pods.
	hasCustom bool
	// operatorBusy is set while a custom resource of the run is not healthy, and so may have pods to come.
	operatorBusy bool
	// pending is set if someone may still act on a change: an operator that does not say so, or a writer that is not this run.
	pending bool
}

// serviceView is the part of a mirror that a review reads.
type serviceView interface {
	Selection(namespace string, selector map[string]string) mirror.Selection
	Get(id manifest.ID) (mirror.Object, error)
	ByUID(uid types.UID) mirror.Object
	List(kind schema.GroupKind, namespace string) []mirror.Object
}

// serviceFailure is a finding whose Object is a Service.
type serviceFailure struct {
	health.Finding
	// culprit is the workload or Pod that the Service has lost, if that is known.
	culprit manifest.ID
}

func (t *tracker) newReview(namespace string) *review {
	s := &t.services
	r := &review{
		Outlook: *s.outlook, view: t.mirror, namespace: namespace, baseline: s.namespaces[namespace], written: t.everChanged,
		inRun: map[manifest.ID]bool{}, workloads: map[manifest.ID]*workloadChange{}, unready: map[manifest.ID]bool{},
		pending: t.goal.condition != "",
	}
	for _, o := range t.objects {
		kind := o.ID.GroupKind()
		if o.ID.Namespace != namespace && !mayMakePods(kind) {
			continue
		}
		object, _ := t.mirror.Get(o.ID) // An object that is gone or cannot be read has a problem of its own.
		before, status := s.before[o.ID], s.ownStatus[o.ID]
		switch {
		case object == nil:
			continue
		case mayMakePods(kind):
			r.hasCustom = true
			r.operatorBusy = r.operatorBusy || isUnderWay(status) && !o.unchecked
			r.pending = r.pending || t.everChanged[o.ID] && (before == nil || before.GetGeneration() != object.GetGeneration())
		case kind == kinds.Pod:
			r.unready[o.ID] = isUnderWay(status)
		case kinds.RunsPods(kind):
			r.workloads[o.ID] = newWorkloadChange(before, object, t.everChanged[o.ID], status)
		}
		r.inRun[o.ID] = true
	}
	return r
}

// failures returns what is wrong with the run's own Services, and what the run does to the others.
func (r *review) failures() []serviceFailure {
	affectsOthers := len(r.Unresolved) > 0
	for id := range r.unready {
		affectsOthers = affectsOthers || r.written[id]
	}
	for _, w := range r.workloads {
		affectsOthers = affectsOthers || w.dropsLabelOrPort()
	}
	var failures []serviceFailure
	for _, object := range r.services(affectsOthers) {
		if r.Leaving[manifest.IDOf(object)] || object.GetDeletionTimestamp() != nil {
			continue
		}
		if s := r.foresee(object); s != nil {
			ports, _ := r.unknownPorts(s) // The warnings wait for the verdict.
			failures = append(append(failures, r.lostEndpoints(s)...), ports...)
		}
	}
	return failures
}

// services returns the run's own by name, or all of the namespace's. Those can be a thousand times as many.
func (r *review) services(all bool) []mirror.Object {
	if all {
		return r.view.List(kinds.Service, r.namespace)
	}
	var own []mirror.Object
	for id := range r.inRun {
		if id.GroupKind() != kinds.Service {
			continue
		}
		if object, _ := r.view.Get(id); object != nil { // One that cannot be read has a problem of its own.
			own = append(own, object)
		}
	}
	return mirror.ByName(own)
}

// futureService is a Service with the pods that it will have once the run is over.
type futureService struct {
	id     manifest.ID
	object mirror.Object
	spec   *corev1.ServiceSpec
	// routing holds those pods, and the templates of the matching workloads that have none.
	routing health.Routing
	// served is set if one of the pods is ready, or belongs to a workload that the run is waiting for.
	served bool
	// pruned is a workload or Pod that it selects and that the run is about to delete.
	pruned manifest.ID
	// formerSpec is its spec before the run, formerPods the pods that it selected, and formerEndpoints the ready ones.
	formerSpec                  *corev1.ServiceSpec
	formerPods, formerEndpoints []*corev1.Pod
}

// foresee returns nil for a Service that does not select pods.
func (r *review) foresee(object mirror.Object) *futureService {
	s := &futureService{id: manifest.IDOf(object), object: object, spec: routing.SpecOf(object)}
	if routing.Selector(s.spec) == nil {
		return nil
	}
	selection := r.view.Selection(r.namespace, s.spec.Selector)
	for _, pod := range selection.Pods {
		owner := routing.WorkloadOf(pod)
		future, awaited := pod, r.unready[owner]
		if w := r.workloads[owner]; w != nil {
			future, awaited = w.futureOf(pod), w.underWay
		}
		switch {
		case !podspec.IsActive(pod) || future == nil || !routing.Matches(s.spec.Selector, future.Labels):
		case r.Leaving[owner]:
			s.pruned = owner
		default:
			s.routing.Pods = append(s.routing.Pods, future)
			s.served = s.served || awaited || routing.IsEndpoint(s.spec, pod)
		}
	}
	selection.Workloads = slices.DeleteFunc(selection.Workloads, func(workload mirror.Object) bool {
		id := manifest.IDOf(workload)
		w := r.workloads[id]
		makesPods := w != nil && w.underWay && !w.scaledToZero
		if makesPods {
			s.routing.Pods = append(s.routing.Pods, w.plannedPod())
			s.served = true
		}
		return makesPods || r.Leaving[id]
	})
	selection.Pods = s.routing.Pods
	s.routing.Templates = selection.IdleTemplates()
	if r.baseline != nil {
		was := r.baseline.services[s.id.Name]
		s.formerSpec = routing.SpecOf(was.Service)
		s.formerPods = filter.Keep(was.Pods, podspec.IsActive)
		s.formerEndpoints = filter.Keep(was.Pods, func(pod *corev1.Pod) bool { return routing.IsEndpoint(s.formerSpec, pod) })
	}
	return s
}

// judge asks package health about the Service as it will be.
func (s *futureService) judge() []health.Finding {
	findings := health.Judge(health.Snapshot{Object: s.object, Routing: &s.routing}).Findings
	return filter.Keep(findings, func(finding health.Finding) bool { return routing.IsReason(finding.Reason) })
}

// awaitsPods reports whether a workload is under way whose pods may differ from its template in a way that suits a
// Service. A webhook adds ports only as a pod is created, so for ports the first new pod settles that.
func (r *review) awaitsPods(s *futureService, forPorts bool) bool {
	return r.anyCandidate(s, func(w *workloadChange) bool {
		settled := forPorts && len(w.newPods) > 0 && routing.Matches(s.spec.Selector, w.after.Labels)
		return w.underWay && !settled
	})
}

// anyCandidate reports whether one of the run's workloads that may come to match a Service passes a test.
func (r *review) anyCandidate(s *futureService, test func(*workloadChange) bool) bool {
	served := map[manifest.ID]bool{}
	for _, pod := range s.formerEndpoints {
		served[routing.WorkloadOf(pod)] = true
	}
	for id, w := range r.workloads {
		if w.mayMatch(s.spec.Selector, served[id]) && test(w) {
			return true
		}
	}
	return false
}
