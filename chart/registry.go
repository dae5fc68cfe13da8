package chart

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/landfall-dev/landfall/internal/source/endpoint"
)

const (
	maxManifestBytes = 4 << 20
	maxTags          = 100_000
	maxTagPages      = 2000
)

// chartLayerTypes are the media types of a chart's archive: the present one, and that of Helm before 3.7.
var chartLayerTypes = []string{"application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"}

func isOCI(reference string) bool { return strings.HasPrefix(reference, "oci://") }

// ociReference is oci://HOST/NAME with an optional :TAG and @DIGEST. The tag has + where the registry has _.
type ociReference struct {
	repository registry.Reference
	tag        string
	digest     digest.Digest
}

func parseOCI(raw string) (ociReference, error) {
	host, path, _ := strings.Cut(strings.TrimPrefix(raw, "oci://"), "/")
	path, pin, pinned := strings.Cut(path, "@")
	name, tag, tagged := strings.Cut(path, ":")
	parsed := ociReference{registry.Reference{Registry: host, Repository: name}, strings.ReplaceAll(tag, "_", "+"), digest.Digest(pin)}
	switch {
	case strings.Contains(host, "@"):
		return parsed, badSource("a registry's URL takes no credentials; use `helm registry login`")
	case parsed.repository.ValidateRegistry() != nil || parsed.repository.ValidateRepository() != nil:
		return parsed, badSource("want oci://HOST/NAME, with the name in lower case")
	case pinned && parsed.digest.Validate() != nil:
		return parsed, badSource("want sha256: and 64 hexadecimal digits after the @")
	case tagged && (registry.Reference{Reference: asTag(tag)}).ValidateReferenceAsTag() != nil:
		return parsed, badSource("the tag is not valid; give a range with --version")
	}
	return parsed, nil
}

// asTag writes a version as Helm pushes it, since a tag cannot have a +.
func asTag(version string) string { return strings.ReplaceAll(version, "+", "_") }

// fromRegistry pulls a chart with ORAS, as Helm does. Helm's own client cannot be interrupted, and has no limits.
func (f *finder) fromRegistry(ctx context.Context, raw, version string) (*helmchart.Chart, error) {
	reference, err := parseOCI(raw)
	if err != nil {
		return nil, err
	}
	version = strings.ReplaceAll(version, "_", "+")
	if reference.tag != "" && version != "" && reference.tag != version {
		return nil, badSource("the tag is %q and the version %q; give only one", reference.tag, version)
	}
	transport := newTransport(nil)
	defer transport.CloseIdleConnections()
	stored := endpoint.DockerLogin{Files: f.logins}
	login := &registryLogin{stored: stored, host: reference.repository.Registry, isConfined: f.scope.IsConfined()}
	login.given = f.loginAt(&url.URL{Scheme: map[bool]string{false: "https", true: "http"}[f.plainHTTP], Host: login.host})
	client := &auth.Client{Client: newHTTPClient(transport), Cache: auth.NewCache(), Credential: login.credential}
	client.SetUserAgent(userAgent)
	pull := registryPull{cache: f.cache, limit: f.limit(), remote: &remote.Repository{
		Reference: reference.repository, Client: client, PlainHTTP: f.plainHTTP,
	}}
	packed, err := pull.archive(ctx, reference, version)
	if errors.Is(err, http.ErrSchemeMismatch) && endpoint.IsLoopback(login.host) {
		pull.remote.PlainHTTP = true
		packed, err = pull.archive(ctx, reference, version)
	}
	if err != nil {
		return nil, registryError(err, login)
	}
	c, err := unpackIn(f.scope, packed)
	if err != nil || reference.digest == "" {
		return c, err
	}
	// The digest chose the chart, so a version beside it is only a claim about that chart.
	if isVersion(reference.tag) {
		version = reference.tag
	}
	return c, checkVersion(c, version)
}

func isVersion(text string) bool {
	_, err := semver.NewVersion(text)
	return err == nil
}

