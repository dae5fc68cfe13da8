package prune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/observe"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/k8s/apierror"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// A Namespace or a CRD takes its contents with it when it is deleted. This file calls both a container.

// guardContainers keeps each Namespace and CRD whose deletion would take with it something that must stay.
func (p *pass) guardContainers(ctx context.Context, containers []*Leftover) error {
	for _, left := range filter.Keep(containers, (*Leftover).isUndecided) {
		reason, err := p.whyContainerStays(ctx, left.ID)
		if err != nil {
			return err
		}
		if reason != "" {
			left.keep(reason)
		}
	}
	return nil
}

// whyContainerStays says why a Namespace or CRD must not be deleted. Contents that cannot be seen count as a reason.
func (p *pass) whyContainerStays(ctx context.Context, container manifest.ID) (string, error) {
	if container.GroupKind() == kinds.Namespace {
		return p.whyNamespaceStays(ctx, container.Name)
	}
	crds, crd, err := observe.ByID[plan.Live](ctx, p.Cluster, container)
	switch {
	case apierrors.IsNotFound(err):
		return "", nil
	case apierror.IsRefusal(err):
		return "it cannot be read: " + apierror.Message(err), nil
	case err != nil:
		return "", err
	}
	kind := plan.DefinedKind(crd.Raw)
	if reason := p.stillNeeded(func(id manifest.ID) bool { return id.GroupKind() == kind }); reason != "" {
		return reason, nil
	}
	return p.whyResourcesStay(ctx, crds, crd, "")
}

func (p *pass) whyNamespaceStays(ctx context.Context, namespace string) (string, error) {
	if reason := p.stillNeeded(func(id manifest.ID) bool { return id.Namespace == namespace }); reason != "" {
		return reason, nil
	}
	if namespace == p.Owner.Namespace && !p.step.OwnNamespace {
		return "it holds the release's record", nil
	}
	// A client that has been connected for long does not know the kinds that were installed since.
	served, err := p.Cluster.Discover(ctx)
	var broken string
	if errors.Is(err, kube.ErrBrokenAPI) {
		broken, err = findBrokenAPI(ctx, p.Cluster, served)
	}
	if err != nil {
		return "", err
	}
	if broken != "" {
		return "not all that it holds can be listed, since " + broken + " does not answer", nil
	}
	resources := deletableKinds(served, func(resource *kube.Resource) bool {
		return resource.Namespaced && resource.Kind != kinds.Event.Kind
	})
	reasons := make([]string, len(resources))
	err = session.Each(ctx, p.Session, resources, func(ctx context.Context, resource *kube.Resource) (err error) {
		reasons[slices.Index(resources, resource)], err = p.whyKindStays(ctx, resource, namespace)
		return err
	})
	return slices.Max(append(reasons, "")), err
}

// whyKindStays looks at the objects of one kind in a Namespace.
func (p *pass) whyKindStays(ctx context.Context, resource *kube.Resource, namespace string) (string, error) {
	objects, refusal, err := listForGuard(ctx, resource, namespace)
	reason := p.whyListedStay(resource, objects, refusal)
	if !apierrors.IsNotFound(refusal) || !health.IsCustom(resource.GroupKind()) {
		return reason, err
	}
	// Discovery lags behind a CRD that has just changed or gone, so the CRD itself is asked.
	kind := kinds.CustomResourceDefinition
	id := manifest.ID{Group: kind.Group, Kind: kind.Kind, Name: resource.Plural + "." + resource.Group}
	crds, crd, err := observe.ByID[plan.Live](ctx, p.Cluster, id)
	switch {
	case err == nil:
		return p.whyResourcesStay(ctx, crds, crd, namespace)
	case apierrors.IsNotFound(err):
		return "", nil
	case apierror.IsRefusal(err):
		return reason, nil
	}
	return "", err
}

// stillNeeded names an object inside a Namespace or CRD that the release has or keeps.
func (p *pass) stillNeeded(inside func(manifest.ID) bool) string {
	staying := p.staying()
	if i := slices.IndexFunc(staying, inside); i >= 0 {
		return "the release still needs it, for " + staying[i].Short()
	}
	return ""
}

// whyResourcesStay looks at the resources of a CRD. It takes their version from the CRD, since discovery can be
// behind, and prefers the stored version, which needs no conversion webhook.
func (p *pass) whyResourcesStay(ctx context.Context, crds *kube.Resource, crd *plan.Live, namespace string) (string, error) {
	if crd.Get(`status.conditions.#(type=="Established").status`).Str != string(metav1.ConditionTrue) {
		return "", nil // It has never been served, so it has no resources.
	}
	stored := crd.Get("spec.versions.#(served==true)#|#(storage==true).name").Str
	version := cmp.Or(stored, crd.Get("spec.versions.#(served==true).name").Str)
	resource := *crds
	resource.GroupVersionKind = plan.DefinedKind(crd.Raw).WithVersion(version)
	resource.Plural = crd.Get("spec.names.plural").Str
	resource.Namespaced = crd.Get("spec.scope").Str == "Namespaced"
	switch {
	case version == "" && namespace != "":
		return "", nil // The namespace controller cannot see them either, so they are not deleted with the Namespace.
	case version == "":
		return p.whyListedStay(&resource, nil, errors.New("no version of them is served")), nil
	}
	objects, refusal, err := listForGuard(ctx, &resource, namespace)
	return p.whyListedStay(&resource, objects, refusal), err
}

// whyListedStay describes a refused list, or a listed object that belongs to another release or is marked to be kept.
func (p *pass) whyListedStay(resource *kube.Resource, objects []*metav1.PartialObjectMetadata, refusal error) string {
	if refusal != nil {
		return fmt.Sprintf("its %s cannot be listed, to see whose they are: %s", resource.Plural, apierror.Message(refusal))
	}
	for _, object := range objects {
		if why := p.whyItStays(object); why != "" && object.DeletionTimestamp == nil {
			return fmt.Sprintf("it holds %s, which %s", manifest.IDOf(object).Short(), why)
		}
	}
	return ""
}

// whyItStays also counts the Secrets that hold another release's record as that release's.
func (p *Pruner) whyItStays(object *metav1.PartialObjectMetadata) string {
	owner := ownership.Of(object)
	if namespace, name, ok := record.ReleaseOf(object.Labels); ok {
		owner = ownership.Owner{Namespace: namespace, Name: name}
	} else if object.Labels["owner"] == "helm" && strings.HasPrefix(object.Name, "sh.helm.release.") {
		owner = ownership.Owner{Namespace: object.Namespace, Name: object.Labels["name"], Helm: true}
	}
	switch {
	case owner != p.Owner && owner != (ownership.Owner{}):
		return "belongs to " + owner.String()
	case ownership.IsKept(object):
		return "is marked " + ownership.KeepMark(object)
	}
	return ""
}

// guardRecord keeps the release's own Namespace for as long as its record has something to track elsewhere.
func (p *pass) guardRecord(own *Leftover) {
	var tracked []manifest.ID
	for _, left := range p.Leftovers {
		if left.Action == rollout.Kept && !left.Untracked {
			tracked = append(tracked, left.ID)
		}
	}
	for _, t := range p.tasks.All {
		if t.Action == rollout.Kept { // It is an adopted object that could not be put back.
			tracked = append(tracked, t.ID)
		}
	}
	if len(tracked) > 0 && own.isUndecided() {
		own.keep("it holds the release's record, which still tracks " + tracked[0].Short())
	}
}
