package helm

import (
	"context"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// Renderer is a chart together with the values that were given for it. Package chart makes one with Helm's SDK, and
// package release applies one. Neither has to import the other, so a program without charts does not build the SDK.
type Renderer interface {
	Metadata() Chart
	// Digest identifies the chart's content, with that of its subcharts. The values are no part of it.
	Digest() string
	// Values are those that the user gave, without the chart's defaults. The caller must not change them.
	Values() map[string]any
	// Render runs the templates. With a nil cluster, lookup finds nothing and the capabilities are Helm's defaults.
	// A mistake in the chart or in the values is [manifest.Errors].
	Render(ctx context.Context, cluster *kube.Cluster, options RenderOptions) (*Rendered, error)
}

// RenderOptions say what a chart's templates see as .Release and .Values.
type RenderOptions struct {
	Name, Namespace string
	// Revision is 1 if it is zero.
	Revision  int
	IsUpgrade bool
	// Values take the place of the renderer's own, unless they are nil.
	Values map[string]any
}

// Rendered is what a chart's templates gave.
type Rendered struct {
	// CRDs come from the crds/ folders of the chart and of its enabled subcharts.
	CRDs []manifest.Object
	// Objects are those of the templates, hooks included. Two hooks, or a hook and an object, may have the same name.
	Objects []manifest.Object
	// Notes is the text of NOTES.txt. It can hold secrets.
	Notes    string
	Warnings []string
}
