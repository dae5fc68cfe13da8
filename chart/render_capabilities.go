package chart

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// startCapabilities asks the cluster while the values are prepared. Call its result once the CRDs have been read.
func (r *rendering) startCapabilities(ctx context.Context) func() (*common.Capabilities, error) {
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.APIVersions = slices.Clone(capabilities.APIVersions)
	if r.cluster == nil {
		return func() (*common.Capabilities, error) {
			return capabilities, r.checkKubeVersion(capabilities.KubeVersion)
		}
	}
	var asking sync.WaitGroup
	var versionErr, discoveryErr error
	asking.Go(func() { capabilities.KubeVersion, versionErr = serverVersion(ctx, r.cluster) })
	// A connection can be days old, and a kind that it has missed would drop an object from the release.
	if r.mentions("APIVersions") {
		asking.Go(func() { _, discoveryErr = r.cluster.Discover(ctx) })
	}
	return func() (*common.Capabilities, error) {
		asking.Wait()
		if errors.Is(discoveryErr, kube.ErrBrokenAPI) {
			r.warn(".Capabilities.APIVersions is incomplete: " + discoveryErr.Error())
		} else if discoveryErr != nil {
			return nil, discoveryErr
		}
		if versionErr != nil {
			return nil, fmt.Errorf("read the cluster's version: %w", versionErr)
		}
		served := definedKinds(r.result.CRDs)
		for _, resource := range r.cluster.Resources() {
			served = append(served, resource.GroupVersionKind)
		}
		var names []string
		for _, gvk := range served {
			names = append(names, gvk.GroupVersion().String(), gvk.GroupVersion().String()+"/"+gvk.Kind)
		}
		slices.Sort(names)
		capabilities.APIVersions = slices.Compact(names)
		return capabilities, r.checkKubeVersion(capabilities.KubeVersion)
	}
}

// mentions reports whether a word occurs in anything that can run as a template.
func (r *rendering) mentions(word string) bool {
	found := false
	inText := func(_ []string, text string) { found = found || strings.Contains(text, word) }
	inFile := func(file *common.File) bool {
		return !strings.HasPrefix(file.Name, "crds/") && bytes.Contains(file.Data, []byte(word))
	}
	eachString(r.given, nil, inText)
	eachChart(r.source.chart, func(c *helmchart.Chart) {
		found = found || slices.ContainsFunc(c.Templates, inFile) || slices.ContainsFunc(c.Files, inFile)
		if !found {
			eachString(c.Values, nil, inText)
		}
	})
	return found
}

func serverVersion(ctx context.Context, cluster *kube.Cluster) (common.KubeVersion, error) {
	body, err := cluster.REST().Get().AbsPath("/version").DoRaw(ctx)
	if _, unanswered := errors.AsType[*url.Error](err); unanswered {
		err = fmt.Errorf("%w: %w", kube.ErrUnreachable, err)
	}
	var info version.Info
	if err == nil {
		err = json.Unmarshal(body, &info)
	}
	return common.KubeVersion{Version: info.GitVersion, Major: info.Major, Minor: info.Minor}, err
}

// checkKubeVersion also tries the version without a vendor's suffix, as in v1.33.4-gke.100, which is no prerelease.
func (r *rendering) checkKubeVersion(actual common.KubeVersion) error {
	wanted := r.tree.Metadata.KubeVersion
	plain, _, _ := strings.Cut(actual.Version, "-")
	if wanted == "" || chartutil.IsCompatibleRange(wanted, actual.Version) || chartutil.IsCompatibleRange(wanted, plain) {
		return nil
	}
	message := "the chart needs Kubernetes " + wanted + ", and the cluster has " + actual.Version
	if r.cluster == nil {
		message = "the chart needs Kubernetes " + wanted + ", and without a cluster it is rendered for " + actual.Version
	}
	return manifest.Errors{{File: r.tree.Name() + "/Chart.yaml", Field: "kubeVersion", Message: message}}
}

// definedKinds returns the kinds that the CRDs among some objects will serve.
func definedKinds(objects []manifest.Object) []schema.GroupVersionKind {
	var defined []schema.GroupVersionKind
	for _, object := range objects {
		if object.ID().GroupKind() != kinds.CustomResourceDefinition {
			continue
		}
		text := func(value any, path ...string) string {
			found, _ := valueAt(value, path)
			name, _ := found.(string)
			return name
		}
		group, kind := text(object.Object, "spec", "group"), text(object.Object, "spec", "names", "kind")
		versions, _ := valueAt(object.Object, []string{"spec", "versions"})
		for _, entry := range innerValues(versions) {
			if innerValues(entry)["served"] == true {
				defined = append(defined, schema.GroupVersionKind{Group: group, Version: text(entry, "name"), Kind: kind})
			}
		}
	}
	return defined
}
