package graph

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/ruleset"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// ObjectWithRules is [Object] with health rules, as in [Options].
func ObjectWithRules(ctx context.Context, cluster *kube.Cluster, id manifest.ID, rules *health.Rules) (*Graph, error) {
	inv, err := objectInventory(ctx, cluster, id)
	if err != nil {
		return nil, err
	}
	return drawOnce(ctx, cluster, inv, Options{Rules: rules})
}

// WatchObjectWithRules is [WatchObject] with health rules, as in [Options].
func WatchObjectWithRules(ctx context.Context, cluster *kube.Cluster, id manifest.ID, rules *health.Rules, show func(*Graph) error) error {
	inv, err := objectInventory(ctx, cluster, id)
	if err != nil {
		return err
	}
	return newWatcher(cluster, inv, Options{Rules: rules}).run(ctx, show)
}

// inventoryOf returns the inventory of one object. A custom resource gets the rule that its release keeps, so that it
// shows the same alone as in the release. The right to see an object is enough to draw it, so an error only loses that.
func inventoryOf(ctx context.Context, cluster *kube.Cluster, resource *kube.Resource, id manifest.ID) *inventory {
	id = resource.ID(id.Namespace, id.Name)
	inv := &inventory{members: []member{{id: id}}}
	if !health.IsCustom(id.GroupKind()) {
		return inv
	}
	object, err := kube.Get[metav1.PartialObjectMetadata](ctx, resource, id.Namespace, id.Name)
	if err != nil {
		return inv
	}
	owner := ownership.Marked(object)
	if owner.Name == "" || owner.Namespace == "" {
		return inv
	}
	heads, err := record.Heads(ctx, cluster, owner.Namespace, owner.Name)
	if err != nil || len(heads) == 0 {
		return inv
	}
	revision, err := record.Load(ctx, cluster, heads[len(heads)-1])
	if err != nil {
		return inv
	}
	if rule, found := ruleset.NewIndex(revision.HealthRules).For(id.GroupKind()); found {
		inv.keptRules.all = []health.Rule{rule}
	}
	return inv
}
