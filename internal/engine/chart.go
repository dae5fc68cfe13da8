package engine

import (
	"context"

	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/kube"
)

// ApplyChart is the operation that renders a chart and takes its objects into the cluster.
func ApplyChart(chart helm.Renderer) Operation { panic("to do") }

// RenderChart renders a chart as [ApplyChart] would with the same options, and writes nothing.
func RenderChart(ctx context.Context, cluster *kube.Cluster, chart helm.Renderer, options plan.Options) (*helm.Rendered, error) {
	panic("to do")
}

// Test is the operation that runs the latest revision's test hooks.
func Test(ctx context.Context, r *run) (plan.Plan, error) { panic("to do") }
