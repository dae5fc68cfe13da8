package rollout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/internal/k8s/objectfields"
	"github.com/landfall-dev/landfall/internal/k8s/routing"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// warningLookupLimit bounds the lists that are made only for the sake of a warning.
const warningLookupLimit = 5 * time.Second

// concludeServices ends the reviews, and reports and returns the warnings on the run's Services and routes.
// They wait for the end, because the run's other objects may make them untrue.
func (t *tracker) concludeServices(ctx context.Context) []health.Finding {
	findings, doubts := t.serviceWarnings()
	if len(doubts) > 0 {
		limited, cancel := context.WithTimeout(ctx, warningLookupLimit)
		defer cancel()
		_ = t.mirror.Watch(limited, doubts...) // What cannot be listed leaves the warnings as they are.
		findings, _ = t.serviceWarnings()
	}
	t.mu.Lock()
	unchecked := t.uncheckedServices()
	t.endReviews()
	t.mu.Unlock()
	for _, finding := range findings {
		t.reporter.report(Event{Type: EventWarning, Object: finding.Object, Message: finding.Message})
	}
	for _, warning := range unchecked {
		warnf(t.reporter, "%s", warning)
	}
	return findings
}

// serviceWarnings also returns the watches that could change the warnings, and that the run has had no other need of.
func (t *tracker) serviceWarnings() (findings []health.Finding, doubts []mirror.Source) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// A rollback would only repeat the warnings of the run that it undoes.
	if t.services.outlook == nil || t.services.outlook.Undoing {
		return nil, nil
	}
	doubt := func(source mirror.Source) {
		if errors.Is(t.mirror.Err(source.Kind, source.Namespace), mirror.ErrNotListed) && !slices.Contains(doubts, source) {
			doubts = append(doubts, source)
		}
	}
	failed := map[manifest.ID]bool{}
	for _, handed := range t.services.findings {
		for _, finding := range handed {
			failed[finding.Object] = true
		}
	}
	reviews := map[string]*review{}
	for _, o := range t.objects {
		kind, namespace := o.ID.GroupKind(), o.ID.Namespace
		object, _ := t.mirror.Get(o.ID) // An object that is gone or cannot be read has a problem of its own.
		switch {
		case object == nil || failed[o.ID] || o.isAheadOf(object):
		case routing.HasBackends(kind):
			for _, backend := range routing.Backends(kind, objectfields.Of(object), namespace) {
				if backend.ID.GroupKind() == kinds.Service {
					doubt(mirror.Source{Kind: kinds.Service, Namespace: backend.ID.Namespace})
				}
			}
			findings = append(findings, t.missingBackends(object)...)
		case kind == kinds.Service && t.seesServices(namespace):
			if reviews[namespace] == nil {
				reviews[namespace] = t.newReview(namespace)
			}
			own := reviews[namespace].warnings(object)
			if len(own) > 0 && own[0].Reason == routing.ReasonNoPods {
				// Its workload may be outside the run, and scaled to zero.
				doubt(mirror.Source{Kind: kinds.Deployment, Namespace: namespace})
				doubt(mirror.Source{Kind: kinds.StatefulSet, Namespace: namespace})
			}
			findings = append(findings, own...)
		}
	}
	return findings, doubts
}

func (t *tracker) missingBackends(route mirror.Object) []health.Finding {
	snapshot := t.mirror.Snapshot(route)
	for id := range snapshot.Routing.Backends {
		if t.services.outlook.Leaving[id] {
			snapshot.Routing.Backends[id] = nil
		} else if o := t.byID[id]; o != nil && !o.observed {
			delete(snapshot.Routing.Backends, id) // A verdict can fail before the watch has shown the write.
		}
	}
	findings := filter.Keep(health.Judge(snapshot).Findings, func(f health.Finding) bool { return f.Reason == routing.ReasonMissingBackend })
	for i, finding := range findings {
		if t.services.outlook.Leaving[finding.Needs] {
			findings[i].Message = "it routes to " + finding.Needs.Short() + ", which is no longer in the release"
		}
	}
	return findings
}

// warnings leaves out that a Service selects nothing if it matches a workload that has no pods just now.
func (r *review) warnings(service mirror.Object) []health.Finding {
	s := r.foresee(service)
	if s == nil {
		return nil
	}
	_, ports := r.unknownPorts(s)
	return filter.Keep(append(s.judge(), ports...), func(finding health.Finding) bool {
		podsMayCome := len(s.routing.Templates) > 0 || r.operatorBusy
		return finding.Severity == health.SeverityWarning && (finding.Reason != routing.ReasonNoPods || !podsMayCome)
	})
}

// uncheckedServices says where a missing right hides the effect of a change that could have emptied a Service.
func (t *tracker) uncheckedServices() []string {
	if t.services.outlook == nil {
		return nil
	}
	var warnings []string
	for _, namespace := range slices.Sorted(maps.Keys(t.services.namespaces)) {
		// A right that comes only after the write is too late: nothing shows which Services relied on the old pods.
		seenTooLate := t.services.namespaces[namespace] == nil && t.seesServices(namespace)
		switch {
		case seenTooLate || errors.Is(t.mirror.Err(kinds.Service, namespace), kube.ErrForbidden):
			workloads := slices.Collect(maps.Values(t.newReview(namespace).workloads))
			if slices.ContainsFunc(workloads, (*workloadChange).dropsLabelOrPort) {
				cause := "may not watch the Services of namespace " + namespace
				if seenTooLate {
					cause = "could not see the Services and pods of namespace " + namespace + " before the change"
				}
				warnings = append(warnings, cause+": the pods' labels or ports have changed, and a Service that relies on them is not checked")
			}
		case errors.Is(t.mirror.Err(kinds.Pod, namespace), kube.ErrForbidden):
			if slices.ContainsFunc(t.objects, func(o *trackedObject) bool { return o.ID.Namespace == namespace && t.changedTargets(o.ID) }) {
				warnings = append(warnings, fmt.Sprintf("may not watch the pods of namespace %s: "+
					"the selectors and target ports of its Services are not checked", namespace))
			}
		}
	}
	return warnings
}

// changedTargets reports whether the run gave a Service a selector or ports that it did not have.
func (t *tracker) changedTargets(id manifest.ID) bool {
	if id.GroupKind() != kinds.Service || !t.everChanged[id] {
		return false
	}
	object, _ := t.mirror.Get(id)
	was, is := routing.SpecOf(t.services.before[id]), routing.SpecOf(object)
	samePort := func(a, b corev1.ServicePort) bool { return routing.PortKey(a) == routing.PortKey(b) }
	return routing.Selector(is) != nil && (!maps.Equal(was.Selector, is.Selector) || !slices.EqualFunc(was.Ports, is.Ports, samePort))
}
