package job

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/source/confined"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

// mostNamedRights is the most objects for which a job's submitter is checked by name, with one access review each.
const mostNamedRights = 32

// plan is a job that is ready to be stored.
type plan struct {
	job   Job
	input input
	// touches are the objects that the job changes. Jobs that touch the same object run in order.
	touches []manifest.ID
}

// planSpec resolves whatever could come out differently on a second attempt, such as which revision is the previous one.
func planSpec(ctx context.Context, caller *access.Caller, spec Spec) (p plan, err error) {
	cluster := caller.Cluster.InNamespace(spec.Namespace)
	spec.Namespace = cluster.Namespace()
	p.job = Job{Type: spec.Type, Namespace: spec.Namespace, DryRun: spec.DryRun}
	p.input.Spec = &spec
	switch {
	case spec.Type.isAboutNodes():
		p.job.Namespace = ""
		p.job.Target = nameOrCount("node", spec.Nodes)
		for _, node := range spec.Nodes {
			p.touches = append(p.touches, manifest.ID{Kind: kinds.Node.Kind, Name: node})
		}
	case spec.Chart != nil:
		// Its objects are not known until it is rendered, so the job is ordered by its release alone.
		_, err = confined.Packed(*spec.Chart).DecodeValues()
	case spec.Type == Apply:
		objects, err := spec.objects()
		if err != nil {
			return p, err
		}
		for _, object := range objects {
			p.touches = append(p.touches, object.ID())
		}
		p.job.Target = fmt.Sprintf("%d objects", len(objects))
		if len(objects) == 1 {
			p.job.Target = objects[0].ID().Short()
		}
	case spec.Target != "":
		p.input.Object, err = resolve(ctx, cluster, spec.Target)
		if err != nil {
			return p, err
		}
		p.job.Target = p.input.Object.Short()
		p.touches = []manifest.ID{p.input.Object}
		if spec.Type == Rollback && spec.Revision == 0 {
			spec.Revision, err = rollout.PreviousRevision(ctx, cluster, p.input.Object)
		}
	case spec.Revision == 0:
		spec.Revision, err = release.Previous(ctx, cluster, spec.Release)
	}
	if spec.Release != "" {
		p.job.Target = "release/" + spec.Release
		p.touches = append(p.touches, manifest.ID{Group: kinds.Lease.Group, Kind: kinds.Lease.Kind, Name: "landfall." + spec.Release})
	}
	p.job.Revision = spec.Revision
	if spec.Type == Scale {
		p.job.Replicas = &Replicas{To: *spec.Replicas}
	}
	// The job checks this again under the release's lock. To check it here spares the user a job that is sure to fail.
	if rollback, isRollback := spec.request(resolved{}).(op.Rollback); isRollback && err == nil && spec.Fingerprint != "" {
		err = rollback.CheckFingerprint(ctx, cluster)
	}
	return p, err
}

func nameOrCount(kind string, names []string) string {
	if len(names) == 1 {
		return kind + "/" + names[0]
	}
	return fmt.Sprintf("%d %ss", len(names), kind)
}

func resolve(ctx context.Context, cluster *kube.Cluster, target string) (manifest.ID, error) {
	kind, name, _ := strings.Cut(target, "/")
	if kind == "" || name == "" || strings.Contains(name, "/") {
		return manifest.ID{}, invalid("%q does not name an object; write KIND/NAME, as in deployment/web", target)
	}
	resource, err := cluster.ResourceNamed(ctx, kind)
	if err != nil {
		return manifest.ID{}, err
	}
	return resource.ID("", name), nil
}

// targetsOf returns a digest for each object that a job touches. Jobs that share a digest run in order. If the caller may
// not change an object, its digest is shared only with their own jobs. Otherwise they could hold up the jobs of another
// namespace, or learn when those run.
func (s *Service) targetsOf(ctx context.Context, caller *access.Caller, p plan) ([]string, error) {
	served := map[string]*kube.Resource{}
	for _, resource := range caller.Cluster.Resources() {
		served[resource.GroupKind().String()] = resource
	}
	var targets []string
	for _, id := range p.touches {
		id.Namespace = cmp.Or(id.Namespace, p.job.Namespace)
		resource := served[id.GroupKind().String()]
		allowed := false
		if resource != nil {
			if !resource.Namespaced {
				id.Namespace = ""
			}
			var err error
			allowed, err = mayChange(ctx, caller, p, resource, id)
			if err != nil {
				return nil, err
			}
		}
		if allowed {
			targets = append(targets, s.sealer.digest(8, "target", id.String()))
		}
		// This one is always added, so that a caller's jobs stay in order even if rights or kinds change between them.
		targets = append(targets, s.sealer.digest(8, "own target", id.String(), caller.Key()))
	}
	slices.Sort(targets)
	return slices.Compact(targets), nil
}

func mayChange(ctx context.Context, caller *access.Caller, p plan, resource *kube.Resource, id manifest.ID) (bool, error) {
	right := access.Right{Verb: "patch", Group: id.Group, Resource: resource.Plural, Namespace: id.Namespace}
	if id.Kind == kinds.Lease.Kind {
		right.Verb = "update"
	}
	if p.job.Type == Scale {
		right.Subresource = "scale"
	}
	if allowed, err := caller.May(ctx, right); err != nil || allowed || len(p.touches) > mostNamedRights {
		return allowed, err
	}
	right.Name = id.Name
	return caller.May(ctx, right)
}
