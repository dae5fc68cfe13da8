package oci

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"

	"github.com/landfall-dev/landfall/internal/source/tree"
)

const (
	maxManifestBytes = 4 << 20
	// unpackAnnotation marks a folder that ORAS has packed. The archive's paths start with the folder's name.
	unpackAnnotation = "io.deis.oras.content.unpack"
	helmConfigType   = "application/vnd.cncf.helm.config.v1+json"
)

// revisionHash is at the end of "main@sha1:HASH" as Flux writes it, of its older "main/HASH", or is all there is.
var revisionHash = regexp.MustCompile(`(?:^|[/@]|\bsha1:|\bsha256:)([0-9a-f]{40}|[0-9a-f]{64})$`)

func pull(ctx context.Context, repository *remote.Repository, id digest.Digest, limits tree.Limits) (*tree.Tree, error) {
	manifest, err := readManifest(ctx, repository, id)
	if err != nil {
		return nil, err
	}
	if err := checkLayers(manifest, limits); err != nil {
		return nil, tree.Invalid(err)
	}
	writer, err := tree.NewWriter(limits)
	if err != nil {
		return nil, err
	}
	defer writer.Discard()
	unpacker := &unpacker{writer: writer, limits: limits}
	for _, layer := range manifest.Layers {
		body, err := repository.Blobs().Fetch(ctx, layer)
		if errors.Is(err, errdef.ErrNotFound) {
			return nil, fmt.Errorf("the registry lacks the artifact's layer %s", layer.Digest)
		}
		if err != nil {
			return nil, err
		}
		err = unpacker.addLayer(ctx, layer, isArchive(layer, len(manifest.Layers)), body)
		_ = body.Close()
		if err != nil {
			return nil, err
		}
	}
	return writer.Finish(commitOf(id, manifest.Annotations))
}

func readManifest(ctx context.Context, repository *remote.Repository, id digest.Digest) (*ocispec.Manifest, error) {
	_, body, err := repository.FetchReference(ctx, id.String())
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	encoded, err := io.ReadAll(tree.Bounded(body, "the artifact's manifest", maxManifestBytes))
	if err != nil {
		return nil, err
	}
	if id.Algorithm().FromBytes(encoded) != id {
		return nil, fmt.Errorf("the manifest %s does not match its digest", id)
	}
	// Each layer takes far more memory than the "{}" that can stand for it.
	if strings.Count(string(encoded), "{") > 50_000 {
		return nil, tree.Invalid(errors.New("the artifact's manifest has too many layers; push a folder instead of its files"))
	}
	var manifest ocispec.Manifest
	if err := json.Unmarshal(encoded, &manifest); err != nil {
		return nil, tree.Invalid(errors.New("the artifact's manifest is not valid"))
	}
	return &manifest, nil
}

func checkLayers(manifest *ocispec.Manifest, limits tree.Limits) error {
	switch {
	case manifest.Config.MediaType == helmConfigType:
		return errors.New("this is a Helm chart; name it as a release's chart in landfall.yaml, and sync that file")
	case strings.Contains(manifest.MediaType, "index") || strings.Contains(manifest.MediaType, "manifest.list"):
		return errors.New("this is an index of images, and not an artifact of files")
	case len(manifest.Layers) == 0 || len(manifest.Layers) == 1 && manifest.Layers[0].MediaType == ocispec.MediaTypeEmptyJSON:
		return errors.New("the artifact has no files")
	}
	left := limits.Download
	for _, layer := range manifest.Layers {
		switch {
		case layer.Digest.Validate() != nil || layer.Size < 0:
			return errors.New("the artifact's manifest is not valid")
		case layer.Size > left:
			return tree.TooLarge("the download", limits.Download)
		case !isArchive(layer, len(manifest.Layers)) && layer.Annotations[ocispec.AnnotationTitle] == "":
			return fmt.Errorf("the layer of type %q has no file name, and is not the artifact's one archive; this may be a container image",
				tree.Line(layer.MediaType))
		}
		left -= layer.Size
	}
	return nil
}

// isArchive tells a layer to unpack from one that is a file. ORAS gives a plain file the type of a tar unless it is told otherwise.
func isArchive(layer ocispec.Descriptor, layers int) bool {
	gzipped := strings.HasSuffix(layer.MediaType, "tar+gzip") || strings.HasSuffix(layer.MediaType, "tar.gzip")
	plain := strings.HasSuffix(layer.MediaType, "tar") && layer.Annotations[ocispec.AnnotationTitle] == ""
	return layer.Annotations[unpackAnnotation] == "true" || layers == 1 && (gzipped || plain)
}

func commitOf(id digest.Digest, annotations map[string]string) tree.Commit {
	commit := tree.Commit{
		ID:      id.String(),
		Author:  tree.Line(annotations[ocispec.AnnotationAuthors]),
		Subject: tree.Line(annotations[ocispec.AnnotationDescription]),
	}
	if found := revisionHash.FindStringSubmatch(annotations[ocispec.AnnotationRevision]); found != nil {
		commit.Revision = found[1]
	}
	return commit
}
