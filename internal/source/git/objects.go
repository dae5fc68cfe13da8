package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/landfall-dev/landfall/internal/source/tree"
)

// These objects are read into memory. A file's content never is.
const (
	maxCommitBytes = 1 << 20
	maxTreeBytes   = 8 << 20
	maxLinkBytes   = 4096
)

var errMalformed = errors.New("the repository has a malformed object")

type commit struct {
	tree.Commit
	root    plumbing.Hash
	parents []plumbing.Hash
}

func (r *Repository) object(id plumbing.Hash, kind plumbing.ObjectType) (stored, error) {
	object, err := r.origin.read(id)
	if err == nil && object.kind != kind {
		err = tree.Invalid(fmt.Errorf("%s is a %s, not a %s", id, object.kind, kind))
	}
	return object, err
}

func (r *Repository) content(id plumbing.Hash, kind plumbing.ObjectType, limit int64) ([]byte, error) {
	object, err := r.object(id, kind)
	if err != nil {
		return nil, err
	}
	if object.size > limit {
		return nil, tree.TooLarge(fmt.Sprintf("the %s %s", kind, id), limit)
	}
	reader, err := object.open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	content := make([]byte, object.size)
	_, err = io.ReadFull(reader, content)
	return content, err
}

func (r *Repository) commit(id plumbing.Hash) (commit, error) {
	content, err := r.content(id, plumbing.CommitObject, maxCommitBytes)
	if err != nil {
		return commit{}, err
	}
	return parseCommit(id, string(content))
}

// parseCommit reads what we need of a commit. go-git's own would add OpenPGP to the program and to its start.
func parseCommit(id plumbing.Hash, content string) (commit, error) {
	header, message, _ := strings.Cut(content, "\n\n")
	subject, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	parsed := commit{Commit: tree.Commit{ID: id.String(), Subject: strings.Clone(tree.Line(subject))}}
	// Git takes the tree from the first line only, and the parents from the lines straight after it.
	number := 0
	for line := range strings.SplitSeq(header, "\n") {
		key, value, _ := strings.Cut(line, " ")
		switch {
		case number == 0 && (key != "tree" || !fullHash.MatchString(value)):
			return commit{}, tree.Invalid(fmt.Errorf("%w: %s", errMalformed, id))
		case number == 0:
			parsed.root = plumbing.NewHash(value)
		case key == "parent" && number == len(parsed.parents)+1 && fullHash.MatchString(value):
			parsed.parents = append(parsed.parents, plumbing.NewHash(value))
		case key == "author" && parsed.Author == "":
			parsed.Author = strings.Clone(tree.Line(value[:strings.LastIndex(value, ">")+1]))
		}
		number++
	}
	return parsed, nil
}

type entry struct {
	name string
	mode filemode.FileMode
	id   plumbing.Hash
}

// cutEntry takes the first entry off a tree's content.
func cutEntry(content []byte) (first entry, rest []byte, err error) {
	head, rest, _ := bytes.Cut(content, []byte{0})
	mode, name, _ := strings.Cut(string(head), " ")
	first.mode, err = filemode.New(mode)
	if err != nil || len(rest) < len(first.id) {
		return entry{}, nil, tree.Invalid(errMalformed)
	}
	if name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
		return entry{}, nil, tree.Invalid(fmt.Errorf("the commit has a file named %q, which Git does not allow", tree.Line(name)))
	}
	first.name = name
	return first, rest[copy(first.id[:], rest):], nil
}

func (r *Repository) writeTree(ctx context.Context, id plumbing.Hash) (*tree.Tree, error) {
	top, err := r.commit(id)
	if errors.Is(err, errMissing) {
		return nil, noCommit(id)
	}
	if err != nil {
		return nil, err
	}
	writer, err := tree.NewWriter(r.limits)
	if err != nil {
		return nil, err
	}
	defer writer.Discard()
	// A queue holds one folder's listing at a time, where recursion would hold one for each level.
	for folders := []entry{{id: top.root}}; len(folders) > 0; folders = folders[1:] {
		listing, err := r.content(folders[0].id, plumbing.TreeObject, maxTreeBytes)
		for err == nil && len(listing) > 0 {
			var next entry
			next, listing, err = cutEntry(listing)
			if err != nil || strings.EqualFold(next.name, ".git") {
				continue
			}
			next.name = path.Join(folders[0].name, next.name)
			if next.mode == filemode.Dir {
				folders = append(folders, next)
			}
			err = errors.Join(r.writeEntry(writer, next), ctx.Err())
		}
		if err != nil {
			return nil, err
		}
	}
	return writer.Finish(top.Commit)
}

func (r *Repository) writeEntry(writer *tree.Writer, e entry) error {
	switch e.mode {
	case filemode.Dir:
		return writer.Folder(e.name)
	case filemode.Submodule:
		return writer.Unusable(e.name, "is a submodule, which is not fetched")
	case filemode.Symlink:
		target, err := r.content(e.id, plumbing.BlobObject, maxLinkBytes)
		if err != nil {
			return err
		}
		return writer.Link(e.name, string(target))
	}
	blob, err := r.object(e.id, plumbing.BlobObject)
	if err != nil {
		return err
	}
	if blob.size > r.limits.File {
		return tree.TooLarge("the file "+tree.Line(e.name), r.limits.File)
	}
	content, err := blob.open()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	return writer.File(e.name, blob.size, content)
}
