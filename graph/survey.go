package graph

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/kube"
)

// mostCustomKinds bounds a survey on clusters with hundreds of CRDs.
const mostCustomKinds = 40

// commonlyMade lists the built-in kinds that operators usually make.
var commonlyMade = []schema.GroupKind{
	kinds.Pod, kinds.Service, kinds.ConfigMap, kinds.Secret, kinds.ServiceAccount, kinds.PersistentVolumeClaim,
	kinds.Deployment, kinds.StatefulSet, kinds.DaemonSet, kinds.ReplicaSet, kinds.Job, kinds.CronJob,
	kinds.HorizontalPodAutoscaler, kinds.PodDisruptionBudget, kinds.Ingress, kinds.NetworkPolicy,
	kinds.Role, kinds.RoleBinding, kinds.ClusterRole, kinds.ClusterRoleBinding,
}

// survey lists the metadata of the kinds that may hold what an operator made from a custom resource, since the API
// cannot be asked for an owner's children. A cluster-scoped owner's are sought in the inventory's namespaces.
func (d *drawing) survey(group, namespace string) {
	key := [2]string{group, namespace}
	if d.surveys[key] {
		return
	}
	d.surveys[key] = true
	if namespace == "" {
		d.survey(group, cmp.Or(d.inventory.Namespace, d.view.cluster.Namespace()))
		for _, m := range d.inventory.members {
			d.survey(group, m.id.Namespace)
		}
	}
	candidates, cut := d.candidates(group, namespace != "")
	if cut {
		d.warnf("of the cluster's custom kinds, only the %d nearest to %s were searched for what its operator made", mostCustomKinds, group)
	}
	for _, kind := range candidates {
		source := sourceOf(kind, namespace)
		if d.view.asked[want{judged, source}] {
			continue
		}
		source.MetadataOnly = true
		// A kind that has just been removed has no objects to miss.
		if err := d.view.need(surveyed, source).Err(kind, namespace); err != nil && !errors.Is(err, kube.ErrUnknownKind) {
			d.warnf("some kinds cannot be listed %s: what an operator made there may be left out", where(namespace))
		}
	}
}

// candidates returns the kinds to survey for an operator's API group, and whether some custom kinds were left out.
func (d *drawing) candidates(group string, namespaced bool) (all []schema.GroupKind, cut bool) {
	var builtIn, custom []schema.GroupKind
	seen := map[schema.GroupKind]bool{}
	for _, resource := range d.view.cluster.Resources() {
		kind := resource.GroupKind()
		switch {
		// Metrics and reviews are not stored, and so cannot be watched.
		case seen[kind] || resource.Namespaced != namespaced || !resource.Supports("watch"):
		case health.IsCustom(kind):
			custom = append(custom, kind)
		case slices.Contains(commonlyMade, kind):
			builtIn = append(builtIn, kind)
		}
		seen[kind] = true
	}
	slices.SortStableFunc(custom, func(a, b schema.GroupKind) int {
		return sharedSuffix(b.Group, group) - sharedSuffix(a.Group, group)
	})
	return append(builtIn, custom[:min(len(custom), mostCustomKinds)]...), len(custom) > mostCustomKinds
}

// sharedSuffix counts the DNS labels that two API groups both end in: two for acme.cert-manager.io and cert-manager.io.
func sharedSuffix(a, b string) int {
	left, right := strings.Split(a, "."), strings.Split(b, ".")
	shared := 0
	for shared < min(len(left), len(right)) && left[len(left)-1-shared] == right[len(right)-1-shared] {
		shared++
	}
	return shared
}

// addDefinitions shows the CRDs of a chart's crds/ directory as outsiders: Helm does not manage them, and may have skipped them.
func (d *drawing) addDefinitions() {
	for _, id := range d.inventory.crds {
		if d.byID[id] != nil {
			continue
		}
		object, err := d.view.need(surveyed, mirror.Source{Kind: kinds.CustomResourceDefinition, MetadataOnly: true}).Get(id)
		n := d.addOutsider(id, object, err)
		n.Message = cmp.Or(n.Message, "from the chart's crds/")
	}
}
