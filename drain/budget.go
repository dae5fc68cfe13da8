package drain

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/landfall-dev/landfall/internal/k8s/podspec"
)

const (
	reasonBudget  = "DisruptionBudget"
	reasonBudgets = "SeveralBudgets"
)

// budgets are those of one namespace.
type budgets []*policyv1.PodDisruptionBudget

func (all budgets) covering(pod *corev1.Pod) budgets {
	var matching budgets
	for _, budget := range all {
		if selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector); err == nil && selector.Matches(labels.Set(pod.Labels)) {
			matching = append(matching, budget)
		}
	}
	return matching
}

func (all budgets) names() []string {
	var names []string
	for _, budget := range all {
		names = append(names, budget.Name)
	}
	return names
}

// spend predicts the API server's answer to an eviction, and takes the pod out of its budget. The server's own dry run
// spends nothing, so it would let every pod through a budget of one. replaced is set if a surge makes another pod ready first.
func (all budgets) spend(pod *corev1.Pod, replaced bool) podProgress {
	passes := podProgress{state: Pending}
	covering := all.covering(pod)
	if len(covering) == 0 || podspec.IsFinished(pod) || pod.Status.Phase == corev1.PodPending {
		return passes
	}
	if len(covering) > 1 {
		return blockedBySeveral(covering.names())
	}
	budget := covering[0]
	status := &budget.Status
	blocked := podProgress{state: Blocked, reason: reasonBudget, budgets: covering.names()}
	satisfied := status.CurrentHealthy >= status.DesiredHealthy
	policy := budget.Spec.UnhealthyPodEvictionPolicy
	allowsUnready := policy != nil && *policy == policyv1.AlwaysAllow || satisfied && status.DesiredHealthy > 0
	switch {
	case readyCondition(pod) == nil && allowsUnready:
		return passes
	case status.ObservedGeneration < budget.Generation:
		blocked.message = fmt.Sprintf("the budget %s has not been counted yet", budget.Name)
	case replaced && satisfied:
		return passes
	case status.DisruptionsAllowed > 0:
		status.DisruptionsAllowed--
		return passes
	case status.CurrentHealthy > status.DesiredHealthy && status.ExpectedPods > 0:
		blocked.message = fmt.Sprintf("the budget %s is used up by the pods before it; it goes once they are replaced", budget.Name)
	default:
		blocked.message = fmt.Sprintf("the budget %s allows no disruption: it needs %d healthy pods and has %d",
			budget.Name, status.DesiredHealthy, status.CurrentHealthy)
	}
	return blocked
}

func blockedBySeveral(names []string) podProgress {
	which := ""
	if len(names) > 0 {
		which = " (" + strings.Join(names, ", ") + ")"
	}
	blocked := blockedForGood(reasonBudgets, "more than one budget covers it"+which+", and Kubernetes evicts no such pod")
	blocked.budgets = names
	return blocked
}
