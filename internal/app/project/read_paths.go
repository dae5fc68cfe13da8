package project

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/landfall-dev/landfall/internal/base/smallfile"
	"github.com/landfall-dev/landfall/internal/base/textfile"
)

// folder is where a landfall.yaml is, and what may be reached from there.
type folder struct {
	// root is nil if the file is trusted. Otherwise, paths are relative to it.
	root *os.Root
	dir  string
	seen map[string]entry
}

type entry struct {
	isDir bool
	err   error
}

func (f folder) stat(path string) (fs.FileInfo, error) {
	if f.root != nil {
		return f.root.Stat(path)
	}
	return os.Stat(path)
}

func (f folder) read(path string) ([]byte, error) {
	if f.root == nil {
		return smallfile.Read(path)
	}
	file, err := f.root.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return smallfile.ReadAll(file)
}

// look asks the disk once for each path.
func (f folder) look(path string) entry {
	found, known := f.seen[path]
	if !known {
		info, err := f.stat(path)
		found = entry{isDir: err == nil && info.IsDir(), err: err}
		f.seen[path] = found
	}
	return found
}

// input returns an Input without any source.
func (f folder) input() Input {
	if f.root == nil {
		return Input{Dir: f.dir}
	}
	return Input{Dir: filepath.Join(f.root.Name(), f.dir), Root: f.root.Name()}
}

// reasonOf leaves out the path, which would be one on this machine.
func reasonOf(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "no such file or folder"
	}
	return err.Error()
}

// shape is what a path must lead to.
type shape int

const (
	anyShape shape = iota
	fileShape
	folderShape
)

// checkPath reports a path that may not be read, or leads nowhere. In an untrusted file, the first is decided from the
// text alone, so that no error says which files this machine has.
func (r *reader) checkPath(node *yaml.Node, key, path string, want shape) bool {
	isConfined := r.folder.root != nil
	switch {
	case path == "":
		return false
	case path == "-":
		r.fail(node, "%s: standard input cannot be read from %s; name a file", key, FileName)
		return false
	case strings.Contains(path, "://"):
		// The URL is not repeated, since it can hold a password or a token.
		r.fail(node, "%s: this must be a path%s, and not a URL", key, map[bool]string{true: " in the repository"}[isConfined])
		return false
	case isConfined && (os.IsPathSeparator(path[0]) || !filepath.IsLocal(r.Beside(path))):
		r.fail(node, "%s: %s is outside the repository; a path must be relative, and stay inside it", key, path)
		return false
	}
	switch found := r.folder.look(r.Beside(path)); {
	case found.err != nil:
		r.fail(node, "%s: %s: %s", key, path, reasonOf(found.err))
	case want == fileShape && found.isDir:
		r.fail(node, "%s: %s is a folder, and must be a file", key, path)
	case want == folderShape && !found.isDir:
		r.fail(node, "%s: %s is a file, and must be a folder", key, path)
	default:
		return true
	}
	return false
}

// checkPathOrURL is checkPath for a key whose flag also downloads.
func (r *reader) checkPathOrURL(node *yaml.Node, key, path string, want shape) bool {
	return (r.folder.root != nil || !textfile.IsURL(path)) && r.checkPath(node, key, path, want)
}

func (r *reader) readFiles(node *yaml.Node, key string) setter {
	var paths []string
	for _, item := range items(node) {
		path := r.text(item, key)
		if r.checkPathOrURL(item, key, path, anyShape) && r.folder.look(filepath.Join(r.Beside(path), "Chart.yaml")).err == nil {
			r.fail(item, "%s takes manifests, and %s is a Helm chart; write \"chart: %[2]s\"", key, path)
		}
		paths = append(paths, path)
	}
	if len(paths) == 0 {
		r.fail(node, "%s is empty", key)
	}
	return func(d *draft) { d.Input.Files = paths }
}

func (r *reader) readKustomize(node *yaml.Node, key string) setter {
	path := r.text(node, key)
	isRemote := strings.Contains(path, "://") || strings.HasPrefix(path, "git@") || strings.HasPrefix(path, "github.com/")
	if !isRemote || r.folder.root != nil {
		r.checkPath(node, key, path, folderShape)
	}
	return func(d *draft) { d.Input.Kustomize = path }
}

// checkChart checks a chart that is on disk. Whether one in a repository or a registry exists shows when it is loaded.
func (r *reader) checkChart(node *yaml.Node, in Input) {
	isConfined := r.folder.root != nil
	first, _, isQualified := strings.Cut(in.Chart, "/")
	isPath := first == "" || first == "." || first == ".." || strings.HasSuffix(in.Chart, ".tgz")
	switch {
	case in.Chart == "":
	case in.Repo != "" && (isPath || strings.Contains(in.Chart, "://")):
		r.fail(node, "chart: with repo, give only the chart's name")
	case in.Repo != "", textfile.IsURL(in.Chart), strings.HasPrefix(in.Chart, "oci://"):
	case !isConfined && !isPath && strings.Count(in.Chart, "/") == 1 && isQualified:
		// It may be REPO/NAME, of a repository in Helm's list.
		if r.folder.look(r.Beside(first)).isDir && r.folder.look(r.Beside(in.Chart)).err != nil && in.Version == "" {
			r.checkPath(node, "chart", in.Chart, anyShape)
		}
	default:
		r.checkPath(node, "chart", in.Chart, anyShape)
	}
}
