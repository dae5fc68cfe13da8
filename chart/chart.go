// Package chart loads a Helm chart with its values, and renders it as Helm does. To deploy one, pass it to
// release.ApplyChart. This is the only package that imports Helm's SDK.
package chart

import (
	"context"
	"io"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/landfall-dev/landfall/helm"
)

// Options say where to find a chart, and which values to give it. They are Helm's flags of the same names.
type Options struct {
	Source
	Values
}

// Values are applied in the order of the fields, so that a later one wins.
type Values struct {
	// Files are paths, http or https URLs, or "-".
	Files                                        []string
	SetJSON, Set, SetString, SetFile, SetLiteral []string
	// Stdin is what the file "-" reads. It is os.Stdin if nil.
	Stdin io.Reader
}

// Chart is a chart with the values that were given for it. It implements [helm.Renderer], and is safe for concurrent use.
type Chart struct {
	chart  *helmchart.Chart
	digest string
	values map[string]any
	// origins say where the values were written, the one that wins last.
	origins []origin
	// confined is set for a chart from someone else, whose schema must not read this machine's files or network.
	confined bool
	crds     *crdCache
}

var _ helm.Renderer = (*Chart)(nil)

// Load reads a chart and its values. The reference is a folder, an archive, a URL, oci://…, REPO/NAME, or a NAME in
// options.Repo. A file of values that SOPS has encrypted is an error.
func Load(ctx context.Context, reference string, options Options) (*Chart, error) {
	values, origins, err := readValues(ctx, options.Values)
	if err != nil {
		return nil, err
	}
	found, err := find(ctx, reference, options.Source)
	if err != nil {
		return nil, err
	}
	return &Chart{chart: found, digest: digestOf(found), values: values, origins: origins, crds: &crdCache{}}, nil
}

// WithValues returns the same chart with other values in place of its own. The chart is not read or downloaded again.
func (c *Chart) WithValues(ctx context.Context, given Values) (*Chart, error) {
	values, origins, err := readValues(ctx, given)
	if err != nil {
		return nil, err
	}
	other := *c
	other.values, other.origins = values, origins
	return &other, nil
}

// Metadata names the chart.
func (c *Chart) Metadata() helm.Chart {
	return helm.Chart{Name: c.chart.Name(), Version: c.chart.Metadata.Version, AppVersion: c.chart.AppVersion()}
}

// Digest identifies the chart's content, with that of its subcharts.
func (c *Chart) Digest() string { return c.digest }

// Values returns those that were given, without the chart's defaults. The caller must not change them.
func (c *Chart) Values() map[string]any { return c.values }
