package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/landfall-dev/landfall/internal/source/tree"
)

// programLimit bounds a run of the git program, which may wait for a credential helper.
const programLimit = time.Minute

// Checkout is a user's clone.
type Checkout struct {
	// Root is its top folder. URL is its remote's, and may hold credentials.
	Root, URL string
}

// FindCheckout returns the checkout that holds a folder. Its remote is the one that the current branch tracks, or else origin,
// or else the only one. It needs the git program, which knows the user's includes and URL rewrites.
func FindCheckout(ctx context.Context, dir string) (Checkout, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Checkout{}, err
	}
	root, err := runGit(ctx, dir, "", "rev-parse", "--show-toplevel")
	if err != nil {
		return Checkout{}, fmt.Errorf("cannot find the Git checkout of %s: %w", dir, err)
	}
	root = filepath.FromSlash(root)
	list, err := runGit(ctx, root, "", "remote")
	if err != nil {
		return Checkout{}, err
	}
	remotes := strings.Fields(list)
	branch, _ := runGit(ctx, root, "", "symbolic-ref", "--quiet", "--short", "HEAD")
	remote, _ := runGit(ctx, root, "", "config", "--get", "branch."+branch+".remote")
	switch {
	case slices.Contains(remotes, remote):
	case slices.Contains(remotes, "origin"):
		remote = "origin"
	case len(remotes) == 1:
		remote = remotes[0]
	default:
		return Checkout{}, fmt.Errorf("the checkout %s has no remote named origin", root)
	}
	address, err := runGit(ctx, root, "", "remote", "get-url", "--", remote)
	if err != nil {
		return Checkout{}, err
	}
	return Checkout{Root: root, URL: asURL(root, address)}, nil
}

// runGit runs the git program in a checkout. With none, only the user's and the system's config count.
func runGit(ctx context.Context, checkout, input string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, programLimit)
	defer cancel()
	var problems strings.Builder
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr, cmd.WaitDelay = checkout, strings.NewReader(input), &problems, time.Second
	// In one of Git's own hooks, these variables name a repository that need not be this one.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR"}, name)
	})
	cmd.Env = append(cmd.Env, "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never")
	if checkout == "" {
		cmd.Env = append(cmd.Env, "GIT_DIR="+os.DevNull)
	}
	output, err := cmd.Output()
	// A helper can start a daemon, which keeps the pipes open.
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	if first, _, _ := strings.Cut(problems.String(), "\n"); err != nil && first != "" {
		err = errors.New(tree.Line(strings.TrimPrefix(first, "fatal: ")))
	}
	return strings.TrimRight(string(output), "\r\n"), err
}
