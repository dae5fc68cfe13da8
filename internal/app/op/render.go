package op

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/bundle"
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

	// roleErrors are those of the annotations for hooks and waves.
	roleErrors manifest.Errors
	// values are those that the chart was rendered with, without its defaults.
	values    map[string]any
	decrypted []string
}

// Run renders a chart as an apply with the same options would.
func (r Render) Run(ctx context.Context, cluster *kube.Cluster) (*Rendering, error) {
	if r.Chart == nil {
		return r.concealing(withRoles(r.Objects, r.Hooks)), nil
	}
	rendered, values, earlier, err := engine.RenderChart(ctx, cluster, r.Chart, r.forEngine(cmp.Or(r.Release, placeholderRelease)))
	if err != nil {
		helmvalues.ConcealIn(err, r.Decrypted)
		return nil, err
	}
	r.Decrypted = slices.Concat(r.Decrypted, earlier)
	return r.concealing(renderingOf(rendered, values)), nil
}

// RunOffline renders a chart as for a first install into the namespace, in which lookup finds nothing.
func (r Render) RunOffline(ctx context.Context, namespace string) (*Rendering, error) {
	if r.Chart == nil {
		return r.concealing(withRoles(r.Objects, r.Hooks)), nil
	}
	rendered, err := r.Chart.Render(ctx, nil, helm.RenderOptions{Name: cmp.Or(r.Release, placeholderRelease), Namespace: namespace})
	if err != nil {
		helmvalues.ConcealIn(err, r.Decrypted)
		return nil, err
	}
	return r.concealing(renderingOf(rendered, r.Chart.Values())), nil
}

// concealing tells a rendering what was decrypted, and takes that out of its warnings.
func (r Render) concealing(rendering *Rendering) *Rendering {
	rendering.decrypted = r.Decrypted
	redactor := helmvalues.Redactor(nil, r.Decrypted)
	for i, warning := range rendering.Warnings {
		rendering.Warnings[i] = redactor.Text(warning)
	}
	return rendering
}

// HasDecrypted reports whether any of the input was encrypted.
func (r *Rendering) HasDecrypted() bool { return len(r.decrypted) > 0 }

// renderingOf leaves out a CRD of crds/ that the templates have too, as an apply does.
func renderingOf(rendered *helm.Rendered, values map[string]any) *Rendering {
	templated := map[manifest.ID]bool{}
	for _, object := range rendered.Objects {
		templated[object.ID()] = true
	}
	crds := slices.DeleteFunc(rendered.CRDs, func(crd manifest.Object) bool { return templated[crd.ID()] })
	rendering := withRoles(rendered.Objects, true)
	rendering.Objects = slices.Concat(crds, rendering.Objects)
	rendering.Warnings = slices.Concat(rendered.Warnings, rendering.Warnings)
	rendering.values = values
	return rendering
}

// withRoles leaves out the objects that an apply would skip.
func withRoles(objects []manifest.Object, foreign bool) *Rendering {
	kept, warnings, inputErrors := bundle.CheckRoles(objects, foreign)
	return &Rendering{Objects: kept, Warnings: warnings, roleErrors: inputErrors}
}

// Validate is [manifest.Validate], and also checks the annotations of hooks and waves.
// Its errors quote none of a chart's values, and nothing that was decrypted.
func (r *Rendering) Validate() error {
	inputErrors, _ := errors.AsType[manifest.Errors](manifest.Validate(r.Objects))
	inputErrors = append(inputErrors, r.roleErrors...)
	if len(inputErrors) == 0 {
		return nil
	}
	var redactor manifest.Redactor
	redactor.Add(helmvalues.All(r.values))
	redactor.Add(helmvalues.Decrypted(r.decrypted))
	for _, inputError := range inputErrors {
		// The path of the field is left whole, although a value may happen to be one of its words.
		if rest, namesField := strings.CutPrefix(inputError.Message, inputError.Field); namesField {
			inputError.Message = inputError.Field + redactor.Text(rest)
		} else {
			inputError.Message = redactor.Text(inputError.Message)
		}
	}
	return inputErrors
}

// Conceal takes out of the objects the values of Secrets, their copies, what was decrypted, and the chart's values that look
// like credentials.
func (r *Rendering) Conceal() {
	redactor := helmvalues.Redactor(r.values, r.decrypted)
	for _, object := range r.Objects {
		redactor.Add(object.Unstructured)
	}
	for i, object := range r.Objects {
		r.Objects[i].Unstructured = manifest.RedactObject(object.Unstructured)
		objectdiff.ConcealCopies(redactor.Text, r.Objects[i].Unstructured)
	}
}
