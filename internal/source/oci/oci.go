// Package oci reads an artifact of files from a registry, such as one that Flux or ORAS has pushed.
package oci

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/opencontainers/go-digest"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/landfall-dev/landfall/internal/source/endpoint"
	"github.com/landfall-dev/landfall/internal/source/tree"
)

// Artifact is a [tree.Source] at a tag or a digest. It is safe for concurrent use.
type Artifact struct {
	reference registry.Reference
	auth      endpoint.Auth
	guard     *endpoint.Guard
	limits    tree.Limits

	// tokens last from one poll to the next. A registry that refuses one is asked again with the present credentials.
	tokens    auth.Cache
	plainHTTP bool
}

// Open checks oci://HOST/NAME with an optional :TAG or @DIGEST, and makes no request. ref is another way to give either.
func Open(rawURL, ref string, credentials endpoint.Auth) (*Artifact, error) {
	reference, err := parseReference(rawURL, ref)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", endpoint.Display(rawURL), err)
	}
	return &Artifact{
		reference: reference, auth: credentials, guard: endpoint.NewGuard(rawURL), limits: tree.DefaultLimits(), tokens: auth.NewCache(),
	}, nil
}

// parseReference never returns ORAS's own errors, which quote what may be a password.
func parseReference(rawURL, ref string) (registry.Reference, error) {
	host, path, _ := strings.Cut(strings.TrimPrefix(rawURL, "oci://"), "/")
	path, pin, pinned := strings.Cut(path, "@")
	name, tag, tagged := strings.Cut(path, ":")
	inURL := cmp.Or(pin, tag)
	parsed := registry.Reference{Registry: host, Repository: name, Reference: cmp.Or(inURL, ref, "latest")}
	switch {
	case strings.Contains(host, "@"):
		return parsed, errors.New("a registry's URL takes no credentials")
	case parsed.ValidateRegistry() != nil || parsed.ValidateRepository() != nil:
		return parsed, errors.New("want oci://HOST/NAME, with the name in lower case")
	case pinned && digest.Digest(pin).Validate() != nil:
		return parsed, errors.New("want sha256: and 64 hexadecimal digits after the @")
	case tagged && (registry.Reference{Reference: tag}).ValidateReferenceAsTag() != nil || parsed.ValidateReference() != nil:
		return parsed, errors.New("the tag or digest is not valid")
	case ref != "" && ref != parsed.Reference:
		return parsed, fmt.Errorf("the URL names %q and the ref is %q; give only one", inURL, ref)
	}
	return parsed, nil
}

// Resolve returns the digest of the artifact's manifest.
func (a *Artifact) Resolve(ctx context.Context) (id string, err error) {
	if a.reference.ValidateReferenceAsDigest() == nil {
		return a.reference.Reference, nil
	}
	err = a.run(ctx, a.reference.Reference, func(ctx context.Context, repository *remote.Repository) error {
		found, err := repository.Resolve(ctx, a.reference.Reference)
		id = found.Digest.String()
		return err
	})
	return id, err
}

// Fetch returns the files of the artifact with a digest. It returns them only once all that it read has matched its digest.
func (a *Artifact) Fetch(ctx context.Context, id string) (files *tree.Tree, err error) {
	err = a.run(ctx, id, func(ctx context.Context, repository *remote.Repository) error {
		if digest.Digest(id).Validate() != nil {
			return fmt.Errorf("%q is not a digest", tree.Line(id))
		}
		files, err = pull(ctx, repository, digest.Digest(id), a.limits)
		return err
	})
	return files, err
}

// Close does nothing, since no files are kept between fetches.
func (a *Artifact) Close() error { return nil }

func (a *Artifact) run(ctx context.Context, sought string, operation func(context.Context, *remote.Repository) error) error {
	return a.guard.Run(ctx, func(ctx context.Context) error {
		connections, err := a.guard.Client(a.auth.CAFile)
		if err != nil {
			return err
		}
		defer connections.CloseIdleConnections()
		login := &login{auth: a.auth, guard: a.guard}
		client := &auth.Client{Client: connections, Cache: a.tokens, Credential: login.credential}
		client.SetUserAgent(endpoint.UserAgent)
		err = operation(ctx, &remote.Repository{Reference: a.reference, Client: client, PlainHTTP: a.plainHTTP})
		if errors.Is(err, http.ErrSchemeMismatch) && endpoint.IsLoopback(a.reference.Registry) {
			a.plainHTTP = true
			err = operation(ctx, &remote.Repository{Reference: a.reference, Client: client, PlainHTTP: true})
		}
		return login.explain(err, sought)
	})
}
