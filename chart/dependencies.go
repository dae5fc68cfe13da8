package chart

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
)

const (
	parallelDownloads = 4
	// maxLocalDepth ends a circle of file:// dependencies that symbolic links disguise.
	maxLocalDepth = 20
)

// requirement is a dependency to fetch. Its version is exact if a lock gave it.
type requirement struct{ name, version, repository string }

// addDependencies adds what Chart.yaml requires and charts/ lacks, in memory. The folder is empty for a chart from an archive.
// The parents are the folders of the charts that led here through file://.
func (f *finder) addDependencies(ctx context.Context, c *helmchart.Chart, folder string, parents []string) error {
	var missing []requirement
	for i, dependency := range c.Metadata.Dependencies {
		needed, isMissing, err := f.require(c, i, folder != "")
		if err != nil {
			return fmt.Errorf("dependency %s: %w", dependency.Name, err)
		}
		if isMissing && !slices.Contains(missing, needed) {
			missing = append(missing, needed)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	if len(parents) == 0 {
		err := f.count(c)
		if err != nil {
			return err
		}
	}
	fetched := make([]*helmchart.Chart, len(missing))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelDownloads)
	for i, needed := range missing {
		group.Go(func() (err error) {
			fetched[i], err = f.fetchDependency(ctx, needed, folder, parents)
			if err != nil {
				return fmt.Errorf("dependency %s: %w", needed.name, err)
			}
			return nil
		})
	}
	err := group.Wait()
	if err != nil {
		return err
	}
	for _, subchart := range fetched {
		if findSubchart(c, subchart.Name(), subchart.Metadata.Version) == nil {
			c.AddDependency(subchart)
		}
	}
	sortSubcharts(c)
	return nil
}

// findSubchart returns a subchart of a name, with a version in a range, or nil.
func findSubchart(c *helmchart.Chart, name, wanted string) *helmchart.Chart {
	for _, subchart := range c.Dependencies() {
		if subchart.Name() == name && satisfies(subchart.Metadata.Version, wanted) {
			return subchart
		}
	}
	return nil
}

// require decides whether the chart's dependency at a position has to be fetched, and from where.
func (f *finder) require(c *helmchart.Chart, position int, inFolder bool) (needed requirement, isMissing bool, err error) {
	dependency := c.Metadata.Dependencies[position]
	needed = requirement{dependency.Name, dependency.Version, dependency.Repository}
	namesake := findSubchart(c, needed.name, "")
	// What a packaged chart contains is its author's choice, and a subchart with no repository has no other source.
	if namesake != nil && (!inFolder || needed.repository == "") {
		return needed, false, nil
	}
	if needed.repository == "" {
		return needed, false, badSource("it is not in charts/, and Chart.yaml gives no repository for it")
	}
	isLocal := strings.HasPrefix(needed.repository, "file://")
	needed.repository, err = f.repositoryURL(needed.repository)
	if err != nil && namesake == nil {
		return needed, false, err
	}
	locked := lockedAs(c.Lock, position, needed)
	if locked != nil && !isLocal {
		needed.version, needed.repository = locked.Version, locked.Repository
	}
	switch {
	// Helm deploys what charts/ has, whatever its version. Rendering warns if that is not the one that is asked for.
	case findSubchart(c, needed.name, needed.version) != nil, namesake != nil && !servesAnother(c, position, namesake):
		return needed, false, nil
	case c.Lock != nil && locked == nil && !isLocal:
		return needed, false, badSource("Chart.lock is out of date with Chart.yaml; run `helm dependency update`")
	}
	return needed, true, nil
}

// staleSubcharts describes each copy in charts/ whose version Chart.yaml or Chart.lock rules out.
func staleSubcharts(c *helmchart.Chart) (warnings []string) {
	for i, dependency := range c.Metadata.Dependencies {
		wanted := dependency.Version
		locked := lockedAs(c.Lock, i, requirement{dependency.Name, wanted, dependency.Repository})
		if locked != nil && dependency.Repository != "" && !strings.HasPrefix(dependency.Repository, "file://") {
			wanted = locked.Version
		}
		if namesake := findSubchart(c, dependency.Name, ""); namesake != nil && findSubchart(c, dependency.Name, wanted) == nil {
			const format = "charts/ has %s %s, which is used although the chart asks for %s; 'helm dependency build' would replace it"
			warnings = append(warnings, fmt.Sprintf(format, dependency.Name, namesake.Metadata.Version, wanted))
		}
	}
	return warnings
}

// servesAnother reports whether a subchart is there for another dependency, as when two aliases have different versions.
func servesAnother(c *helmchart.Chart, position int, subchart *helmchart.Chart) bool {
	for i, other := range c.Metadata.Dependencies {
		if i != position && other.Name == subchart.Name() && satisfies(subchart.Metadata.Version, other.Version) {
			return true
		}
	}
	return false
}

// repositoryAlias returns the name in @NAME or alias:NAME.
func repositoryAlias(repository string) (name string, isAlias bool) {
	name, isAlias = strings.CutPrefix(repository, "@")
	if isAlias {
		return name, true
	}
	return strings.CutPrefix(repository, "alias:")
}

// repositoryURL replaces an alias by its URL. One that Helm's list lacks stays, since a lock may still have the URL.
func (f *finder) repositoryURL(repository string) (string, error) {
	name, isAlias := repositoryAlias(repository)
	if !isAlias {
		return repository, nil
	}
	list, err := f.listed()
	listed, _ := list.named(name)
	return cmp.Or(listed.URL, repository), err
}

// lockedAs returns the lock's entry for a dependency, or nil if it has none that Chart.yaml still allows.
func lockedAs(lock *helmchart.Lock, position int, needed requirement) *helmchart.Dependency {
	if lock == nil {
		return nil
	}
	_, isAlias := repositoryAlias(needed.repository)
	// A lock has the order of Chart.yaml, which is all that tells two aliases of one chart apart.
	for _, locked := range slices.Concat(lock.Dependencies[min(position, len(lock.Dependencies)):], lock.Dependencies) {
		if locked == nil || locked.Name != needed.name || !satisfies(locked.Version, needed.version) {
			continue
		}
		if isAlias || strings.TrimRight(locked.Repository, "/") == strings.TrimRight(needed.repository, "/") {
			return locked
		}
	}
	return nil
}

func (f *finder) fetchDependency(ctx context.Context, needed requirement, folder string, parents []string) (*helmchart.Chart, error) {
	alias, isAlias := repositoryAlias(needed.repository)
	if isAlias && f.scope.IsConfined() {
		return nil, badSource("a sync has no list of repositories; write the URL of %q in Chart.yaml", alias)
	}
	if isAlias {
		return nil, badSource("`helm repo list` has no repository %q", alias)
	}
	path, isLocal := strings.CutPrefix(needed.repository, "file://")
	if isLocal {
		return f.localDependency(ctx, needed, path, folder, parents)
	}
	c, err := f.fromRepositoryAt(ctx, needed.repository, needed.name, needed.version)
	if err != nil {
		return nil, err
	}
	return c, f.accept(c, needed)
}

func (f *finder) localDependency(ctx context.Context, needed requirement, path, folder string, parents []string) (*helmchart.Chart, error) {
	if folder == "" {
		return nil, badSource("it is not in charts/, and only a chart in a folder can use file://")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(folder, path)
	}
	parents = append(slices.Clone(parents), filepath.Clean(folder))
	if slices.Contains(parents, filepath.Clean(path)) || len(parents) > maxLocalDepth {
		return nil, badSource("the file:// dependencies form a circle")
	}
	c, err := loadPath(ctx, path)
	if err == nil {
		err = f.accept(c, needed)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if strings.HasSuffix(path, ".tgz") {
		return c, nil
	}
	return c, f.addDependencies(ctx, c, path, parents)
}

// accept checks a fetched chart. Helm would pass over one with another name or version, and ignore its alias and condition.
func (f *finder) accept(c *helmchart.Chart, needed requirement) error {
	if c.Name() != needed.name {
		return badSource("the chart there is named %q", c.Name())
	}
	return cmp.Or(checkVersion(c, needed.version), f.count(c))
}

// count holds a chart and all that is fetched for it to the limits of one chart.
func (f *finder) count(c *helmchart.Chart) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, file := range contentOf(c, "") {
		err := f.size.addFile(file.Name, int64(len(file.Data)))
		if err != nil {
			return err
		}
	}
	return nil
}

// checkComplete is for a chart whose dependencies cannot be fetched. Rendered without one, it would prune that one's objects.
func checkComplete(c *helmchart.Chart) error {
	for _, dependency := range c.Metadata.Dependencies {
		if findSubchart(c, dependency.Name, "") == nil {
			return badSource("the chart lacks its dependency %s; run `helm dependency build` before packaging it", dependency.Name)
		}
	}
	return nil
}
