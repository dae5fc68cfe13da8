package op

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/k8s/helmvalues"
	"github.com/landfall-dev/landfall/internal/k8s/objectdiff"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// placeholderRelease is the name that "helm template" gives a release without one.
const placeholderRelease = "release-name"

// Render asks which objects an [Apply] would take into the cluster. It writes nothing.
type Render struct {
	Input
	// Release may be empty. A chart then sees Helm's placeholder.
	Release string
	ReleaseOptions
}

// Rendering is the result of a [Render].
type Rendering struct {
	// Objects of a chart begin with those of crds/, and include the hooks.
	Objects  []manifest.Object
	Warnings []string
	// values are those that the chart was given.
	values map[string]any
}

// Run renders a chart as an apply with the same options would.
func (r Render) Run(ctx context.Context, cluster *kube.Cluster) (*Rendering, error) {
	return r.render(func(name string) (*helm.Rendered, error) {
		return engine.RenderChart(ctx, cluster, r.Chart, r.forEngine(name))
	})
}

// RunOffline renders a chart as for a first install into the namespace, in which lookup finds nothing.
func (r Render) RunOffline(ctx context.Context, namespace string) (*Rendering, error) {
	return r.render(func(name string) (*helm.Rendered, error) {
		return r.Chart.Render(ctx, nil, helm.RenderOptions{Name: name, Namespace: namespace})
	})
}

func (r Render) render(renderChart func(release string) (*helm.Rendered, error)) (*Rendering, error) {
	if r.Chart == nil {
		return &Rendering{Objects: r.Objects}, nil
	}
	rendered, err := renderChart(cmp.Or(r.Release, placeholderRelease))
	if err != nil {
		return nil, err
	}
	return &Rendering{Objects: slices.Concat(rendered.CRDs, rendered.Objects), Warnings: rendered.Warnings, values: r.Chart.Values()}, nil
}

// Validate is [manifest.Validate], and also refuses an object that a chart has rendered twice. Its errors quote none of the
// chart's values.
func (r *Rendering) Validate() error {
	inputErrors, _ := errors.AsType[manifest.Errors](manifest.Validate(r.Objects))
	var redactor manifest.Redactor
	redactor.Add(helmvalues.All(r.values))
	for _, inputError := range inputErrors {
		// The path of the field is left whole, although a value may happen to be one of its words.
		field, rest, _ := strings.Cut(inputError.Message, " ")
		inputError.Message = field + " " + redactor.Text(rest)
	}
	firstFiles := map[manifest.ID]string{}
	for _, object := range r.Objects {
		first, isRepeated := firstFiles[object.ID()]
		switch {
		case isHook(object):
		case isRepeated:
			inputErrors = append(inputErrors, object.ErrorAt("", "is given twice; the first is in "+first))
		default:
			firstFiles[object.ID()] = object.File
		}
	}
	if len(inputErrors) > 0 {
		return inputErrors
	}
	return nil
}

func isHook(object manifest.Object) bool {
	annotations := object.GetAnnotations()
	return cmp.Or(annotations["helm.sh/hook"], annotations["argocd.argoproj.io/hook"], annotations["landfall.dev/hook"]) != ""
}

// Conceal takes out of the objects the values of Secrets, their copies, and the chart's values that look like credentials.
func (r *Rendering) Conceal() {
	var redactor manifest.Redactor
	redactor.Add(helmvalues.Credentials(r.values))
	for _, object := range r.Objects {
		redactor.Add(object.Unstructured)
	}
	for i, object := range r.Objects {
		r.Objects[i].Unstructured = manifest.RedactObject(object.Unstructured)
		objectdiff.ConcealCopies(redactor.Text, r.Objects[i].Unstructured)
	}
}
