package release

import (
	"context"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

func deletesClaims(isStatefulSet bool, live *snapshot) bool {
	return isStatefulSet && gjson.GetBytes(live.raw, "spec.volumeClaimTemplates.#").Int() > 0 &&
		gjson.GetBytes(live.raw, "spec.persistentVolumeClaimRetentionPolicy.whenDeleted").Str == "Delete"
}

// claimOwners returns a claim for each custom resource that owns any, as an operator's database does: the garbage
// collector would delete them with it. It looks in the namespaces of the given objects, as far as it may.
func (r *run) claimOwners(ctx context.Context, ids ...manifest.ID) (map[types.UID]manifest.ID, error) {
	owners, listed := map[types.UID]manifest.ID{}, map[string]bool{}
	for _, id := range ids {
		if !health.IsCustom(id.GroupKind()) || listed[id.Namespace] {
			continue
		}
		listed[id.Namespace] = true
		resource, err := r.cluster.Resource(ctx, claimKind.WithVersion("v1"))
		if err != nil {
			return nil, err
		}
		claims, err := kube.List[metav1.PartialObjectMetadata](ctx, resource, id.Namespace, kube.Selector{})
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
		for _, claim := range claims {
			for _, owner := range claim.OwnerReferences {
				if health.IsCustom(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()) {
					owners[owner.UID] = manifest.ID{Kind: claimKind.Kind, Namespace: claim.Namespace, Name: claim.Name}
				}
			}
		}
	}
	return owners, nil
}
