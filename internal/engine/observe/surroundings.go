package observe

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/landfall-dev/landfall/internal/k8s/canarycopy"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// Surroundings adds to the planned ones the live Services beside some Deployments, and the other claims that those mount.
func Surroundings(
	ctx context.Context, cluster *kube.Cluster, deployments []*appsv1.Deployment, planned canarycopy.Surroundings,
) (canarycopy.Surroundings, error) {
	found := planned
	found.Services = map[string][]*corev1.Service{}
	if found.Claims == nil {
		found.Claims = map[manifest.ID][]corev1.PersistentVolumeAccessMode{}
	}
	listed := map[string]bool{}
	for _, deployment := range deployments {
		if namespace := deployment.Namespace; !listed[namespace] {
			listed[namespace] = true
			services, err := kube.List[corev1.Service](ctx, cluster, namespace, kube.Selector{})
			if err == nil {
				found.Services[namespace] = services
			} else if !apierrors.IsForbidden(err) {
				return found, err
			}
		}
		for _, reference := range podspec.References(&deployment.Spec.Template.Spec) {
			id := canarycopy.ClaimID(deployment.Namespace, reference.Name)
			if reference.Kind != kinds.PersistentVolumeClaim.Kind || found.Claims[id] != nil {
				continue
			}
			claim, err := kube.Get[corev1.PersistentVolumeClaim](ctx, cluster, id.Namespace, id.Name)
			if err == nil {
				found.Claims[id] = claim.Spec.AccessModes
			} else if !apierrors.IsNotFound(err) {
				return found, fmt.Errorf("a canary must know whether %s takes a second writer: %w", id.Short(), err)
			}
		}
	}
	return found, nil
}
