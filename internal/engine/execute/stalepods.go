package execute

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/engine/observe"
	"github.com/landfall-dev/landfall/internal/k8s/apierror"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// warnOfStalePods names the workloads whose running pods will not see a change to a ConfigMap or Secret.
func (e *Executor) warnOfStalePods(ctx context.Context) error {
	namespaces := map[string]bool{}
	for _, t := range e.tasks.All {
		if len(t.ChangedKeys) > 0 {
			namespaces[t.ID.Namespace] = true
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(namespaces)) {
		pods, err := observe.Pods(ctx, e.Session, namespace, func(pod *corev1.Pod) bool {
			isRunning := pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil
			hasRestoredConfig := pod.CreationTimestamp.Time.Before(e.plan.BadConfigSince)
			return isRunning && !hasRestoredConfig && len(e.staleConfigs(pod)) > 0
		})
		if err != nil && !apierror.IsRefusal(err) {
			return err
		}
		for _, pod := range pods {
			e.warnOfStalePod(pod)
		}
	}
	return nil
}

func (e *Executor) warnOfStalePod(pod observe.Pod) {
	workload := e.tasks.WorkloadOf(pod)
	top := pod.Lineage[len(pod.Lineage)-1]
	isPruned := workload == nil && e.history.Entry(top) != nil
	if isPruned || workload.Replaces(pod.Pod) {
		return
	}
	advice := "restart them to use the new one"
	// A best-effort run usually starts by itself, so there is nobody who could have passed the flag.
	if workload != nil && workload.RollsOver(pod.Pod) && !e.plan.BestEffort {
		advice = "use --restart-on-config-change to roll them with the change, or 'landfall restart " + workload.ID.Short() + "' after it"
	}
	for _, config := range e.staleConfigs(pod.Pod) {
		e.Warnf(top, "running pods keep the old value of %s; %s", config.Short(), advice)
	}
}

// staleConfigs lists the changed ConfigMaps and Secrets that a pod read only when it started. The kubelet refreshes
// the files of a volume, unless that is mounted by subPath or its source was immutable.
func (e *Executor) staleConfigs(pod *corev1.Pod) []manifest.ID {
	var stale []manifest.ID
	for _, reference := range podspec.References(&pod.Spec) {
		config := e.tasks.Get(manifest.ID{Kind: reference.Kind, Namespace: pod.Namespace, Name: reference.Name})
		if config == nil || len(config.ChangedKeys) == 0 || reference.Key != "" && !slices.Contains(config.ChangedKeys, reference.Key) {
			continue
		}
		wasImmutable := reference.Use == podspec.Volume && config.Action == rollout.Recreated
		if reference.Use == podspec.Env || reference.SubPath || wasImmutable {
			stale = append(stale, config.ID)
		}
	}
	return stale
}
