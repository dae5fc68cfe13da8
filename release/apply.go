package release

import (
	"context"

	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// Apply checks the objects, writes them by server-side apply, and follows them to a verdict. A named release that
// turns out healthy is then pruned of the objects that it no longer has.
func Apply(ctx context.Context, cluster *kube.Cluster, objects []manifest.Object, options Options) (*rollout.Result, error) {
	return engine.Run(ctx, cluster, engine.Apply(objects), options.forEngine())
}

// ApplyChart is [Apply] for a Helm chart, such as one from chart.Load. It needs options.Name. If the chart and the values
// are those of the latest revision, it applies that revision's objects again and does not render, so that a chart which
// draws random values changes nothing.
func ApplyChart(ctx context.Context, cluster *kube.Cluster, chart helm.Renderer, options Options) (*rollout.Result, error) {
	return engine.Run(ctx, cluster, engine.ApplyChart(chart), options.forEngine())
}
