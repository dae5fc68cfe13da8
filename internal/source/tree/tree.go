// Package tree is what the sources of a sync have in common: one version of a repository or an artifact, as a folder.
package tree

import (
	"context"
	"os"
)

// Commit describes one version of a source.
type Commit struct {
	// ID is a Git commit's full hash, or an artifact's digest.
	ID string
	// Author is "Name <address>", and Subject the first line of the message. Either may be empty.
	Author, Subject string
}

// Tree is a commit's files in a temporary folder. No link in it leads out of the folder.
type Tree struct {
	Commit
	Dir string
}

// Close removes the folder.
func (t *Tree) Close() error { return os.RemoveAll(t.Dir) }

// Source is a Git repository or an OCI artifact, at a ref. Its errors hold no credentials.
type Source interface {
	// Resolve returns the ID that the ref has now. It is cheap enough to poll.
	Resolve(ctx context.Context) (string, error)
	// Fetch returns the files at an ID from Resolve. The caller closes the tree.
	Fetch(ctx context.Context, id string) (*Tree, error)
	// Close removes what the source keeps between fetches.
	Close() error
}
