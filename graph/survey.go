package graph

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/kube"
)

// mostCustomKinds bounds a survey on clusters with hundreds of CRDs.
const mostCustomKinds = 40

// The built-in kinds that operators make.
var commonlyMade = []string{
	"Pod", "Service", "ConfigMap", "Secret", "ServiceAccount", "PersistentVolumeClaim", "Deployment.apps", "StatefulSet.apps",
	"DaemonSet.apps", "ReplicaSet.apps", "Job.batch", "CronJob.batch", "HorizontalPodAutoscaler.autoscaling",
	"PodDisruptionBudget.policy", "Ingress.networking.k8s.io", "NetworkPolicy.networking.k8s.io",
	"Role." + rbacGroup, "RoleBinding." + rbacGroup, "ClusterRole." + rbacGroup, "ClusterRoleBinding." + rbacGroup,
}

// survey lists the metadata of the kinds that may hold what an operator made from a custom resource, since the API
// cannot be asked for an owner's children. A cluster-scoped owner's are sought in the subject's namespaces.
func (d *drawing) survey(group, namespace string) {
	key := [2]string{group, namespace}
	if d.surveys[key] {
		return
	}
	d.surveys[key] = true
	if namespace == "" {
		d.survey(group, cmp.Or(d.subject.Namespace, d.view.cluster.Namespace()))
		for _, m := range d.subject.members {
			d.survey(group, m.id.Namespace)
		}
	}
	kinds, cut := d.candidates(group, namespace != "")
	if cut {
		d.warnf("of the cluster's custom kinds, only the %d nearest to %s were searched for what its operator made", mostCustomKinds, group)
	}
	for _, kind := range kinds {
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

func (d *drawing) candidates(group string, namespaced bool) (kinds []schema.GroupKind, cut bool) {
	var custom []schema.GroupKind
	seen := map[schema.GroupKind]bool{}
	for _, resource := range d.view.cluster.Resources() {
		kind := resource.GroupKind()
		switch {
		// Metrics and reviews are not stored, and so cannot be watched.
		case seen[kind] || resource.Namespaced != namespaced || !resource.Supports("watch"):
		case health.IsCustom(kind):
			custom = append(custom, kind)
		case slices.Contains(commonlyMade, kind.String()):
			kinds = append(kinds, kind)
		}
		seen[kind] = true
	}
	slices.SortStableFunc(custom, func(a, b schema.GroupKind) int { return kinship(b.Group, group) - kinship(a.Group, group) })
	return append(kinds, custom[:min(len(custom), mostCustomKinds)]...), len(custom) > mostCustomKinds
}

// kinship counts the labels that two API groups end in together: acme.cert-manager.io is near to cert-manager.io.
func kinship(a, b string) int {
	left, right := strings.Split(a, "."), strings.Split(b, ".")
	shared := 0
	for shared < min(len(left), len(right)) && left[len(left)-1-shared] == right[len(right)-1-shared] {
		shared++
	}
	return shared
}

// addDefinitions shows the CRDs of a chart's crds/ directory as outsiders: Helm does not manage them, and may have skipped them.
func (d *drawing) addDefinitions() {
	for _, id := range d.subject.crds {
		if d.byID[id] != nil {
			continue
		}
		object, err := d.view.need(surveyed, mirror.Source{Kind: definitions, MetadataOnly: true}).Get(id)
		n := d.addOutsider(id, object, err)
		n.Message = cmp.Or(n.Message, "from the chart's crds/")
	}
}
