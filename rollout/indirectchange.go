package rollout

import (
	"fmt"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/internal/k8s/operand"
	"github.com/landfall-dev/landfall/manifest"
)

// noteIndirectChange treats a custom resource as changed if its pods are about to be replaced, although the run did not write it.
func (t *tracker) noteIndirectChange(o *trackedObject, object mirror.Object, children []health.Snapshot, now time.Time) {
	c := &o.children
	c.source = operand.PodSource(object)
	if t.everChanged[c.source] && c.sourceChanged.IsZero() {
		c.sourceChanged = now
		c.firstHealthy = time.Time{}
		if c.before == nil {
			// The source may be of an earlier stage, so that the operator has reacted already.
			isOld := func(child health.Snapshot) bool {
				return t.evaluator.predatesRun(child.Object.GetCreationTimestamp().Time)
			}
			c.before = censusOf(object, filter.Keep(children, isOld))
		}
	}
	// Someone else may just have changed the resource, as in "kubectl apply" followed by "landfall wait".
	if c.before == nil && !c.looked && isUnobserved(object) {
		c.before = censusOf(object, children)
	}
	c.looked = true
}

// rejudgeDependents has the custom resources judged again whose pods a changed object describes.
func (t *tracker) rejudgeDependents(changed manifest.ID) {
	if !operand.MayBePodSource(changed.GroupKind()) {
		return
	}
	for id := range t.censuses {
		if o := t.byID[id]; o != nil && o.children.source == changed {
			o.dirty = true
		}
	}
}

func isUnobserved(object mirror.Object) bool {
	content, ok := object.(*unstructured.Unstructured)
	if !ok {
		return false
	}
	observed, _, _ := unstructured.NestedFieldNoCopy(content.Object, "status", "observedGeneration")
	generation, err := strconv.ParseInt(fmt.Sprint(observed), 10, 64)
	return err == nil && generation < object.GetGeneration()
}
