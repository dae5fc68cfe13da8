// Package tree is what the sources of a sync have in common: one version of a repository or an artifact, as a folder.
package tree

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
)

// Commit describes one version of a source.
type Commit struct {
	// ID is a Git commit's full hash, or an artifact's digest.
	ID string
	// Author is "Name <address>", and Subject the first line of the message. Either may be empty.
	Author, Subject string
	// Revision is the Git commit that an artifact says it was built from. It may be empty, and always is for a Git source.
	Revision string
}

// GitCommit returns the hash by which people know the version. It is "" for an artifact that names no commit.
func (c Commit) GitCommit() string {
	if c.Revision != "" || strings.Contains(c.ID, ":") {
		return c.Revision
	}
	return c.ID
}

// Tree is a commit's files in a temporary folder. No link in it leads out of the folder.
type Tree struct {
	Commit
	Dir string

	folder *Folder
	// unusable says, for each path that is a link to itself, what the source has there.
	unusable map[string]string
}

// Close removes the folder.
func (t *Tree) Close() error {
	if t.folder == nil {
		return os.RemoveAll(t.Dir)
	}
	return t.folder.Close()
}

// Explain adds the cause to an error from reading an outward link, a submodule or an LFS pointer. It returns other errors as they are.
// It goes by the error's text, since a chart is read in another process and not every library wraps its errors.
func (t *Tree) Explain(err error) error {
	if err == nil || len(t.unusable) == 0 {
		return err
	}
	text, paths := err.Error(), slices.Sorted(maps.Keys(t.unusable))
	if !strings.Contains(text, syscall.ELOOP.Error()) && !strings.Contains(text, "too many links") {
		return err
	}
	named := slices.DeleteFunc(slices.Clone(paths), func(name string) bool { return !mentions(text, name) })
	if len(named) == 0 {
		// The error may have the path by way of another link, or from a folder within the tree.
		named = slices.DeleteFunc(slices.Clone(paths), func(name string) bool { return !mentions(text, path.Base(name)) })
	}
	if len(named) == 0 {
		named = paths
	}
	const most = 3
	for _, name := range named[:min(len(named), most)] {
		err = fmt.Errorf("%w; %s %s", err, Line(name), t.unusable[name])
	}
	return err
}

// mentions reports whether a path is in the text as whole names.
func mentions(text, path string) bool {
	const edges = " \t\n/\"'`:;,()"
	for from := 0; ; from++ {
		found := strings.Index(text[from:], path)
		if found < 0 {
			return false
		}
		from += found
		end := from + len(path)
		if (from == 0 || strings.Contains(edges, text[from-1:from])) && (end == len(text) || strings.Contains(edges, text[end:end+1])) {
			return true
		}
	}
}

// Source is a Git repository or an OCI artifact, at a ref. Its errors hold no credentials.
type Source interface {
	// Resolve returns the ID that the ref has now. It is cheap enough to poll.
	Resolve(ctx context.Context) (string, error)
	// Fetch returns the files at an ID from Resolve. The caller closes the tree.
	// An error that lies in the content, and so will come again, matches kube.ErrInvalid.
	Fetch(ctx context.Context, id string) (*Tree, error)
	// Close removes what the source keeps between fetches.
	Close() error
}
