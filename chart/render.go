package chart

import (
	"context"
	"fmt"
	"slices"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/base/interrupt"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// rendering is one call of Render.
type rendering struct {
	source  *Chart
	cluster *kube.Cluster
	// tree is a copy of the chart, in which Helm names the subcharts by their aliases and drops the disabled ones.
	tree *helmchart.Chart
	// given are the user's values, and values are those laid over the defaults.
	given, values map[string]any
	lookups       lookups
	result        helm.Rendered
}

// Render implements [helm.Renderer]. If the context ends first, a template that is running goes on until it is done.
func (c *Chart) Render(ctx context.Context, cluster *kube.Cluster, options helm.RenderOptions) (*helm.Rendered, error) {
	r := &rendering{source: c, cluster: cluster, tree: copyOfChart(c.chart), given: options.Values}
	if r.given == nil {
		r.given = c.values
	}
	err := interrupt.Do(ctx, func() error { return r.run(ctx, options) })
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	return new(r.result), nil
}

func (r *rendering) run(ctx context.Context, options helm.RenderOptions) (err error) {
	// A chart is input, and Helm's SDK and the schema library can panic on a malformed one. What they say may quote a value.
	defer func() {
		if recovered := recover(); recovered != nil {
			err = manifest.Errors{{File: r.tree.Name(), Message: r.withoutValues(fmt.Sprint("cannot be rendered: ", recovered))}}
		}
	}()
	if r.tree.Metadata.Type == "library" {
		return manifest.Errors{{File: r.tree.Name() + "/Chart.yaml", Message: "a library chart cannot be deployed, only depended on"}}
	}
	if r.tree.Metadata.Deprecated {
		r.warn("the chart " + r.tree.Name() + " is deprecated")
	}
	for _, warning := range staleSubcharts(r.source.chart) {
		r.warn(warning)
	}
	awaitCapabilities := r.startCapabilities(ctx)
	if err := r.coalesce(); err != nil {
		return err
	}
	if err := r.checkNoCiphertext(); err != nil {
		return err
	}
	if errs := r.checkSchemas(ctx, r.tree, nil); len(errs) > 0 {
		return errs
	}
	r.warnOfUnknownKeys()
	if err := r.readCRDs(ctx); err != nil {
		return err
	}
	capabilities, err := awaitCapabilities()
	if err != nil {
		return err
	}
	top := map[string]any{
		"Values":       common.Values(r.values),
		"Capabilities": capabilities,
		"Release": map[string]any{
			"Name": options.Name, "Namespace": options.Namespace, "Service": "Helm",
			"Revision": max(options.Revision, 1), "IsInstall": !options.IsUpgrade, "IsUpgrade": options.IsUpgrade,
		},
	}
	functions := template.FuncMap{"required": required, "fail": fail}
	if r.cluster != nil {
		functions["lookup"] = r.lookupFunction(ctx)
	}
	outputs, err := engine.Engine{CustomTemplateFuncs: functions}.RenderWithContext(ctx, r.tree, top)
	if err != nil {
		return r.templateError(err)
	}
	return r.readOutputs(ctx, outputs, options.Namespace)
}

func (r *rendering) warn(warning string) {
	if warning != "" && !slices.Contains(r.result.Warnings, warning) {
		r.result.Warnings = append(r.result.Warnings, warning)
	}
}

// eachChart visits a chart and all the subcharts below it.
func eachChart(c *helmchart.Chart, visit func(*helmchart.Chart)) {
	visit(c)
	for _, subchart := range c.Dependencies() {
		eachChart(subchart, visit)
	}
}
