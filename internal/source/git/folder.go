package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

// folder is a repository on this machine, read in place. It is opened anew for each operation, since its packs come and go.
type folder struct {
	path string
	// common holds the objects and the branches. It is not the .git folder of a linked worktree.
	common  string
	bare    bool
	storage *filesystem.Storage
}

func (f *folder) begin() error {
	own := locate(f.path)
	if own == "" {
		return errors.New("there is no Git repository in that folder; give the top of a checkout, or a bare repository")
	}
	f.common = own
	if common := readPath(filepath.Join(own, "commondir"), ""); common != "" {
		f.common = common
	}
	files := dotgit.NewRepositoryFilesystem(osfs.New(own), osfs.New(f.common))
	f.storage = filesystem.NewStorageWithOptions(files, cache.NewObjectLRU(8*cache.MiByte), filesystem.Options{
		KeepDescriptors: true, LargeObjectThreshold: 1 << 20, AlternatesFS: osfs.New(filepath.VolumeName(own) + string(filepath.Separator)),
	})
	config, err := f.storage.Config()
	if err != nil {
		// The parser's error can quote a line with a remote's password.
		return errors.New("the repository's config file cannot be read")
	}
	f.bare = config.Core.IsBare
	switch extensions := config.Raw.Section("extensions"); {
	case extensions.Option("objectformat") == "sha256":
		return errSHA256
	case extensions.Option("refstorage") == "reftable":
		return errors.New("the repository keeps its refs in a reftable, which file:// does not support")
	}
	return nil
}

// locate returns the .git folder of a checkout or a bare repository, or "".
func locate(path string) string {
	for _, candidate := range []string{readPath(filepath.Join(path, ".git"), "gitdir: "), filepath.Join(path, ".git"), path, path + ".git"} {
		if info, err := os.Stat(filepath.Join(candidate, "HEAD")); candidate != "" && err == nil && !info.IsDir() {
			return candidate
		}
	}
	return ""
}

// readPath returns the path that a file names after a prefix, or "".
func readPath(file, prefix string) string {
	content, err := os.ReadFile(file)
	path, found := strings.CutPrefix(strings.TrimSpace(string(content)), prefix)
	if err != nil || !found {
		return ""
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(file), path)
}

func (f *folder) end() {
	_ = f.storage.Close()
	f.storage = nil
}

func (f *folder) close() error { return nil }

func (f *folder) refs(_ context.Context, names []string) (found map[string]plumbing.Hash, empty bool, err error) {
	found = map[string]plumbing.Hash{}
	for _, name := range names {
		id, err := f.ref(name)
		if err == nil && !id.IsZero() {
			found[name], err = f.peel(id)
		}
		if err != nil {
			return nil, false, err
		}
	}
	if len(found) > 0 {
		return found, false, nil
	}
	all, err := f.storage.IterReferences()
	if err != nil {
		return nil, false, err
	}
	empty = true
	err = all.ForEach(func(ref *plumbing.Reference) error {
		empty = empty && ref.Type() != plumbing.HashReference
		return nil
	})
	return found, empty, err
}

// ref returns the zero hash for a ref that does not exist.
func (f *folder) ref(name string) (plumbing.Hash, error) {
	ref, err := storer.ResolveReference(f.storage, plumbing.ReferenceName(name))
	if errors.Is(err, plumbing.ErrReferenceNotFound) {
		return plumbing.ZeroHash, nil
	}
	if err != nil {
		return plumbing.ZeroHash, err
	}
	return ref.Hash(), nil
}

// peel follows annotated tags to what they tag.
func (f *folder) peel(id plumbing.Hash) (plumbing.Hash, error) {
	const prefix, mostTags = "object ", 16
	for range mostTags {
		object, err := f.read(id)
		if err != nil || object.kind != plumbing.TagObject {
			return id, err
		}
		content, err := object.open()
		if err != nil {
			return id, err
		}
		first := make([]byte, len(prefix)+2*len(id))
		_, err = io.ReadFull(content, first)
		_ = content.Close()
		if err != nil {
			return id, err
		}
		id = plumbing.NewHash(string(first[len(prefix):]))
	}
	return id, errMalformed
}

func (f *folder) withFiles(_ context.Context, _ plumbing.Hash, use func() error) error {
	err := use()
	if errors.Is(err, errMissing) || errors.Is(err, fs.ErrNotExist) {
		// Git may have packed the objects meanwhile.
		_ = f.storage.Close()
		f.storage.Reindex()
		return use()
	}
	return err
}

func (f *folder) loadHistory(_ context.Context, id plumbing.Hash, _ int) error {
	_, err := f.read(id)
	if errors.Is(err, errMissing) {
		return noCommit(id)
	}
	return err
}

func (f *folder) read(id plumbing.Hash) (stored, error) {
	object, err := f.storage.EncodedObject(plumbing.AnyObject, id)
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		return stored{}, fmt.Errorf("%w %s", errMissing, id)
	}
	if err != nil {
		return stored{}, err
	}
	return stored{object.Type(), object.Size(), object.Reader}, nil
}
