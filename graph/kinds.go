package graph

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/conceal"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// withoutRecords leaves out release records, which far outnumber and outweigh the other Secrets of a namespace.
var withoutRecords = kube.Selector{Fields: conceal.WithoutRecords}

// sourceOf says how a kind is listed: whole only if it has a status to judge or fields that give edges.
func sourceOf(kind schema.GroupKind, namespace string) mirror.Source {
	source := mirror.Source{Kind: kind, Namespace: namespace}
	givesEdges := linkerOf(kind) != nil || selectors[kind] != nil
	bearsOnHealth := health.HasStatus(kind) || kind == kinds.Event || kind == kinds.ControllerRevision
	source.MetadataOnly = !givesEdges && !bearsOnHealth
	if kind == kinds.Secret {
		source.Selector = withoutRecords
	}
	return source
}

// kindsFor returns the kinds that it takes to draw an object and its descendants, so that one round of lists will do.
func kindsFor(id manifest.ID) []schema.GroupKind {
	var needed []schema.GroupKind
	for _, source := range mirror.SourcesFor(id) {
		needed = append(needed, source.Kind)
	}
	switch kind := id.GroupKind(); {
	case kind == kinds.StatefulSet:
		needed = append(needed, kinds.PersistentVolumeClaim)
	case kind == kinds.CronJob:
		needed = append(needed, kinds.Job, kinds.Pod)
	case selectors[kind] != nil:
		needed = append(needed, kinds.Pod)
	}
	return needed
}

// decidesHealth reports whether a release cannot be called healthy without reading a kind.
func decidesHealth(kind schema.GroupKind) bool {
	return kinds.RunsPods(kind) || kind == kinds.CronJob || health.IsCustom(kind)
}
