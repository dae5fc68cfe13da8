package release

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/ownership"
	"github.com/landfall-dev/landfall/internal/record"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// guardContainers keeps each Namespace and CRD whose deletion would take with it something that must stay.
func (r *run) guardContainers(ctx context.Context, containers []*leftover) error {
	var staying []manifest.ID
	for _, it := range r.items {
		staying = append(staying, it.id)
	}
	for _, left := range r.leftovers {
		if left.action == rollout.Kept {
			staying = append(staying, left.entry.ID)
		}
	}
	for _, left := range containers {
		if left.action != "" || left.untracked {
			continue
		}
		kinds, namespace := r.contentsOf(left)
		holds := func(id manifest.ID) bool {
			if namespace != "" {
				return id.Namespace == namespace
			}
			return id.GroupKind() == definedBy(left.live)
		}
		if i := slices.IndexFunc(staying, holds); i >= 0 {
			left.keep("the release still needs it, for %s", staying[i].Short())
		} else if r.isOwnNamespace(left.entry.ID) && !r.deleting {
			left.keep("it holds the release's record")
		} else if reason, err := r.findStranger(ctx, kinds, namespace); err != nil {
			return err
		} else if reason != "" {
			left.keep("%s", reason)
		}
	}
	return nil
}

// guardRecord keeps the release's own Namespace for as long as its record has something to track elsewhere.
func (r *run) guardRecord(own *leftover) {
	for _, left := range r.leftovers {
		restoration := r.byID[left.entry.ID]
		kept := left.action == rollout.Kept || restoration != nil && restoration.action == rollout.Kept
		if kept && !left.untracked && own.action == "" && !own.untracked {
			own.keep("it holds the release's record, which still tracks %s", left.entry.ID.Short())
		}
	}
}

func (r *run) isOwnNamespace(id manifest.ID) bool {
	return id == manifest.ID{Kind: namespaceKind.Kind, Name: r.owner.Namespace}
}

func definedBy(crd *snapshot) schema.GroupKind {
	return schema.GroupKind{Group: gjson.GetBytes(crd.raw, "spec.group").Str, Kind: gjson.GetBytes(crd.raw, "spec.names.kind").Str}
}

// mayDefine reports whether a CRD's name, plural.group, could be that of a kind. A plural may bend the last letters.
func mayDefine(crdName string, kind schema.GroupKind) bool {
	plural, group, _ := strings.Cut(crdName, ".")
	return group == kind.Group && strings.HasPrefix(plural, strings.ToLower(kind.Kind[:max(0, len(kind.Kind)-2)]))
}

// contentsOf returns the kinds that a Namespace or CRD can hold, and the namespace to look in.
func (r *run) contentsOf(left *leftover) (kinds []*kube.Resource, namespace string) {
	if left.entry.ID.GroupKind() == namespaceKind {
		namespace = left.entry.ID.Name
	}
	seen := map[schema.GroupKind]bool{}
	for _, resource := range r.cluster.Resources() {
		inside := resource.Namespaced && resource.Kind != "Event"
		if namespace == "" {
			inside = resource.GroupKind() == definedBy(left.live)
		}
		if inside && resource.Supports("list") && resource.Supports("delete") && !seen[resource.GroupKind()] {
			kinds, seen[resource.GroupKind()] = append(kinds, resource), true
		}
	}
	return kinds, namespace
}

// findStranger describes an object of the kinds that belongs to another release or is marked to be kept.
func (r *run) findStranger(ctx context.Context, kinds []*kube.Resource, namespace string) (string, error) {
	reasons := make([]string, len(kinds))
	err := each(ctx, r, kinds, func(ctx context.Context, kind *kube.Resource) error {
		reason := &reasons[slices.Index(kinds, kind)]
		objects, err := kube.List[metav1.PartialObjectMetadata](ctx, kind, namespace, kube.Selector{})
		if apierrors.IsForbidden(err) || apierrors.IsServiceUnavailable(err) {
			*reason = fmt.Sprintf("its %s cannot be listed, to see whose they are", kind.Plural)
			return nil
		}
		for _, object := range objects {
			if why := r.whyItStays(object); why != "" && object.DeletionTimestamp == nil {
				*reason = fmt.Sprintf("it holds %s, which %s", manifest.IDOf(object).Short(), why)
				break
			}
		}
		if apierrors.IsNotFound(err) {
			return nil
		}
		return err
	})
	return slices.Max(append(reasons, "")), err
}

func (r *run) whyItStays(object *metav1.PartialObjectMetadata) string {
	owner := ownership.Of(object)
	if namespace, name, ok := record.ReleaseOf(object.Labels); ok {
		owner = ownership.Owner{Namespace: namespace, Name: name}
	} else if object.Labels["owner"] == "helm" && strings.HasPrefix(object.Name, "sh.helm.release.") {
		owner = ownership.Owner{Namespace: object.Namespace, Name: object.Labels["name"], Helm: true}
	}
	switch {
	case owner != r.owner && owner != (ownership.Owner{}):
		return "belongs to " + owner.String()
	case ownership.IsKept(object):
		return "is marked " + ownership.KeepMark(object)
	}
	return ""
}
