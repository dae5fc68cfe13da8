// Package git reads a Git repository over HTTPS or SSH or from a folder, and fast-forwards its branches. It needs no git program.
//
// go-git supplies the formats. The connections and the store of fetched objects are our own, since go-git's limit neither
// the time that a server takes nor what a pack inflates to.
package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/landfall-dev/landfall/internal/source/endpoint"
	"github.com/landfall-dev/landfall/internal/source/tree"
)

var (
	// ErrNoRef is matched by the error for a branch or tag that the repository lacks, also if it is empty.
	ErrNoRef = errors.New("the repository has no such branch or tag")
	// ErrNoCommit is matched by the error for a commit that the repository lacks.
	ErrNoCommit = errors.New("the repository has no commit")
	// ErrNotFastForward is matched by the error for a branch that has commits which the new commit lacks.
	ErrNotFastForward = errors.New("it is not a fast-forward")

	errMissing = errors.New("the repository lacks the object")
	errSHA256  = errors.New("the repository uses SHA-256, and only SHA-1 is supported")
)

// origin is where a repository is: on a server or in a folder.
type origin interface {
	// begin and end enclose each operation.
	begin() error
	end()
	// refs returns the commits of those full names that exist, and whether the repository has no ref at all.
	refs(ctx context.Context, names []string) (found map[string]plumbing.Hash, empty bool, err error)
	// withFiles calls use once read has a commit and its files. It may try once more if use lacks an object.
	withFiles(ctx context.Context, id plumbing.Hash, use func() error) error
	// loadHistory has read give a commit and its ancestors, to a depth that counts the commit. Zero is all of them.
	loadHistory(ctx context.Context, id plumbing.Hash, depth int) error
	read(id plumbing.Hash) (stored, error)
	// swap sets a ref only if it still has the old value. The zero hash stands for a ref that does not exist.
	swap(ctx context.Context, name string, old, id plumbing.Hash) error
	close() error
}

// stored is an object whose content has not been read yet.
type stored struct {
	kind plumbing.ObjectType
	size int64
	open func() (io.ReadCloser, error)
}

// Repository is safe for concurrent use. Its errors start with its URL, and hold no credentials.
type Repository struct {
	origin origin
	guard  *endpoint.Guard
	limits tree.Limits
}

// Open checks a URL, and makes no request. The caller closes the repository.
func Open(rawURL string, auth endpoint.Auth) (*Repository, error) {
	return open(rawURL, auth, tree.DefaultLimits())
}

func open(rawURL string, auth endpoint.Auth, limits tree.Limits) (*Repository, error) {
	address, err := parseURL(rawURL)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", endpoint.Display(rawURL), err)
	}
	r := &Repository{guard: endpoint.NewGuard(rawURL), limits: limits}
	switch address.Scheme {
	case "file":
		r.origin = &folder{path: localPath(address)}
	case "ssh":
		r.origin = &server{guard: r.guard, limits: limits, connect: (&sshServer{address, auth, r.guard}).connect}
	default:
		r.origin = &server{guard: r.guard, limits: limits, connect: newHTTPServer(address, auth, r.guard).connect}
	}
	return r, nil
}

// Close removes what was fetched. Trees stay until they are closed themselves.
func (r *Repository) Close() error {
	return r.guard.Run(context.Background(), func(context.Context) error { return r.origin.close() })
}

func run[T any](ctx context.Context, r *Repository, operation func(context.Context) (T, error)) (result T, err error) {
	err = r.guard.Run(ctx, func(ctx context.Context) error {
		if err := r.origin.begin(); err != nil {
			return err
		}
		defer r.origin.end()
		result, err = operation(ctx)
		return err
	})
	return result, err
}

// Fetch returns the files of a commit. The caller closes the tree.
func (r *Repository) Fetch(ctx context.Context, id string) (*tree.Tree, error) {
	return run(ctx, r, func(ctx context.Context) (files *tree.Tree, err error) {
		hash, err := parseID(id)
		if err != nil {
			return nil, err
		}
		err = r.origin.withFiles(ctx, hash, func() error {
			files, err = r.writeTree(ctx, hash)
			return err
		})
		return files, err
	})
}

var fullHash = regexp.MustCompile(`^[0-9a-fA-F]{40}$`)

func parseID(id string) (plumbing.Hash, error) {
	if !fullHash.MatchString(id) || strings.Trim(id, "0") == "" {
		return plumbing.ZeroHash, fmt.Errorf("%q is not a commit's full hash", tree.Line(id))
	}
	return plumbing.NewHash(id), nil
}

func noCommit(id plumbing.Hash) error { return fmt.Errorf("%w %s", ErrNoCommit, id) }
