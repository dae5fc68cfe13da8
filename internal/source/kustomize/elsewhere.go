package kustomize

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// Files is a repository that another process reads. Its paths are relative to the repository's folder.
type Files interface {
	// Resolve returns a path without links.
	Resolve(path string) (resolved string, isDir bool, err error)
	Read(path string) ([]byte, error)
}

// mount is where kustomize, which wants absolute paths, believes that the repository is.
var mount = filepath.FromSlash("/repository.invalid")

// Render returns the YAML of a kustomization whose files come from elsewhere. It is for a process that does nothing else,
// and takes that process's HTTP client away for good.
func Render(files Files, dir string, hasSchema bool) ([]byte, error) {
	http.DefaultTransport = noDownloads{}
	mounted := mountedDisk{FileSystem: filesys.MakeFsInMemory(), files: files}
	built, err := run(&limitedDisk{FileSystem: mounted, open: mounted.open}, filepath.Join(mount, dir), hasSchema)
	if err != nil {
		relative := strings.NewReplacer(mount+string(filepath.Separator), "", mount, ".")
		return nil, failureOf(dir, errors.New(relative.Replace(err.Error())))
	}
	return built, nil
}

type noDownloads struct{}

func (noDownloads) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("a sync fetches no URL for a kustomization")
}

// mountedDisk replaces the two methods with which kustomize reads. The rest see an empty disk.
type mountedDisk struct {
	filesys.FileSystem
	files Files
}

// inRepository may return a path that leads outside, which the other process refuses.
func inRepository(path string) string {
	if relative, err := filepath.Rel(mount, path); err == nil {
		return relative
	}
	return path
}

func (d mountedDisk) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	resolved, isDir, err := d.files.Resolve(inRepository(path))
	if err != nil {
		return "", "", err
	}
	resolved = filepath.Join(mount, resolved)
	if isDir {
		return filesys.ConfirmedDir(resolved), "", nil
	}
	return filesys.ConfirmedDir(filepath.Dir(resolved)), filepath.Base(resolved), nil
}

func (d mountedDisk) open(path string) (io.ReadCloser, error) {
	data, err := d.files.Read(inRepository(path))
	return io.NopCloser(bytes.NewReader(data)), err
}
