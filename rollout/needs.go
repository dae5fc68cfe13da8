package rollout

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/canarycopy"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// need is an object that a pod lacks, one key of it, or room in a quota.
type need struct {
	id  manifest.ID
	key string
	// The rest is set for room in a quota. Another pod can take that room again, so the need is met only for
	// one try of one workload to create a pod.
	workload   manifest.ID
	findingKey string
	tried      int64
}

func needOf(finding health.Finding) need {
	n := need{id: finding.Needs, key: finding.NeedsKey}
	if finding.NeedsRoom != nil {
		n.workload = finding.Object
		n.findingKey = finding.Key
		n.tried = finding.Tried.Unix()
	}
	return n
}

// stillMissing checks the needs that a failure is about to be blamed on, and reports whether the failure stands.
// The kubelet and the controllers retry ever more slowly, so their complaint can be minutes old.
func (t *tracker) stillMissing(ctx context.Context, objects []*trackedObject) bool {
	blamed := map[need]health.Finding{}
	t.mu.Lock()
	for _, o := range objects {
		for _, finding := range o.fatal {
			if finding.Needs != (manifest.ID{}) && !finding.Final {
				blamed[needOf(finding)] = finding
			}
		}
	}
	t.mu.Unlock()
	for n, finding := range blamed {
		if !t.isMet(ctx, finding) {
			continue
		}
		t.mu.Lock()
		t.met[n] = true
		for _, o := range t.objects {
			o.dirty = true
		}
		t.mu.Unlock()
		return false
	}
	return true
}

func (t *tracker) isMet(ctx context.Context, finding health.Finding) bool {
	object, err := get(ctx, t.cluster, finding.Needs)
	if finding.NeedsRoom == nil {
		return err == nil && holdsKey(object, finding.NeedsKey)
	}
	if err != nil {
		return errors.Is(err, kube.ErrNotFound)
	}
	var quota corev1.ResourceQuota
	return runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &quota) == nil && hasRoom(&quota, finding.NeedsRoom)
}

func holdsKey(object *unstructured.Unstructured, key string) bool {
	_, inData, _ := unstructured.NestedFieldNoCopy(object.Object, "data", key)
	_, inBinaryData, _ := unstructured.NestedFieldNoCopy(object.Object, "binaryData", key)
	return key == "" || inData || inBinaryData
}

// hasRoom goes by the limits in the quota's spec, because its status follows a raised limit only later.
func hasRoom(quota *corev1.ResourceQuota, wanted corev1.ResourceList) bool {
	for name, amount := range wanted {
		limit, limited := quota.Spec.Hard[name]
		total := quota.Status.Used[name].DeepCopy()
		total.Add(amount)
		if limited && total.Cmp(limit) > 0 {
			return false
		}
	}
	return true
}

// awaitingRetry downgrades a finding whose need is met by now, so that it only waits for the cluster's next try.
func awaitingRetry(finding health.Finding) health.Finding {
	news := " is there now"
	if finding.NeedsRoom != nil {
		news = " no longer stands in the way"
	}
	finding.Class = health.Waiting
	finding.Hint = finding.Needs.Short() + news + "; the cluster's next try can be minutes away."
	return finding
}

// hasCanaryPodsBeside reports whether a workload shares its namespace with the pods of a canary that it is no part of.
// Those give their share of a quota back before long.
func (t *tracker) hasCanaryPodsBeside(workload mirror.Object) bool {
	return slices.ContainsFunc(t.mirror.List(kinds.Pod, workload.GetNamespace()), func(pod mirror.Object) bool {
		id := pod.GetLabels()[canarycopy.Label]
		return id != "" && id != workload.GetLabels()[canarycopy.Label]
	})
}
