package graph

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
)

func revisionOf(release *helm.Release) Revision {
	return Revision{
		Number: release.Revision, Status: string(release.Status), Updated: release.Updated,
		Description: release.Description, Chart: release.Chart,
	}
}

func (r *loader) helmRevision(ctx context.Context, l *listedRelease, h helm.Head) (*inventory, error) {
	release, err := helm.Load(ctx, r.cluster, h)
	if err != nil {
		return nil, err
	}
	inv := &inventory{
		Info: l.info(revisionOf(release)), hooks: release.Hooks,
		target: release.TargetNamespace, installed: release.Installed,
		pending: release.Status.Pending(), failed: release.Status == helm.Failed,
	}
	objects, objectsErr := release.Objects()
	var crds []manifest.Object
	var crdsErr error
	if !r.forVerdict { // In a listing, these would keep every record in memory.
		inv.values, inv.concealValues, inv.notes = release.Values, release.Conceal, release.Notes()
		crds, crdsErr = release.CRDs()
	}
	hooks, _ := release.HookObjects() // A hook that cannot be read is still named in release.Hooks.
	if err := errors.Join(objectsErr, crdsErr); err != nil {
		for cause := range strings.SplitSeq(err.Error(), "\n") {
			inv.warnings = append(inv.warnings, fmt.Sprintf("a document of revision %d is left out: %s", inv.Number, cause))
		}
	}
	inv.incomplete = hidesHealth(objects, objectsErr)
	inv.members = r.place(ctx, objects, release.TargetNamespace)
	inv.hookObjects = r.place(ctx, hooks, release.TargetNamespace)
	inv.addFailedHelmHooks()
	for _, crd := range crds {
		if id := crd.ID(); id.GroupKind() == kinds.CustomResourceDefinition {
			inv.crds = append(inv.crds, manifest.ID{Group: id.Group, Kind: id.Kind, Name: id.Name})
		}
	}
	return inv, nil
}

// hidesHealth reports whether a document with an input error may be a workload that is now left out. The error of an
// object that is given twice does not count, because its first copy was read.
func hidesHealth(read []manifest.Object, err error) bool {
	inputErrors, _ := errors.AsType[manifest.Errors](err)
	isRead := map[manifest.ID]bool{}
	for _, object := range read {
		isRead[object.ID()] = true
	}
	return slices.ContainsFunc(inputErrors, func(inputErr *manifest.Error) bool {
		id := inputErr.Object
		return !isRead[id] && (id.Kind == "" || decidesHealth(id.GroupKind()))
	})
}

// place gives each object its namespace or none. Charts often put one on a cluster-scoped object, to no effect.
func (r *loader) place(ctx context.Context, objects []manifest.Object, namespace string) []member {
	members := make([]member, len(objects))
	for i, object := range objects {
		if r.isNamespaced(ctx, object.ID().GroupKind()) {
			object.SetNamespace(cmp.Or(object.GetNamespace(), namespace))
		} else {
			object.SetNamespace("")
		}
		members[i] = member{id: object.ID(), apiVersion: object.GetAPIVersion(), content: object.Unstructured}
	}
	return members
}

// isNamespaced takes a kind that cannot be found to be namespaced. The later list of that kind reports the cause.
func (r *loader) isNamespaced(ctx context.Context, kind schema.GroupKind) bool {
	if known, ok := r.scopes.Load(kind); ok {
		return known == true
	}
	resource, err := r.cluster.Resource(ctx, kind.WithVersion(""))
	namespaced := err != nil || resource.Namespaced
	r.scopes.Store(kind, namespaced)
	return namespaced
}

// addUnfinished adds what a revision that did not finish leaves running: the hooks that failed, and for Helm the objects
// of the revision that is still deployed.
func (r *loader) addUnfinished(ctx context.Context, inv *inventory, l *listedRelease, earlier []head) error {
	if !inv.failed && !inv.pending {
		return nil
	}
	left := slices.Clone(inv.failedHookObjects)
	for _, h := range slices.Backward(earlier) {
		if h.helm.Status != helm.Deployed {
			continue
		}
		deployed, err := r.revision(ctx, l, h)
		if err == nil {
			left = append(left, deployed.members...)
		} else if !isUnreadable(err) {
			return err
		}
		break
	}
	for _, m := range left {
		m.leftover = true
		inv.members = append(inv.members, m)
	}
	return nil
}

// addFailedHelmHooks finds the hooks that made the revision fail. A test hook never does. A revision that did not fail has
// none, although a rollback copies the phases of old hooks into its record.
func (inv *inventory) addFailedHelmHooks() {
	inv.failedHooks = slices.DeleteFunc(slices.Clone(inv.hooks), func(hook helm.Hook) bool {
		onlyTests := !slices.ContainsFunc(hook.Events, func(event string) bool { return !strings.HasPrefix(event, "test") })
		return !inv.failed || hook.Phase != "Failed" || onlyTests
	})
	inv.failedHookObjects = slices.DeleteFunc(slices.Clone(inv.hookObjects), func(m member) bool {
		return !slices.ContainsFunc(inv.failedHooks, func(hook helm.Hook) bool { return hook.Kind == m.id.Kind && hook.Name == m.id.Name })
	})
}
