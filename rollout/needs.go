package rollout

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// need is an object that a pod lacks, one key of it, or room in a quota.
type need struct {
	id  manifest.ID
	key string
	// Room can be taken again, so it is a need of one workload's one try.
	by      manifest.ID
	trouble string
	tried   int64
}

func needOf(finding health.Finding) need {
	n := need{id: finding.Needs, key: finding.NeedsKey}
	if finding.NeedsRoom != nil {
		n.by, n.trouble, n.tried = finding.Object, finding.Key, finding.Tried.Unix()
	}
	return n
}

// stillMissing checks the needs that a failure is about to be blamed on, and reports whether the failure stands.
// The kubelet and the controllers retry ever more slowly, so their complaint can be minutes old.
func (f *Follower) stillMissing(ctx context.Context) bool {
	blamed := map[need]health.Finding{}
	f.mu.Lock()
	for _, t := range f.targets {
		for _, finding := range t.fatal {
			if finding.Needs != (manifest.ID{}) && !finding.Final {
				blamed[needOf(finding)] = finding
			}
		}
	}
	f.mu.Unlock()
	for n, finding := range blamed {
		if !f.isMet(ctx, finding) {
			continue
		}
		f.mu.Lock()
		f.met[n] = true
		for _, t := range f.targets {
			t.dirty = true
		}
		f.mu.Unlock()
		return false
	}
	return true
}

func (f *Follower) isMet(ctx context.Context, finding health.Finding) bool {
	object, err := get(ctx, f.cluster, finding.Needs)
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

// hasRoom goes by the limits in the spec, which the status is about to follow.
func hasRoom(quota *corev1.ResourceQuota, wanted corev1.ResourceList) bool {
	for name, amount := range wanted {
		limit, limited := quota.Spec.Hard[name]
		total := quota.Status.Used[name].DeepCopy()
		if total.Add(amount); limited && total.Cmp(limit) > 0 {
			return false
		}
	}
	return true
}

// awaitingRetry is a finding whose need is met by now.
func awaitingRetry(finding health.Finding) health.Finding {
	news := " is there now"
	if finding.NeedsRoom != nil {
		news = " no longer stands in the way"
	}
	finding.Class, finding.Hint = health.Waiting, finding.Needs.Short()+news+"; the cluster's next try can be minutes away."
	return finding
}
