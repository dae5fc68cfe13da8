package chart

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/landfall-dev/landfall/internal/base/filescope"
	"github.com/landfall-dev/landfall/internal/base/spelling"
	"github.com/landfall-dev/landfall/internal/source/chartfiles"
	"github.com/landfall-dev/landfall/kube"
)

// Source says how to find a chart that is not on this machine.
type Source struct {
	// Repo is the URL of an HTTP repository, in which the reference is a chart's name.
	Repo string
	// Version is a version or a range. The default is the newest that is not a prerelease.
	Version string
	// PlainHTTP reaches OCI registries without TLS. One on loopback does not need it.
	PlainHTTP bool
}

// find returns the chart that a reference names, with all of its dependencies.
func find(ctx context.Context, reference string, source Source) (*helmchart.Chart, error) {
	return finderFor(ctx).find(ctx, reference, source)
}

// finder is the state of one search for a chart and its dependencies.
type finder struct {
	cache     digestCache
	logins    []string // the files of registry credentials, in the order that they are tried
	listed    func() (repositoryList, error)
	plainHTTP bool
	scope     *filescope.Scope
	// given are credentials by host, which come before the stored ones.
	given map[string]chartfiles.Login

	mu         sync.Mutex
	indexes    map[repository]func() ([]byte, error)
	indexBytes int
	size       chartSize
}

func newFinder() *finder {
	return &finder{
		scope:   &filescope.Scope{},
		cache:   userCache(),
		logins:  loginFiles(),
		listed:  sync.OnceValues(func() (repositoryList, error) { return readRepositoryList(repositoryListFile()) }),
		indexes: map[repository]func() ([]byte, error){},
	}
}

func (f *finder) find(ctx context.Context, reference string, source Source) (*helmchart.Chart, error) {
	if strings.TrimSpace(reference) == "" {
		return nil, badSource("no chart was named")
	}
	f.plainHTTP = source.PlainHTTP
	c, folder, err := f.locate(ctx, reference, source.Repo, strings.TrimSpace(source.Version))
	if err == nil && c.Metadata.Type == "library" {
		err = badSource("it is a library chart, which only other charts can use")
	}
	if err == nil {
		err = f.addDependencies(ctx, c, folder, nil)
	}
	switch {
	case err == nil:
		return c, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	return nil, fmt.Errorf("chart %s: %w", shownURL(reference), err)
}

// locate loads the chart alone. It also returns the chart's folder, if it has one.
func (f *finder) locate(ctx context.Context, reference, repo, version string) (c *helmchart.Chart, folder string, err error) {
	switch {
	case repo != "" && (chartfiles.IsPath(reference) || strings.Contains(reference, "://")):
		return nil, "", badSource("with --repo, give only the chart's name")
	case repo != "":
		c, err = f.fromRepositoryAt(ctx, repo, reference, version)
		return c, "", err
	case isOCI(reference):
		c, err = f.fromRegistry(ctx, reference, version)
		return c, "", err
	case strings.Contains(reference, "://"):
		c, err = f.fromURL(ctx, reference)
	default:
		var info fs.FileInfo
		info, err = f.scope.Stat(reference)
		if err != nil {
			c, err = f.fromListed(ctx, reference, version, err)
			return c, "", err
		}
		if info.IsDir() {
			folder = reference
		}
		c, err = loadPath(ctx, reference)
	}
	if err != nil {
		return nil, "", err
	}
	return c, folder, checkVersion(c, version)
}

// fromListed takes a reference that is not on disk for REPO/NAME.
func (f *finder) fromListed(ctx context.Context, reference, version string, notOnDisk error) (*helmchart.Chart, error) {
	if errors.Is(notOnDisk, fs.ErrPermission) {
		return nil, badSource("%w", fs.ErrPermission)
	}
	if f.scope.IsConfined() {
		return nil, badSource("%w", filescope.Reason(notOnDisk))
	}
	repoName, name, qualified := strings.Cut(reference, "/")
	meant := nearestPath(reference)
	if chartfiles.IsPath(reference) || !qualified && meant != "" {
		return nil, badSource("no such file or folder%s", suggestion(meant))
	}
	if !qualified {
		return nil, badSource("no such file or folder; for a chart in a repository, add --repo URL or write REPO/NAME")
	}
	list, err := f.listed()
	if err != nil {
		return nil, err
	}
	repo, listed := list.named(repoName)
	if listed {
		return f.fromRepository(ctx, repo, name, version)
	}
	nearRepo := spelling.Closest(repoName, list.names())
	if meant == "" && nearRepo != "" {
		meant = nearRepo + "/" + name
	}
	return nil, badSource("no such file or folder, and `helm repo list` has no repository %q%s", repoName, suggestion(meant))
}

// nearestPath returns an existing path that a missing one may be a misspelling of, or "".
func nearestPath(missing string) string {
	folder, name := filepath.Split(strings.TrimRight(missing, `/\`))
	entries, _ := os.ReadDir(filepath.Clean(folder))
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	meant := spelling.Closest(name, names)
	if meant == "" || meant == name {
		return ""
	}
	return folder + meant
}

func suggestion(meant string) string {
	if meant == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", meant)
}

// loadPath loads a folder or an archive.
func loadPath(ctx context.Context, path string) (*helmchart.Chart, error) {
	scope := filescope.From(ctx)
	if info, err := scope.Stat(path); err == nil && info.IsDir() {
		return loadFolder(ctx, path)
	}
	file, err := scope.Open(path)
	if err != nil {
		return nil, badSource("%w", filescope.Reason(err))
	}
	defer func() { _ = file.Close() }()
	if filepath.Base(path) == "Chart.yaml" {
		return nil, badSource("name the chart's folder, %s", filepath.Dir(path))
	}
	// The file may be a pipe, from which a read can wait for ever.
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()
	packed, err := readUpTo(file, maxChartBytes)
	if err != nil {
		return nil, err
	}
	return unpackIn(scope, packed)
}

// sourceError is a mistake in how a chart was named, or in its files.
type sourceError struct{ error }

func (e sourceError) Is(target error) bool { return target == kube.ErrInvalid }
func (e sourceError) Unwrap() error        { return e.error }

func badSource(format string, args ...any) error { return sourceError{fmt.Errorf(format, args...)} }
