package write

import (
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
)

// checkHeadless refuses a Service that is headless when its file no longer is, as the server refuses any other
// immutable change. The server would instead carry the old value over, and answer that all is well.
func (t *Task) checkHeadless() error {
	if !t.Is(kinds.Service) || t.Live.IsGone() || t.Live.Get("spec.clusterIP").Str != corev1.ClusterIPNone {
		return nil
	}
	namesAddress := t.Get("spec.clusterIP").Str != "" || t.Get("spec.clusterIPs.0").Str != ""
	if namesAddress || t.Get("spec.type").Str == string(corev1.ServiceTypeExternalName) {
		return nil
	}
	ours, others := t.Managers()
	address := ownership.Set(ownership.Path("spec", "clusterIP"), ownership.Path("spec", "clusterIPs"))
	if ownership.Fields(ours...).Intersection(address).Empty() && !ownership.Fields(others...).Intersection(address).Empty() {
		return nil // Someone else made it headless, and no file of ours has ever said otherwise.
	}
	return &kube.Error{Verb: "apply", Object: t.ID, Err: apierrors.NewInvalid(kinds.Service, t.ID.Name, field.ErrorList{
		field.Forbidden(field.NewPath("spec", "clusterIP"), "the Service is headless and the file is not, but the field is immutable"),
	})}
}
