package syncer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/landfall-dev/landfall/internal/app/notify"
	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/internal/source/tree"
)

// snapshot is a commit whose landfall.yaml is valid.
type snapshot struct {
	tree *tree.Tree
	// ref is the one that was followed to it.
	ref         string
	environment project.Environment
	// digests are those of the environment's releases, in their order.
	digests   []string
	receivers []notify.Receiver
	// users counts the runs that read the tree, and one more while the commit is the newest. Only the loop uses it.
	users int
}

// commit is the name by which states and arrivals know the commit.
func (s *snapshot) commit() string { return nameOf(s.tree.Commit) }

// nameOf prefers the Git commit that an artifact was built from to its digest, since a promotion asks for that.
func nameOf(commit tree.Commit) string { return cmp.Or(commit.GitCommit(), commit.ID) }

// readEnvironment reads a commit's landfall.yaml, which is not trusted.
func readEnvironment(files *tree.Tree, options Options) (*snapshot, error) {
	name := options.Path
	if extension := path.Ext(name); extension != ".yaml" && extension != ".yml" {
		name = path.Join(name, project.FileName)
	}
	if _, err := os.Lstat(filepath.Join(files.Dir, name)); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("it has no %s; a sync needs that file to name its releases, as in \"releases: {web: {files: [k8s/]}}\"", name)
	}
	file, err := project.ReadConfined(files.Dir, name)
	if err != nil {
		return nil, explain(files, err)
	}
	environment, err := file.Environment(options.Environment)
	if err != nil {
		return nil, err
	}
	return &snapshot{tree: files, environment: environment, receivers: file.Notify}, nil
}

// digest works out the digests of the releases.
func (s *snapshot) digest(ctx context.Context) error {
	releases := s.environment.Releases
	if len(releases) == 0 {
		return errors.New("it is empty: its landfall.yaml has no releases")
	}
	s.digests = make([]string, len(releases))
	failures := make([]error, len(releases))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, release := range releases {
		group.Go(func() error {
			if ctx.Err() == nil {
				s.digests[i], failures[i] = project.Digest(release)
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, err := range failures {
		if err != nil {
			return fmt.Errorf("release %s: %w", releases[i].Name, explain(s.tree, err))
		}
	}
	return nil
}

// explain words an error about a commit's files as the repository names them, and not by their temporary folder.
func explain(files *tree.Tree, err error) error {
	err = files.Explain(err)
	if !strings.Contains(err.Error(), files.Dir) {
		return err
	}
	return rewordedError{strings.ReplaceAll(err.Error(), files.Dir+string(filepath.Separator), ""), err}
}

type rewordedError struct {
	message string
	cause   error
}

func (e rewordedError) Error() string { return e.message }
func (e rewordedError) Unwrap() error { return e.cause }
