package graph

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

const (
	gatewayGroup = "gateway.networking.k8s.io"
	rbacGroup    = "rbac.authorization.k8s.io"
)

var (
	secrets      = schema.GroupKind{Kind: "Secret"}
	configMaps   = schema.GroupKind{Kind: "ConfigMap"}
	services     = schema.GroupKind{Kind: "Service"}
	claims       = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	statefulSets = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	jobs         = schema.GroupKind{Group: "batch", Kind: "Job"}
	cronJobs     = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	autoscalers  = schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}
	definitions  = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
)

// Release records far outnumber and outweigh the other Secrets of a namespace.
var withoutRecords = kube.Selector{Fields: "type!=helm.sh/release.v1,type!=landfall.dev/release"}

// sourceOf says how a kind is listed: whole only if it has a status to judge or fields that give edges.
func sourceOf(kind schema.GroupKind, namespace string) mirror.Source {
	source := mirror.Source{Kind: kind, Namespace: namespace}
	source.MetadataOnly = !health.HasStatus(kind) && linkerOf(kind) == nil && selectors[kind] == nil && kind != mirror.Events && kind != mirror.Revisions
	if kind == secrets {
		source.Selector = withoutRecords
	}
	return source
}

// kindsFor returns the kinds that it takes to draw an object and its descendants, so that one round of lists will do.
func kindsFor(id manifest.ID) []schema.GroupKind {
	var kinds []schema.GroupKind
	for _, source := range mirror.SourcesFor(id) {
		kinds = append(kinds, source.Kind)
	}
	switch kind := id.GroupKind(); {
	case kind == statefulSets:
		kinds = append(kinds, claims)
	case kind == cronJobs:
		kinds = append(kinds, jobs, mirror.Pods)
	case selectors[kind] != nil:
		kinds = append(kinds, mirror.Pods)
	}
	return kinds
}

// decidesHealth reports whether a release cannot be called healthy without reading a kind.
func decidesHealth(kind schema.GroupKind) bool {
	return mirror.RunsPods(kind) || kind == cronJobs || health.IsCustom(kind)
}
