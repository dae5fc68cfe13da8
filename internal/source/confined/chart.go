package confined

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/landfall-dev/landfall/chart"
	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/base/valuecount"
	"github.com/landfall-dev/landfall/internal/k8s/helmvalues"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// confinedChart is a [helm.Renderer] whose archive is never opened in this process.
type confinedChart struct {
	pool        *Pool
	owner       string
	pack        func() (Packed, error)
	description description
	values      map[string]any
}

// Open returns a renderer for a chart. Its name and digest are worked out from the archive, within the same limits as its
// templates. The owner is whoever sent the chart: one owner has one process at a time.
func (p *Pool) Open(ctx context.Context, owner string, packed Packed) (helm.Renderer, error) {
	values, err := packed.DecodeValues()
	if err != nil {
		return nil, err
	}
	c := &confinedChart{pool: p, owner: owner, pack: func() (Packed, error) { return packed, nil }, values: values}
	hash := sha256.Sum256(packed.Archive)
	if known, found := p.known.Get(hash); found {
		c.description = known.(description)
		return c, nil
	}
	r, err := p.run(ctx, owner, &reader{}, order{Chart: Packed{Archive: packed.Archive}})
	if err != nil {
		return nil, err
	}
	c.description = r.Description
	if err := checkMetadata(r.Description.Metadata); err != nil {
		return nil, err
	}
	p.known.Add(hash, r.Description, rememberedFor)
	return c, nil
}

// Confine returns a renderer for a chart that was loaded in a confined scope. No process starts until it is rendered.
func (p *Pool) Confine(owner string, loaded *chart.Chart) (helm.Renderer, error) {
	if err := checkMetadata(loaded.Metadata()); err != nil {
		return nil, err
	}
	return &confinedChart{
		pool: p, owner: owner, pack: func() (Packed, error) { return Pack(loaded) },
		description: description{Metadata: loaded.Metadata(), Digest: loaded.Digest()}, values: loaded.Values(),
	}, nil
}

func checkMetadata(named helm.Chart) error {
	if len(named.Name)+len(named.Version)+len(named.AppVersion) > longestMetadata {
		return overLimit("has a name and versions of more than %d bytes", longestMetadata)
	}
	return nil
}

func (c *confinedChart) Metadata() helm.Chart   { return c.description.Metadata }
func (c *confinedChart) Digest() string         { return c.description.Digest }
func (c *confinedChart) Values() map[string]any { return c.values }

// Render reads the cluster only through the given connection.
func (c *confinedChart) Render(ctx context.Context, cluster *kube.Cluster, options helm.RenderOptions) (*helm.Rendered, error) {
	packed, err := c.pack()
	if err != nil {
		return nil, err
	}
	o := order{Chart: packed, Render: &options, HasCluster: cluster != nil}
	if options.Values != nil {
		o.Values, err = helmvalues.Encode(options.Values)
		if err != nil {
			return nil, err
		}
		options.Values = nil
	}
	r, err := c.pool.run(ctx, c.owner, &reader{cluster: cluster}, o)
	if err != nil {
		return nil, err
	}
	if err := r.checkSize(); err != nil {
		return nil, err
	}
	crds, crdErr := decodeObjects(r.CRDs)
	objects, objectErr := decodeObjects(r.Objects)
	if err := errors.Join(crdErr, objectErr); err != nil {
		return nil, err
	}
	return &helm.Rendered{CRDs: crds, Objects: objects, Notes: r.Notes, Warnings: r.Warnings}, nil
}

// checkSize holds the objects to the limits of a job's manifests, before they are decoded in this process.
func (r *report) checkSize() error {
	if len(r.CRDs)+len(r.Objects) > mostObjects {
		return overLimit("renders to more than %d objects", mostObjects)
	}
	weight := 0
	for _, objects := range [][]object{r.CRDs, r.Objects} {
		for _, o := range objects {
			weight += len(o.Content) + 64*valuecount.JSON(o.Content)
		}
	}
	if weight > mostExpandedBytes {
		return overLimit("renders to objects that expand to more than %d MiB", mostExpandedBytes>>20)
	}
	return nil
}

func decodeObjects(encoded []object) ([]manifest.Object, error) {
	var objects []manifest.Object
	for _, o := range encoded {
		content := &unstructured.Unstructured{}
		if json.Unmarshal(o.Content, &content.Object) != nil {
			return nil, fmt.Errorf("%s: the renderer sent an object that cannot be read", o.File)
		}
		objects = append(objects, manifest.Object{Unstructured: content, File: o.File, Line: o.Line})
	}
	return objects, nil
}
