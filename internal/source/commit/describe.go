package commit

import (
	"context"
	"strings"

	"github.com/landfall-dev/landfall/internal/source/tree"
)

// Describe adds the author and the subject to a commit from [Of], if the paths' checkout or the current one has that commit.
func Describe(ctx context.Context, paths []string, id string) tree.Commit {
	described := tree.Commit{ID: id}
	hash := strings.TrimSuffix(id, "-dirty")
	root, _ := locate(paths)
	if root == "" {
		root, _ = locate([]string{"."})
	}
	if root == "" || !objectID.MatchString(hash) {
		return described
	}
	ctx, cancel := context.WithTimeout(ctx, gitLimit)
	defer cancel()
	// "git log" would run the program that the config names for checking signatures, and rev-list does not.
	output, err := git(ctx, root, "rev-list", "--max-count=1", "--encoding=UTF-8", "--format=%an <%ae>%n%s", hash, "--")
	if lines := strings.Split(output, "\n"); err == nil && len(lines) > 2 {
		described.Author, described.Subject = lines[1], lines[2]
		// A commit status needs the full hash, and --commit may give a short one.
		described.ID = strings.TrimPrefix(lines[0], "commit ") + id[len(hash):]
	}
	return described
}
