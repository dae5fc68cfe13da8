package graph

import (
	"cmp"
	"slices"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/objectfields"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/internal/k8s/routing"
	"github.com/landfall-dev/landfall/manifest"
)

// link is a reference by name.
type link struct {
	to       manifest.ID
	edge     EdgeType
	optional bool
	// role says what the target is for, where its kind does not.
	role string
}

type linker func(fields map[string]any, namespace string) []link

var linkers = map[schema.GroupKind]linker{
	kinds.Pod:                     podLinks,
	kinds.ServiceAccount:          accountLinks,
	kinds.StatefulSet:             statefulSetLinks,
	kinds.HorizontalPodAutoscaler: autoscalerLinks,
	kinds.Ingress:                 ingressLinks,
	kinds.RoleBinding:             bindingLinks,
	kinds.ClusterRoleBinding:      bindingLinks,
}

// linkerOf is nil for a kind that names no other object.
func linkerOf(kind schema.GroupKind) linker {
	if path := podspec.TemplatePath(kind, "spec"); path != nil && linkers[kind] == nil {
		return templateLinks(path)
	}
	if routing.HasBackends(kind) && linkers[kind] == nil {
		return backendLinks(kind)
	}
	return linkers[kind]
}

func specLinks(spec *corev1.PodSpec, namespace string) []link {
	var links []link
	for _, reference := range podspec.References(spec) {
		to := manifest.ID{Kind: reference.Kind, Namespace: namespace, Name: reference.Name}
		l := link{to: to, edge: Uses, optional: reference.Optional}
		if reference.Use == podspec.Pull {
			l.role = " to pull images"
		}
		links = append(links, l)
	}
	return links
}

func templateLinks(path []string) linker {
	return func(fields map[string]any, namespace string) []link {
		spec, _ := objectfields.As[corev1.PodSpec](fields, path...)
		return specLinks(spec, namespace)
	}
}

// podLinks leaves out what admission adds to every pod.
func podLinks(fields map[string]any, namespace string) []link {
	spec, _ := objectfields.As[corev1.PodSpec](fields, "spec")
	spec.Volumes = slices.DeleteFunc(spec.Volumes, func(volume corev1.Volume) bool {
		return strings.HasPrefix(volume.Name, "kube-api-access-")
	})
	if spec.ServiceAccountName == "default" {
		spec.ServiceAccountName = ""
	}
	return specLinks(spec, namespace)
}

// statefulSetLinks leaves out a volume that has the name of a claim template, because the template replaces it.
func statefulSetLinks(fields map[string]any, namespace string) []link {
	spec, _ := objectfields.As[corev1.PodSpec](fields, podspec.TemplatePath(kinds.StatefulSet, "spec")...)
	set, _ := objectfields.As[struct {
		Templates []corev1.PersistentVolumeClaim `json:"volumeClaimTemplates"`
	}](fields, "spec")
	for _, template := range set.Templates {
		spec.Volumes = slices.DeleteFunc(spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == template.Name })
	}
	return specLinks(spec, namespace)
}

func accountLinks(fields map[string]any, namespace string) []link {
	account, _ := objectfields.As[corev1.ServiceAccount](fields)
	return specLinks(&corev1.PodSpec{ImagePullSecrets: account.ImagePullSecrets}, namespace)
}

func autoscalerLinks(fields map[string]any, namespace string) []link {
	target, _ := objectfields.As[autoscalingv1.CrossVersionObjectReference](fields, "spec", "scaleTargetRef")
	group := schema.FromAPIVersionAndKind(target.APIVersion, target.Kind).Group
	return []link{{to: manifest.ID{Group: group, Kind: target.Kind, Namespace: namespace, Name: target.Name}, edge: Scales}}
}

func backendLinks(kind schema.GroupKind) linker {
	return func(fields map[string]any, namespace string) []link {
		var links []link
		for _, backend := range routing.Backends(kind, fields, namespace) {
			links = append(links, link{to: backend.ID, edge: Routes})
		}
		return links
	}
}

func ingressLinks(fields map[string]any, namespace string) []link {
	spec, _ := objectfields.As[networkingv1.IngressSpec](fields, "spec")
	links := backendLinks(kinds.Ingress)(fields, namespace)
	for _, tls := range spec.TLS {
		to := manifest.ID{Kind: kinds.Secret.Kind, Namespace: namespace, Name: tls.SecretName}
		links = append(links, link{to: to, edge: Uses, role: " for TLS"})
	}
	return links
}

func bindingLinks(fields map[string]any, namespace string) []link {
	binding, _ := objectfields.As[rbacv1.RoleBinding](fields)
	role := manifest.ID{Group: kinds.RBACGroup, Kind: binding.RoleRef.Kind, Name: binding.RoleRef.Name}
	if role.GroupKind() == kinds.Role {
		role.Namespace = namespace
	}
	links := []link{{to: role, edge: Binds}}
	for _, subject := range binding.Subjects {
		if home := cmp.Or(subject.Namespace, namespace); subject.Kind == rbacv1.ServiceAccountKind && home != "" {
			links = append(links, link{to: manifest.ID{Kind: subject.Kind, Namespace: home, Name: subject.Name}, edge: Binds})
		}
	}
	return links
}
