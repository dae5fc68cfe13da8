package release

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// guardContainers keeps each Namespace and CRD whose deletion would take with it something that must stay.
func (r *run) guardContainers(ctx context.Context, containers []*leftover) error {
	for _, left := range containers {
		if !left.undecided() {
			continue
		}
		reason, err := r.whyContainerStays(ctx, left.entry.ID)
		if err != nil {
			return err
		}
		if reason != "" {
			left.keep("%s", reason)
		}
	}
	return nil
}

// whyContainerStays says why a Namespace or CRD must not be deleted. What cannot be seen counts as a reason.
func (r *run) whyContainerStays(ctx context.Context, container manifest.ID) (string, error) {
	if container.GroupKind() == namespaceKind {
		return r.whyNamespaceStays(ctx, container)
	}
	crds, crd, err := getByID[snapshot](ctx, r.cluster, container)
	switch {
	case apierrors.IsNotFound(err):
		return "", nil
	case isRefusal(err):
		return "it cannot be read: " + serverMessage(err), nil
	case err != nil:
		return "", err
	}
	if reason := r.stillNeeded(func(id manifest.ID) bool { return id.GroupKind() == definedBy(crd) }); reason != "" {
		return reason, nil
	}
	return r.findStrangerOf(ctx, crds, crd, "")
}

func (r *run) whyNamespaceStays(ctx context.Context, namespace manifest.ID) (string, error) {
	if reason := r.stillNeeded(func(id manifest.ID) bool { return id.Namespace == namespace.Name }); reason != "" {
		return reason, nil
	}
	if r.isOwnNamespace(namespace) && !r.deleting {
		return "it holds the release's record", nil
	}
	// A client that has been connected for long does not know the kinds that were installed since.
	served, err := r.cluster.Discover(ctx)
	var broken string
	if errors.Is(err, kube.ErrBrokenAPI) {
		broken, err = r.findBrokenAPI(ctx, served)
	}
	if err != nil {
		return "", err
	}
	if broken != "" {
		return "not all that it holds can be listed, since " + broken + " does not answer", nil
	}
	kinds := deletableKinds(served, func(resource *kube.Resource) bool { return resource.Namespaced && resource.Kind != "Event" })
	reasons := make([]string, len(kinds))
	err = each(ctx, r, kinds, func(ctx context.Context, kind *kube.Resource) error {
		reason := &reasons[slices.Index(kinds, kind)]
		objects, refusal, err := listForGuard(ctx, kind, namespace.Name)
		if *reason = r.findStranger(kind, objects, refusal); !apierrors.IsNotFound(refusal) || !health.IsCustom(kind.GroupKind()) {
			return err
		}
		// Discovery lags behind a CRD that has just changed or gone, so the CRD itself is asked.
		crds, crd, err := getByID[snapshot](ctx, r.cluster, manifest.ID{Group: crdKind.Group, Kind: crdKind.Kind, Name: kind.Plural + "." + kind.Group})
		if err == nil {
			*reason, err = r.findStrangerOf(ctx, crds, crd, namespace.Name)
		} else if apierrors.IsNotFound(err) {
			*reason = ""
		}
		if isRefusal(err) {
			return nil
		}
		return err
	})
	return slices.Max(append(reasons, "")), err
}

// stillNeeded names an object inside a Namespace or CRD that the release has or keeps.
func (r *run) stillNeeded(inside func(manifest.ID) bool) string {
	staying := r.staying()
	if i := slices.IndexFunc(staying, inside); i >= 0 {
		return "the release still needs it, for " + staying[i].Short()
	}
	return ""
}

// staying lists the objects that the release will still have or track after this run.
func (r *run) staying() []manifest.ID {
	var ids []manifest.ID
	for _, it := range r.items {
		ids = append(ids, it.id)
	}
	for _, left := range r.leftovers {
		if left.action == rollout.Kept {
			ids = append(ids, left.entry.ID)
		}
	}
	return ids
}

// findStrangerOf is findStranger for the resources of a CRD. It takes their version from the CRD, since discovery
// can be behind, and prefers the stored one, which needs no conversion webhook.
func (r *run) findStrangerOf(ctx context.Context, crds *kube.Resource, crd *snapshot, namespace string) (string, error) {
	get := func(path string) gjson.Result { return gjson.GetBytes(crd.raw, path) }
	if get(`status.conditions.#(type=="Established").status`).Str != string(metav1.ConditionTrue) {
		return "", nil // It has never been served, so it has no resources.
	}
	version := get("spec.versions.#(served==true)#|#(storage==true).name").Str
	if version == "" {
		version = get("spec.versions.#(served==true).name").Str
	}
	kind := *crds
	kind.GroupVersionKind, kind.Plural, kind.Namespaced = definedBy(crd).WithVersion(version), get("spec.names.plural").Str, get("spec.scope").Str == "Namespaced"
	switch {
	case version == "" && namespace != "":
		return "", nil // Nor can the namespace controller see them, so they are not deleted with the Namespace.
	case version == "":
		return r.findStranger(&kind, nil, errors.New("no version of them is served")), nil
	}
	objects, refusal, err := listForGuard(ctx, &kind, namespace)
	return r.findStranger(&kind, objects, refusal), err
}

// findStranger describes a listed object that belongs to another release or is marked to be kept, or a refused list.
func (r *run) findStranger(kind *kube.Resource, objects []*metav1.PartialObjectMetadata, refusal error) string {
	if refusal != nil {
		return fmt.Sprintf("its %s cannot be listed, to see whose they are: %s", kind.Plural, serverMessage(refusal))
	}
	for _, object := range objects {
		if why := r.whyItStays(object); why != "" && object.DeletionTimestamp == nil {
			return fmt.Sprintf("it holds %s, which %s", manifest.IDOf(object).Short(), why)
		}
	}
	return ""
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

// guardRecord keeps the release's own Namespace for as long as its record has something to track elsewhere.
func (r *run) guardRecord(own *leftover) {
	for _, left := range r.leftovers {
		restoration := r.byID[left.entry.ID]
		kept := left.action == rollout.Kept || restoration != nil && restoration.action == rollout.Kept
		if kept && !left.untracked && own.undecided() {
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
