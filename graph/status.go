package graph

import (
	"context"
	"fmt"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// Release draws a release as it is now. An unhealthy one is a Graph, not an error.
// The error matches [kube.ErrNotFound] if there is no such release, and is an [*AmbiguousError] if there are several.
func Release(ctx context.Context, cluster *kube.Cluster, ref Ref, options Options) (*Graph, error) {
	s, err := loadRelease(ctx, cluster, ref, options)
	if err != nil {
		return nil, err
	}
	return drawOnce(ctx, cluster, s, options)
}

// Object draws one object, its descendants and what they refer to. One that does not exist is missing, not an error.
func Object(ctx context.Context, cluster *kube.Cluster, id manifest.ID) (*Graph, error) {
	s, err := objectSubject(ctx, cluster, id)
	if err != nil {
		return nil, err
	}
	return drawOnce(ctx, cluster, s, Options{})
}

func loadRelease(ctx context.Context, cluster *kube.Cluster, ref Ref, options Options) (*subject, error) {
	l, err := find(ctx, cluster, ref)
	if err != nil {
		return nil, err
	}
	if l.isRemoved() {
		return nil, notFound(fmt.Sprintf("the %s %q in namespace %q was %s; only its history is left", l.kind(), l.Name, l.Namespace, l.newest().Status))
	}
	return (&loader{cluster: cluster, withValues: options.Drift}).current(ctx, l)
}

func objectSubject(ctx context.Context, cluster *kube.Cluster, id manifest.ID) (*subject, error) {
	resource, err := cluster.Resource(ctx, id.GroupKind().WithVersion(""))
	if err != nil {
		return nil, err
	}
	return &subject{members: []member{{id: resource.ID(id.Namespace, id.Name)}}}, nil
}

func drawOnce(ctx context.Context, cluster *kube.Cluster, s *subject, options Options) (*Graph, error) {
	v := stillView(ctx, cluster)
	defer v.close()
	return (&reporter{cluster: cluster}).graph(ctx, v, s, options)
}

func (r *reporter) graph(ctx context.Context, v *view, s *subject, options Options) (*Graph, error) {
	var d *drawing
	err := v.settle(ctx, func() {
		if d = draw(v, s); options.Drift {
			d.addDrift(r.redactorFor(s))
		}
	})
	if err != nil {
		return nil, err
	}
	return r.report(ctx, d), context.Cause(ctx)
}
