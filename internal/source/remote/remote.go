// Package remote opens the source of a sync by its URL: a Git repository or an OCI artifact.
package remote

import (
	"context"
	"os"
	"strings"

	"github.com/landfall-dev/landfall/internal/source/endpoint"
	"github.com/landfall-dev/landfall/internal/source/git"
	"github.com/landfall-dev/landfall/internal/source/oci"
	"github.com/landfall-dev/landfall/internal/source/tree"
)

// Auth holds a source's credentials.
type Auth = endpoint.Auth

// Options say which version of a source to follow, and how to log in.
type Options struct {
	// Ref is a branch, a tag or a commit, or an artifact's tag or digest. Empty is the default branch, or the URL's tag, or "latest".
	Ref  string
	Auth Auth
}

// Open checks the URL and the ref. It makes no request and no file, so it also serves to validate them.
func Open(url string, options Options) (tree.Source, error) {
	if strings.HasPrefix(url, "oci://") {
		artifact, err := oci.Open(url, options.Ref, options.Auth)
		if err != nil {
			return nil, err
		}
		return artifact, nil
	}
	if err := git.CheckRef(options.Ref); err != nil {
		return nil, err
	}
	repository, err := git.Open(url, options.Auth)
	if err != nil {
		return nil, err
	}
	return gitSource{repository, options.Ref}, nil
}

type gitSource struct {
	*git.Repository
	ref string
}

func (s gitSource) Resolve(ctx context.Context) (string, error) {
	return s.Repository.Resolve(ctx, s.ref)
}

// Display returns a URL without its credentials. The URL need not be valid.
func Display(url string) string { return endpoint.Display(url) }

// AuthFromEnvironment returns the credentials of a command that a user or a CI job runs. The agent must not use it.
func AuthFromEnvironment() Auth {
	auth := Auth{
		Ambient:        true,
		Username:       os.Getenv("LANDFALL_SOURCE_USERNAME"),
		CAFile:         os.Getenv("LANDFALL_SOURCE_CA_FILE"),
		SSHKeyFile:     os.Getenv("LANDFALL_SSH_KEY_FILE"),
		KnownHostsFile: os.Getenv("LANDFALL_SSH_KNOWN_HOSTS_FILE"),
	}
	if password := os.Getenv("LANDFALL_SOURCE_PASSWORD"); password != "" {
		auth.Password = func() (string, error) { return password, nil }
	}
	return auth
}
