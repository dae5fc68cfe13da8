package canarycopy

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/routing"
	"github.com/landfall-dev/landfall/manifest"
)

// Surroundings are the objects that decide whether a copy can run beside its original.
type Surroundings struct {
	// Services are the live ones, by namespace. A namespace where they may not be listed is absent.
	Services map[string][]*corev1.Service
	// NewServices holds the Services of the change, as it would leave them.
	NewServices map[manifest.ID]*corev1.ServiceSpec
	// Claims holds the access modes of the claims that the Deployments mount. One that does not exist is absent.
	Claims map[manifest.ID][]corev1.PersistentVolumeAccessMode
}

// Obstacle is why a Deployment cannot have a canary.
type Obstacle struct {
	// Field is the path of the Deployment's field that it concerns.
	Field, Why string
}

func (o *Obstacle) Error() string {
	return "it cannot have a canary: " + o.Why + "; deploy this change without one"
}

// Obstacle returns nil if the wanted pods can run beside the live ones. live is nil for a new Deployment.
func (s Surroundings) Obstacle(live, wanted *appsv1.Deployment) *Obstacle {
	if wanted.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return &Obstacle{"spec.strategy.type", "its strategy is Recreate, so its old and new pods must not run at the same time"}
	}
	for i, volume := range wanted.Spec.Template.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		id := ClaimID(wanted.Namespace, volume.PersistentVolumeClaim.ClaimName)
		modes := s.Claims[id]
		single := slices.IndexFunc(modes, func(mode corev1.PersistentVolumeAccessMode) bool { return mode != corev1.ReadOnlyMany })
		onlyReads := volume.PersistentVolumeClaim.ReadOnly && slices.Contains(modes, corev1.ReadOnlyMany)
		if single >= 0 && !onlyReads && !slices.Contains(modes, corev1.ReadWriteMany) {
			why := fmt.Sprintf("%s is %s, and the canary's pods would be a second writer", id.Short(), modes[single])
			return &Obstacle{fmt.Sprintf("spec.template.spec.volumes[%d]", i), why}
		}
	}
	if live == nil {
		return nil
	}
	return s.serviceObstacle(live, wanted)
}

// ClaimID returns the ID of a PersistentVolumeClaim.
func ClaimID(namespace, name string) manifest.ID {
	return manifest.ID{Kind: kinds.PersistentVolumeClaim.Kind, Namespace: namespace, Name: name}
}

// serviceObstacle looks for a change that old and new pods cannot share a Service through. The live Services stay as they
// are during a canary.
func (s Surroundings) serviceObstacle(live, wanted *appsv1.Deployment) *Obstacle {
	after := s.selecting(wanted)
	for _, service := range s.selecting(live) {
		// The new pods may leave one of several Services for good. One that will follow them must have tried them.
		follows := Selects(s.changed(service), wanted.Spec.Template.Labels)
		if !slices.Contains(after, service) && (len(after) == 0 || follows) {
			why := fmt.Sprintf("service/%s selects its old pods and not the new ones, which would get none of its traffic", service.Name)
			return &Obstacle{"spec.template.metadata.labels", why}
		}
	}
	for _, service := range after {
		changed := s.changed(service)
		for _, port := range service.Spec.Ports {
			target := routing.Target(port)
			staysTarget := func(other corev1.ServicePort) bool { return routing.Target(other) == target }
			if changed == nil || slices.ContainsFunc(changed.Ports, staysTarget) || routing.Declares(&wanted.Spec.Template.Spec, port) {
				continue
			}
			const format = "service/%s would send requests to port %s of the new pods, and this change takes that port away"
			return &Obstacle{"spec.template.spec.containers", fmt.Sprintf(format, service.Name, target.String())}
		}
	}
	return nil
}

// changed returns nil for a Service that the change leaves alone.
func (s Surroundings) changed(service *corev1.Service) *corev1.ServiceSpec {
	return s.NewServices[manifest.ID{Kind: kinds.Service.Kind, Namespace: service.Namespace, Name: service.Name}]
}

// Service returns a Service as the change would leave it, or nil if that is not known.
func (s Surroundings) Service(id manifest.ID) *corev1.ServiceSpec {
	for _, service := range s.Services[id.Namespace] {
		if service.Name == id.Name {
			return cmp.Or(s.changed(service), &service.Spec)
		}
	}
	return s.NewServices[id]
}

// Selects reports whether a Service, which may be nil, sends requests to pods with these labels.
func Selects(service *corev1.ServiceSpec, labels map[string]string) bool {
	return service != nil && routing.Selector(service) != nil && routing.Matches(service.Selector, labels)
}

// Serves is false only if it is known that no live Service selects a Deployment's pods.
func (s Surroundings) Serves(deployment *appsv1.Deployment) bool {
	_, isKnown := s.Services[deployment.Namespace]
	return !isKnown || len(s.selecting(deployment)) > 0
}

func (s Surroundings) selecting(deployment *appsv1.Deployment) (services []*corev1.Service) {
	for _, service := range s.Services[deployment.Namespace] {
		if Selects(&service.Spec, deployment.Spec.Template.Labels) {
			services = append(services, service)
		}
	}
	return services
}

// ReplacesPods reports whether a change to a Deployment's pod template would replace pods that are running.
func ReplacesPods(live, wanted *appsv1.Deployment) bool {
	return live != nil && hasReplicas(live) && StartsPods(wanted)
}

// StartsPods reports whether a Deployment's controller would start pods from its template.
func StartsPods(wanted *appsv1.Deployment) bool { return hasReplicas(wanted) && !wanted.Spec.Paused }

func hasReplicas(deployment *appsv1.Deployment) bool {
	return deployment.Spec.Replicas == nil || *deployment.Spec.Replicas > 0
}
