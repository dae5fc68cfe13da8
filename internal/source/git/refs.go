package git

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

const (
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
)

var shortHash = regexp.MustCompile(`^[0-9a-f]{7,39}$`)

// noRef is an [ErrNoRef] in words of its own.
type noRef string

func (e noRef) Error() string      { return string(e) }
func (noRef) Is(target error) bool { return target == ErrNoRef }

// CheckRef returns an error if no branch, tag or commit can have the name.
func CheckRef(ref string) error {
	if ref != "" && plumbing.ReferenceName(branchPrefix+ref).Validate() != nil {
		return fmt.Errorf("%q is not a valid name for a branch or tag", ref)
	}
	return nil
}

// Resolve returns the commit of a branch, a tag, a full name such as refs/tags/v1, or a full hash. "" is the default branch.
// A branch wins over a tag of its name, so that whoever may push tags cannot stand in for a protected branch.
func (r *Repository) Resolve(ctx context.Context, ref string) (string, error) {
	if fullHash.MatchString(ref) {
		return strings.ToLower(ref), nil
	}
	return run(ctx, r, func(ctx context.Context) (string, error) {
		names := []string{branchPrefix + ref, tagPrefix + ref}
		if strings.HasPrefix(ref, "refs/") {
			names = []string{ref}
		}
		return asText(r.lookUp(ctx, ref, "branch or tag", names...))
	})
}

// Head returns a branch's commit. "" is the default branch.
func (r *Repository) Head(ctx context.Context, branch string) (string, error) {
	return run(ctx, r, func(ctx context.Context) (string, error) { return asText(r.head(ctx, branch)) })
}

func (r *Repository) head(ctx context.Context, branch string) (plumbing.Hash, error) {
	return r.lookUp(ctx, branch, "branch", branchRef(branch))
}

func branchRef(branch string) string { return branchPrefix + strings.TrimPrefix(branch, branchPrefix) }

// lookUp returns the commit of the first of the names to exist.
func (r *Repository) lookUp(ctx context.Context, ref, kind string, names ...string) (plumbing.Hash, error) {
	if err := CheckRef(ref); err != nil {
		return plumbing.ZeroHash, err
	}
	isDefault := ref == "" || ref == "HEAD"
	if isDefault {
		names = []string{"HEAD"}
	}
	found, empty, err := r.origin.refs(ctx, names)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	for _, name := range names {
		if id, exists := found[name]; exists {
			return id, nil
		}
	}
	missing := fmt.Sprintf("the repository has no %s %q", kind, ref)
	switch {
	case empty:
		missing = "the repository is empty"
	case isDefault:
		missing = "the repository's default branch does not exist; name a branch"
	case len(names) > 1 && shortHash.MatchString(ref):
		missing += "; a commit needs all 40 digits of its hash"
	}
	return plumbing.ZeroHash, noRef(missing)
}

func asText(id plumbing.Hash, err error) (string, error) {
	if err != nil {
		return "", err
	}
	return id.String(), nil
}
