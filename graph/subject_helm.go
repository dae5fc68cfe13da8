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
	"github.com/landfall-dev/landfall/manifest"
)

func revisionOf(release *helm.Release) Revision {
	return Revision{Number: release.Revision, Status: string(release.Status), Updated: release.Updated, Description: release.Description, Chart: release.Chart}
}

func (r *loader) helmRevision(ctx context.Context, l *ledger, h helm.Head) (*subject, error) {
	release, err := helm.Load(ctx, r.cluster, h)
	if err != nil {
		return nil, err
	}
	s := &subject{
		Info: l.info(revisionOf(release)), hooks: release.Hooks, concealValues: release.Conceal, target: release.TargetNamespace, installed: release.Installed,
		pending: release.Status.Pending(), failed: release.Status == helm.Failed,
	}
	objects, objectsErr := release.Objects()
	var crds []manifest.Object
	var crdsErr error
	if r.forVerdict {
		s.concealValues = nil // it would keep the whole record in memory
	} else {
		crds, crdsErr = release.CRDs()
	}
	hooks, _ := release.HookObjects() // Hooks names them all the same
	if err := errors.Join(objectsErr, crdsErr); err != nil {
		for fault := range strings.SplitSeq(err.Error(), "\n") {
			s.warnings = append(s.warnings, fmt.Sprintf("a document of revision %d is left out: %s", s.Number, fault))
		}
	}
	s.incomplete = hidesHealth(objects, objectsErr)
	s.members = r.place(ctx, objects, release.TargetNamespace)
	s.hookObjects = r.place(ctx, hooks, release.TargetNamespace)
	for _, crd := range crds {
		if crd.ID().GroupKind() == definitions {
			s.crds = append(s.crds, manifest.ID{Group: definitions.Group, Kind: definitions.Kind, Name: crd.GetName()})
		}
	}
	return s, nil
}

// hidesHealth reports whether a manifest's faults may have cost it a workload. An object given twice is read once.
func hidesHealth(read []manifest.Object, err error) bool {
	faults, _ := errors.AsType[manifest.Errors](err)
	isRead := map[manifest.ID]bool{}
	for _, object := range read {
		isRead[object.ID()] = true
	}
	return slices.ContainsFunc(faults, func(fault *manifest.Error) bool {
		return !isRead[fault.Object] && (fault.Object.Kind == "" || decidesHealth(fault.Object.GroupKind()))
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

// A kind that cannot be found is taken to be namespaced. Listing it reports the cause.
func (r *loader) isNamespaced(ctx context.Context, kind schema.GroupKind) bool {
	if known, ok := r.scopes.Load(kind); ok {
		return known == true
	}
	resource, err := r.cluster.Resource(ctx, kind.WithVersion(""))
	namespaced := err != nil || resource.Namespaced
	r.scopes.Store(kind, namespaced)
	return namespaced
}

// addUnfinished adds what a Helm revision that did not finish leaves running: the objects of the revision that is
// still deployed, and the hooks that failed.
func (r *loader) addUnfinished(ctx context.Context, s *subject, l *ledger, earlier []head) error {
	if l.Tool != Helm || !s.failed && !s.pending {
		return nil
	}
	left := slices.DeleteFunc(slices.Clone(s.hookObjects), func(m member) bool {
		return !slices.ContainsFunc(s.failedHooks(), func(hook helm.Hook) bool { return hook.Kind == m.id.Kind && hook.Name == m.id.Name })
	})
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
		m.incidental = true
		s.members = append(s.members, m)
	}
	return nil
}

// failedHooks are those that failed the revision. A test's failure does not, and a rollback copies old outcomes.
func (s *subject) failedHooks() []helm.Hook {
	return slices.DeleteFunc(slices.Clone(s.hooks), func(hook helm.Hook) bool {
		return !s.failed || hook.Phase != "Failed" || !slices.ContainsFunc(hook.Events, func(event string) bool { return !strings.HasPrefix(event, "test") })
	})
}
