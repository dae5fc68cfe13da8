package commit

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// gitLimit bounds what a deploy waits for a slow disk or a huge checkout.
const gitLimit = 2 * time.Second

// ofCheckout returns "" if Git is not installed, or gives no answer.
func ofCheckout(ctx context.Context, paths []string) string {
	root, inside := locate(paths)
	if root == "" {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, gitLimit)
	defer cancel()
	settings, ok := withoutFilters(ctx, root)
	if !ok {
		return ""
	}
	// Git would look into a submodule with that one's own config.
	status := []string{
		"status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=normal", "--ignore-submodules=all", "--",
	}
	output, err := git(ctx, root, slices.Concat(settings, status, inside)...)
	if err != nil {
		return ""
	}
	var commit, mark string
	for line := range strings.Lines(output) {
		if id, found := strings.CutPrefix(line, "# branch.oid "); found {
			commit = strings.TrimSpace(id)
		} else if !strings.HasPrefix(line, "#") {
			mark = "-dirty"
		}
	}
	if !objectID.MatchString(commit) {
		return "" // The repository has no commit yet.
	}
	return commit + mark
}

// locate returns the first checkout that holds one of the paths, and those that it holds, relative to it. Standard
// input and URLs are in none.
func locate(paths []string) (root string, inside []string) {
	for _, path := range paths {
		absolute, err := filepath.Abs(path)
		if err == nil {
			absolute, err = filepath.EvalSymlinks(absolute)
		}
		if err != nil || path == "" {
			continue
		}
		its := rootOf(absolute)
		if relative, err := filepath.Rel(its, absolute); err == nil && its != "" && (root == "" || root == its) {
			root, inside = its, append(inside, relative)
		}
	}
	return root, inside
}

func rootOf(path string) string {
	for {
		if _, err := os.Stat(filepath.Join(path, ".git")); err == nil {
			return path
		}
		parent := filepath.Dir(path)
		if parent == path {
			return ""
		}
		path = parent
	}
}

// withoutFilters returns the arguments that turn off every filter in the config. Git would pipe a file through its filter
// to see whether it has changed, and has no switch for them all.
func withoutFilters(ctx context.Context, root string) (settings []string, ok bool) {
	const noneFound = 1
	keys, err := git(ctx, root, "config", "--null", "--name-only", "--get-regexp", `^filter\.`)
	if exit, exited := errors.AsType[*exec.ExitError](err); exited && exit.ExitCode() == noneFound {
		return nil, true
	}
	for key := range strings.SplitSeq(strings.TrimSuffix(keys, "\x00"), "\x00") {
		settings = append(settings, "-c", key+"=")
	}
	// A key with an equals sign cannot be set on the command line.
	return settings, err == nil && !strings.Contains(keys, "=")
}

// git runs Git so that it writes nothing, fetches nothing, and starts no monitor or hook that the config names.
func git(ctx context.Context, root string, args ...string) (string, error) {
	safely := []string{
		"--no-pager", "--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=", "-c", "core.hooksPath=" + os.DevNull,
	}
	cmd := exec.CommandContext(ctx, "git", append(safely, args...)...)
	cmd.Dir, cmd.WaitDelay = root, gitLimit
	// In one of Git's own hooks, variables such as GIT_DIR name a repository that need not be this one.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_CONFIG"}, name)
	})
	// A partial clone would fetch a missing object with the config's transport. A Git that lacks the first variable obeys the second.
	cmd.Env = append(cmd.Env, "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=", "LC_ALL=C")
	output, err := cmd.Output()
	return string(output), err
}
