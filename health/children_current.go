package health

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/objectfields"
	"github.com/landfall-dev/landfall/manifest"
)

// currentChildren returns the workloads and pods that stand for a custom resource now, through any custom resources
// in between. The status of those is not read: the top one's operator answers for them.
func (s Snapshot) currentChildren() []Snapshot {
	var current []Snapshot
	for _, child := range withoutOldRevisions(s.Children) {
		kind := manifest.IDOf(child.Object).GroupKind()
		switch {
		case child.PodsUnknown:
		case child.Object.GetDeletionTimestamp() != nil && kind != kinds.Pod:
		case IsCustom(kind):
			if !child.isPausedOnRequest() {
				current = append(current, child.currentChildren()...)
			}
		case !wantsNoPods(child.Object):
			current = append(current, child)
		}
	}
	return current
}

// withoutOldRevisions keeps only the newest of the children that are revisions of one thing: the ReplicaSets of an
// Argo Rollout, or the Revisions of a Knative Configuration.
func withoutOldRevisions(children []Snapshot) []Snapshot {
	newest := map[string]revisionRank{}
	for _, child := range children {
		if series := revisionSeries(child.Object); series != "" {
			if rank, seen := newest[series]; !seen || rankOf(child.Object).compare(rank) > 0 {
				newest[series] = rankOf(child.Object)
			}
		}
	}
	return filter(children, func(child Snapshot) bool {
		series := revisionSeries(child.Object)
		return series == "" || rankOf(child.Object) == newest[series]
	})
}

// revisionSeries is the same for the revisions of one thing, and empty for an object that is no revision.
func revisionSeries(object Object) string {
	switch kind := manifest.IDOf(object).GroupKind(); {
	case kind == kinds.ReplicaSet:
		// The name ends in the hash of its template.
		return kind.String() + "/" + object.GetName()[:max(0, strings.LastIndex(object.GetName(), "-"))]
	case IsCustom(kind) && strings.HasSuffix(kind.Kind, "Revision"):
		return kind.String()
	}
	return ""
}

// revisionRank orders revisions. A rollback makes an old one current again, so a stated number counts before the age.
type revisionRank struct {
	number  int64
	hasPods int64
	created int64
}

func (r revisionRank) compare(other revisionRank) int {
	return cmp.Or(cmp.Compare(r.number, other.number), cmp.Compare(r.hasPods, other.hasPods), cmp.Compare(r.created, other.created))
}

func rankOf(object Object) revisionRank {
	rank := revisionRank{created: object.GetCreationTimestamp().Unix()}
	if !wantsNoPods(object) {
		rank.hasPods = 1
	}
	if content, ok := object.(*unstructured.Unstructured); ok {
		rank.number, _, _ = unstructured.NestedInt64(content.Object, "spec", "revision")
	}
	for _, marks := range []map[string]string{object.GetAnnotations(), object.GetLabels()} {
		for key, value := range marks {
			isNumber := slices.Contains(revisionKeys, key)
			if number, err := strconv.ParseInt(value, 10, 64); isNumber && err == nil {
				rank.number = number
			}
		}
	}
	return rank
}

// revisionKeys are the annotations and labels that number revisions. Other keys that end in "revision" may hold a hash.
var revisionKeys = []string{
	"rollout.argoproj.io/revision", "deployment.kubernetes.io/revision", "serving.knative.dev/configurationGeneration",
}

func wantsNoPods(object Object) bool {
	switch object := object.(type) {
	case *corev1.Pod:
		return false
	case *appsv1.ReplicaSet:
		return orOne(object.Spec.Replicas) == 0
	}
	replicas, stated, _ := unstructured.NestedInt64(objectfields.Of(object), "spec", "replicas")
	return stated && replicas == 0
}
