package git

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// FindRemote is [FindCheckout] with the remote given as a name, a URL or an absolute path. If that is empty and the
// checkout has no remote at all, the URL is the checkout's own, since that is then where its branches are.
func FindRemote(ctx context.Context, dir, remote string) (Checkout, error) {
	root, err := runGit(ctx, dir, "", "rev-parse", "--show-toplevel")
	if err != nil {
		return Checkout{}, fmt.Errorf("cannot find the Git checkout: %w", err)
	}
	root = filepath.FromSlash(root)
	list, err := runGit(ctx, root, "", "remote")
	switch {
	case err != nil:
		return Checkout{}, err
	case remote == "" && list == "":
		return Checkout{Root: root, URL: asURL(root, root)}, nil
	case remote == "":
		return FindCheckout(ctx, root)
	case !slices.Contains(strings.Fields(list), remote) && !strings.Contains(remote, ":") && !filepath.IsAbs(remote):
		return Checkout{}, fmt.Errorf("the checkout %s has no remote named %q", root, remote)
	}
	// This makes no request. It takes a name or a URL, and applies the user's rewrites.
	address, err := runGit(ctx, root, "", "ls-remote", "--get-url", "--", remote)
	return Checkout{Root: root, URL: asURL(root, address)}, err
}

// asURL turns a path into a URL. For Git, what has no colon before its first slash is a path.
func asURL(root, address string) string {
	if first, _, _ := strings.Cut(address, "/"); !filepath.IsAbs(address) && strings.Contains(first, ":") {
		return address
	}
	if !filepath.IsAbs(address) {
		address = filepath.Join(root, address)
	}
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(address), "/")}).String()
}