func registryError(err error, login *registryLogin) error {
	answer, answered := errors.AsType[*errcode.ErrorResponse](err)
	switch {
	case errors.Is(err, errdef.ErrNotFound), answered && answer.StatusCode == http.StatusNotFound:
		return badSource("the registry has no such chart")
	case answered:
		return statusError(answer.StatusCode, login.hint())
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		return statusError(http.StatusUnauthorized, login.hint())
	case errors.Is(err, http.ErrSchemeMismatch):
		return badSource("the registry does not use TLS; allow that with --plain-http")
	}
	return networkError(err)
}

type registryPull struct {
	remote *remote.Repository
	cache  digestCache
	limit  int64
}

func (p registryPull) archive(ctx context.Context, reference ociReference, version string) ([]byte, error) {
	encoded, err := p.chooseManifest(ctx, reference, version)
	if err != nil {
		return nil, err
	}
	var manifest ocispec.Manifest
	err = json.Unmarshal(encoded, &manifest)
	i := slices.IndexFunc(manifest.Layers, func(layer ocispec.Descriptor) bool { return slices.Contains(chartLayerTypes, layer.MediaType) })
	if err != nil || i < 0 {
		return nil, badSource("what the registry has there is not a chart; it may be an image")
	}
	layer := manifest.Layers[i]
	if layer.Size > p.limit {
		return nil, tooLarge(p.limit)
	}
	return p.cache.fetch(layer.Digest, func() ([]byte, error) {
		body, err := p.remote.Blobs().Fetch(ctx, layer)
		if err != nil {
			return nil, err
		}
		defer func() { _ = body.Close() }()
		return readUpTo(body, p.limit)
	})
}

func (p registryPull) chooseManifest(ctx context.Context, reference ociReference, version string) ([]byte, error) {
	if reference.digest != "" {
		return p.cache.fetch(reference.digest, func() ([]byte, error) { return p.manifest(ctx, reference.digest.String()) })
	}
	wanted := cmp.Or(reference.tag, version)
	// An exact version is tried without the list of tags, which is slow and which some users may not read.
	if reference.tag != "" || isVersion(version) {
		manifest, err := p.manifest(ctx, asTag(wanted))
		if !errors.Is(err, errdef.ErrNotFound) {
			return manifest, err
		}
	}
	versions, err := p.versions(ctx)
	if err != nil {
		return nil, err
	}
	if reference.tag != "" {
		newest, err := chooseVersion(versions, "")
		if err != nil {
			return nil, badSource("the registry has no tag %q", reference.tag)
		}
		return nil, badSource("the registry has no tag %q; the newest version is %s", reference.tag, newest)
	}
	chosen, err := chooseVersion(versions, version)
	if err != nil {
		return nil, err
	}
	return p.manifest(ctx, asTag(chosen))
}

// manifest downloads a manifest, and caches it so that a later pull by its digest needs no network.
func (p registryPull) manifest(ctx context.Context, tagOrDigest string) ([]byte, error) {
	stated, body, err := p.remote.FetchReference(ctx, tagOrDigest)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	return p.cache.fetch(stated.Digest, func() ([]byte, error) { return readUpTo(body, maxManifestBytes) })
}

// versions lists the tags that are versions. Helm passes over those that start with v, so they count only if there are no others.
func (p registryPull) versions(ctx context.Context) ([]string, error) {
	var plain, prefixed []string
	tags, pages := 0, 0
	err := p.remote.Tags(ctx, "", func(page []string) error {
		tags, pages = tags+len(page), pages+1
		if tags > maxTags || pages > maxTagPages {
			return fmt.Errorf("the registry lists more than the limit of %d tags or %d pages", maxTags, maxTagPages)
		}
		for _, tag := range page {
			version := strings.ReplaceAll(tag, "_", "+")
			bare, hasPrefix := strings.CutPrefix(version, "v")
			_, err := semver.StrictNewVersion(bare)
			if err == nil && hasPrefix {
				prefixed = append(prefixed, version)
			} else if err == nil {
				plain = append(plain, version)
			}
		}
		return nil
	})
	if len(plain) == 0 {
		return prefixed, err
	}
	return plain, err
}
