package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/engine/bundle"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/helmvalues"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// ApplyChart is the operation that renders a chart and takes its objects into the cluster.
func ApplyChart(chart helm.Renderer) Operation {
	return func(ctx context.Context, r *run) (plan.Plan, error) {
		if r.Owner.Name == "" {
			return plan.Plan{}, fmt.Errorf("%w: a chart needs the name of a release", kube.ErrInvalid)
		}
		if err := r.lockAndBundleChart(ctx, chart); err != nil {
			return plan.Plan{}, err
		}
		live := r.observeBundle()
		if err := live.ReadMetadata(ctx); err != nil {
			return plan.Plan{}, err
		}
		return r.planApply(ctx, live)
	}
}

// lockAndBundleChart reads the record under the lock before it renders, since the record says what the templates see.
// Without a namespace there is no record and nowhere to lock. The chart is then rendered first, so that a mistake in it
// leaves no namespace behind.
func (r *run) lockAndBundleChart(ctx context.Context, chart helm.Renderer) error {
	err := r.lock(ctx)
	if lacksNamespace(err) || r.in.Options.DryRun {
		if err := r.bundleChart(ctx, chart); err != nil {
			return err
		}
		if err := r.lockOrCreateNamespace(ctx); err != nil || r.in.Options.DryRun {
			return err
		}
		// Another run may have made the release while this one waited for the lock.
		err = r.readHistory(ctx)
		if err == nil && r.in.History.Latest == nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	return r.bundleChart(ctx, chart)
}

// RenderChart renders a chart as [ApplyChart] would with the same options, and writes nothing. It also returns the values,
// which may be partly an earlier revision's or Helm's, and those of the earlier ones that were decrypted. The caller hides them.
func RenderChart(
	ctx context.Context, cluster *kube.Cluster, chart helm.Renderer, options plan.Options,
) (_ *helm.Rendered, values map[string]any, decrypted []string, _ error) {
	options.DryRun = true
	r, err := open(ctx, cluster, options)
	if err != nil {
		return nil, nil, nil, err
	}
	defer r.Close()
	ctx, cancel := r.UntilTimeout(ctx)
	defer cancel()
	input, err := r.chartInput(ctx, chart)
	if err != nil {
		return nil, nil, nil, r.RedactError(err)
	}
	if latest := r.in.History.Latest; latest != nil {
		decrypted = latest.Concealed()
	}
	if input.stored != nil {
		rendered, err := renderedFrom(input.stored)
		return rendered, input.options.Values, decrypted, err
	}
	rendered, err := r.render(ctx, input)
	return rendered, input.options.Values, decrypted, r.RedactError(err)
}

// chartInput is a chart with all that the record adds to it.
type chartInput struct {
	chart   helm.Renderer
	options helm.RenderOptions
	// stored is a revision that was made from the same chart and values, if its objects are to be used again.
	stored *record.Revision
}

func (r *run) bundleChart(ctx context.Context, chart helm.Renderer) error {
	if err := r.useChart(ctx, chart); err != nil {
		return err
	}
	return r.preflightChecks(ctx)
}

// useChart makes a chart's objects, hooks and notes those of the run.
func (r *run) useChart(ctx context.Context, chart helm.Renderer) error {
	input, err := r.chartInput(ctx, chart)
	if err != nil {
		return err
	}
	if stored := input.stored; stored != nil {
		if stored != r.in.History.Latest || !stored.Status.Good() {
			const format = "the chart and values are those of revision %d, so its objects are used; --force would render anew"
			r.Infof(manifest.ID{}, format, stored.Number)
		}
		if err := r.useRevision(ctx, stored); err != nil || stored.Status.Good() {
			return err
		}
		// That revision may have failed before it wrote the values that it drew.
		return r.warnOfRandomSecrets(ctx, input)
	}
	rendered, err := r.render(ctx, input)
	if err != nil {
		return err
	}
	for _, warning := range rendered.Warnings {
		r.Warnf(manifest.ID{}, "%s", warning)
	}
	built, err := bundle.FromManifests(ctx, r.Session, bundle.Manifests{Objects: rendered.Objects, CRDs: rendered.CRDs, Foreign: true})
	if err != nil {
		return err
	}
	r.in.Bundle, r.in.Hooks = built.Objects, built.Hooks
	r.in.Details.Notes = rendered.Notes
	r.warnOfHelmLeftovers()
	return r.warnOfRandomSecrets(ctx, input)
}

// chartInput reads the records, settles the values, and notes the input's origin.
func (r *run) chartInput(ctx context.Context, chart helm.Renderer) (chartInput, error) {
	if err := r.readHistory(ctx); err != nil {
		return chartInput{}, err
	}
	if err := r.findHelmRelease(ctx); err != nil {
		return chartInput{}, err
	}
	values, err := r.valuesFor(ctx, chart)
	if err != nil {
		return chartInput{}, err
	}
	r.in.Details.Values, err = helmvalues.Encode(values)
	if err != nil {
		return chartInput{}, fmt.Errorf("%w: %w", kube.ErrInvalid, err)
	}
	r.Conceal(helmvalues.Credentials(values))
	r.in.Origin = record.Origin{Chart: chart.Metadata(), Digest: digestOf(chart, values), FromHelm: r.fromHelm != nil}
	// A repair of the revision that adopted a release is still that adoption, so that its command goes on changing nothing.
	if deployed, found := r.in.History.Deployed(); found && deployed.Origin.Digest == r.in.Origin.Digest {
		r.in.Origin.FromHelm = r.in.Origin.FromHelm || deployed.Origin.FromHelm
	}
	input := chartInput{chart: chart, options: helm.RenderOptions{
		Name: r.Owner.Name, Namespace: r.Cluster.Namespace(), Revision: r.in.History.NextNumber(), IsUpgrade: !r.in.IsInstall(), Values: values,
	}}
	if !r.in.Options.Force {
		input.stored, err = r.revisionWithDigest(ctx, r.in.Origin.Digest)
	}
	return input, err
}

func digestOf(chart helm.Renderer, values map[string]any) string {
	return bundle.Digest(chart.Digest(), helmvalues.Canonical(values))
}

// revisionWithDigest returns the latest revision or else the deployed one, if it has the digest and all of its objects.
func (r *run) revisionWithDigest(ctx context.Context, digest string) (*record.Revision, error) {
	history := r.in.History
	if latest := history.Latest; latest != nil && latest.Origin.Digest == digest && latest.HasWholeInput() {
		return latest, nil
	}
	head, found := history.Deployed()
	// A retry skips the hooks that have completed, so it needs the random values that those were given.
	if try, wasTried := record.LastTry(history.Heads); wasTried && r.in.Options.Sync != nil && try.Origin.Digest == digest {
		head, found = try, true
	}
	if !found || head.Origin.Digest != digest {
		return nil, nil
	}
	stored, err := record.LoadWithValues(ctx, r.Cluster, head)
	if err != nil || !stored.HasWholeInput() {
		return nil, err
	}
	return stored, nil
}

func (r *run) render(ctx context.Context, input chartInput) (*helm.Rendered, error) {
	rendered, err := input.chart.Render(ctx, r.Cluster, input.options)
	if err != nil {
		return nil, err
	}
	return rendered, r.keepHelmsRandomValues(ctx, input, rendered)
}

func renderedFrom(revision *record.Revision) (*helm.Rendered, error) {
	rendered := &helm.Rendered{Notes: revision.Notes}
	for _, entry := range slices.Concat(revision.Objects, revision.Unserved, revision.Hooks) {
		content, err := plan.Decode(entry.Manifest)
		if err != nil {
			return nil, err
		}
		object := manifest.Object{Unstructured: content, File: fmt.Sprintf("revision %d", revision.Number)}
		if entry.Keep == record.ChartCRD {
			rendered.CRDs = append(rendered.CRDs, object)
		} else {
			rendered.Objects = append(rendered.Objects, object)
		}
	}
	return rendered, nil
}
