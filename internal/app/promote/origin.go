package promote

import (
	"context"
	"os"
	"path/filepath"

	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/internal/source/git"
	"github.com/landfall-dev/landfall/internal/source/remote"
)

// Origin is the remote of the checkout that holds a landfall.yaml. What it has fetched is kept for the next promotion.
type Origin struct {
	repository *git.Repository
	// url has no credentials, and path is that of the file in the repository.
	url, path string
}

// OpenOrigin makes no request. where is a remote's name or URL, or empty for the checkout's own. The caller closes the origin.
func OpenOrigin(ctx context.Context, file, where string) (*Origin, error) {
	checkout, path, err := findInCheckout(ctx, file, where)
	if err != nil {
		return nil, err
	}
	auth := remote.AuthFromEnvironment()
	auth.Checkout = checkout.Root
	repository, err := git.Open(checkout.URL, auth)
	if err != nil {
		return nil, err
	}
	return &Origin{repository: repository, url: remote.Display(checkout.URL), path: path}, nil
}

// Promote is [Run] on this remote. It sets the request's Path and the result's Remote.
func (o *Origin) Promote(ctx context.Context, connect Connect, request Request) (*Result, error) {
	request.Path = o.path
	result, err := Run(ctx, connect, o.repository, request)
	if result != nil {
		result.Remote = o.url
	}
	return result, err
}

// Close removes what was fetched.
func (o *Origin) Close() { _ = o.repository.Close() } // It only removes temporary files.

// findInCheckout returns the checkout that holds a landfall.yaml, and the file's path in it.
func findInCheckout(ctx context.Context, file, where string) (git.Checkout, string, error) {
	if info, err := os.Stat(file); err == nil && info.IsDir() {
		file = filepath.Join(file, project.FileName)
	}
	dir, err := filepath.Abs(filepath.Dir(file))
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir) // Git gives the root without links.
	}
	if err != nil {
		return git.Checkout{}, "", err
	}
	checkout, err := git.FindRemote(ctx, dir, where)
	if err != nil {
		return checkout, "", err
	}
	path, err := filepath.Rel(checkout.Root, filepath.Join(dir, filepath.Base(file)))
	return checkout, path, err
}
