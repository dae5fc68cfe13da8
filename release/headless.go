package release

import (
	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/kube"
)

var serviceKind = schema.GroupKind{Kind: "Service"}

// checkHeadless refuses a Service that is headless when its file no longer is, as the server refuses any other
// immutable change. The server would instead carry the old value over, and answer that all is well.
func (r *run) checkHeadless(it *item) error {
	if !it.is(serviceKind) || it.live == nil || it.live.DeletionTimestamp != nil ||
		gjson.GetBytes(it.live.raw, "spec.clusterIP").Str != corev1.ClusterIPNone ||
		it.get("spec.clusterIP").Str != "" || it.get("spec.clusterIPs.0").Str != "" || it.get("spec.type").Str == string(corev1.ServiceTypeExternalName) {
		return nil
	}
	ours, others := r.managers(it)
	address := ownership.Set(ownership.Path("spec", "clusterIP"), ownership.Path("spec", "clusterIPs"))
	if ownership.Fields(ours...).Intersection(address).Empty() && !ownership.Fields(others...).Intersection(address).Empty() {
		return nil // Someone else made it headless, and no file of ours has ever said otherwise.
	}
	return &kube.Error{Verb: "apply", Object: it.id, Err: apierrors.NewInvalid(serviceKind, it.id.Name, field.ErrorList{
		field.Forbidden(field.NewPath("spec", "clusterIP"), "the Service is headless and the file is not, but the field is immutable"),
	})}
}
