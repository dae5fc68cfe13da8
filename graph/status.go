package graph

import (
	"context"
	"fmt"
	"strings"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// Release draws a release as it is now. An unhealthy one is a Graph, not an error.
// The error matches [kube.ErrNotFound] if there is no such release, and is an [*AmbiguousError] if there are several.
func Release(ctx context.Context, cluster *kube.Cluster, ref Ref, options Options) (*Graph, error) {
	inv, err := loadRelease(ctx, cluster, ref, options)
	if err != nil {
		return nil, err
	}
	return drawOnce(ctx, cluster, inv, options)
}

// Object draws one object, its descendants and what they refer to. One that does not exist is missing, not an error.
func Object(ctx context.Context, cluster *kube.Cluster, id manifest.ID) (*Graph, error) {
	inv, err := objectInventory(ctx, cluster, id)
	if err != nil {
		return nil, err
	}
	return drawOnce(ctx, cluster, inv, Options{})
}

func loadRelease(ctx context.Context, cluster *kube.Cluster, ref Ref, options Options) (*inventory, error) {
	l, err := findWithSync(ctx, cluster, ref)
	if err != nil {
		return nil, err
	}
	if l.isRemoved() && !l.isAwaited() {
		message := fmt.Sprintf("the %s %q in namespace %q was %s; only its history is left", l.kind(), l.Name, l.Namespace, l.newest().Status)
		if failure := l.lastFailure(); failure != nil {
			message += fmt.Sprintf("; its last deploy (revision %d) failed and was rolled back", failure.Number)
			message = strings.TrimSuffix(message+": "+failure.Cause, ": ")
		}
		return nil, notFound(message)
	}
	warnings, err := addSyncStatus(ctx, cluster, l)
	if err != nil {
		return nil, err
	}
	inv, err := (&loader{cluster: cluster, withValues: options.Drift}).current(ctx, l)
	if err != nil {
		return nil, err
	}
	inv.warnings = append(inv.warnings, warnings...)
	inv.lookAtRun(ctx, cluster)
	return inv, nil
}

func objectInventory(ctx context.Context, cluster *kube.Cluster, id manifest.ID) (*inventory, error) {
	resource, err := cluster.Resource(ctx, id.GroupKind().WithVersion(""))
	if err != nil {
		return nil, err
	}
	return inventoryOf(ctx, cluster, resource, id), nil
}

func drawOnce(ctx context.Context, cluster *kube.Cluster, inv *inventory, options Options) (*Graph, error) {
	v := unwatchedView(ctx, cluster)
	defer v.close()
	return (&reporter{cluster: cluster}).graph(ctx, v, inv, options)
}

func (r *reporter) graph(ctx context.Context, v *view, inv *inventory, options Options) (*Graph, error) {
	inv.givenRules = options.Rules
	var d *drawing
	err := v.settle(ctx, func() {
		d = draw(v, inv)
		if options.Drift {
			d.addDrift()
		}
	})
	if err != nil {
		return nil, err
	}
	return r.report(ctx, d), context.Cause(ctx)
}
