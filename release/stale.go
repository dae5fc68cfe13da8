package release

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// warnOfStalePods names the workloads whose running pods will not see a change to a ConfigMap or Secret.
func (r *run) warnOfStalePods(ctx context.Context) error {
	var namespaces []string
	for _, it := range r.where(func(it *item) bool { return len(it.changedKeys) > 0 }) {
		namespaces = append(namespaces, it.id.Namespace)
	}
	slices.Sort(namespaces)
	for _, namespace := range slices.Compact(namespaces) {
		pods, err := r.livePods(ctx, namespace, func(pod *corev1.Pod) bool {
			// A pod from before a failed run never saw the values that are now being taken back.
			fromBefore := r.failed != nil && pod.CreationTimestamp.Time.Before(r.failed.began)
			return pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil && !fromBefore && len(r.staleConfigs(pod)) > 0
		})
		if err != nil && !isRefusal(err) {
			return err
		}
		for _, pod := range pods {
			workload, top := r.workloadOf(pod), pod.lineage[len(pod.lineage)-1]
			if workload.replaces(pod.Pod) || workload == nil && r.ledger.entry(top) != nil {
				continue // It is about to be replaced, or pruned.
			}
			advice := "restart them to use the new one"
			if workload != nil && workload.rollsOver(pod.Pod) && r.failed == nil {
				advice = "use --restart-on-config-change to roll them with the change, or 'landfall restart " + workload.id.Short() + "' after it"
			}
			for _, config := range r.staleConfigs(pod.Pod) {
				r.warn(top, "running pods keep the old value of %s; %s", config.Short(), advice)
			}
		}
	}
	return nil
}

// staleConfigs lists the changed ConfigMaps and Secrets that a pod read only when it started. The kubelet refreshes
// the files of a volume, unless it is mounted by subPath or its source was immutable.
func (r *run) staleConfigs(pod *corev1.Pod) []manifest.ID {
	var stale []manifest.ID
	for _, reference := range podspec.References(&pod.Spec) {
		config := r.byID[manifest.ID{Kind: reference.Kind, Namespace: pod.Namespace, Name: reference.Name}]
		if config == nil || len(config.changedKeys) == 0 || reference.Key != "" && !slices.Contains(config.changedKeys, reference.Key) {
			continue
		}
		if reference.Use == podspec.Env || reference.SubPath || reference.Use == podspec.Volume && config.action == rollout.Recreated {
			stale = append(stale, config.id)
		}
	}
	return stale
}
