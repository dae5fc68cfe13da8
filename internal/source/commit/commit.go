// Package commit finds the Git commit that a deploy's input comes from.
package commit

import (
	"context"
	"os"
	"regexp"
)

// variables hold the commit that a CI system has checked out.
var variables = []string{
	"GITHUB_SHA",                        // GitHub Actions, Gitea and Forgejo
	"CI_COMMIT_SHA",                     // GitLab and Woodpecker
	"CIRCLE_SHA1",                       // CircleCI
	"BUILDKITE_COMMIT",                  // Buildkite
	"BITBUCKET_COMMIT",                  // Bitbucket Pipelines
	"BUILD_SOURCEVERSION",               // Azure Pipelines
	"CODEBUILD_RESOLVED_SOURCE_VERSION", // AWS CodeBuild
	"DRONE_COMMIT_SHA",                  // Drone
	"TRAVIS_COMMIT",                     // Travis CI
	"BUILD_VCS_NUMBER",                  // TeamCity
	"SEMAPHORE_GIT_SHA",                 // Semaphore
	"GIT_COMMIT",                        // Jenkins. It comes last, since scripts use the name too.
}

// objectID tells a commit from what such a variable can hold as well, such as "HEAD".
var objectID = regexp.MustCompile(`^[0-9a-f]{7,64}$`)

// Of returns the commit of the checkout that holds the first of the paths to be in one. It ends in "-dirty" if any of the
// paths in that checkout has uncommitted changes. Failing that it returns the commit that a CI system names, or "".
// The checkout wins, since a pipeline can deploy from another repository or commit than the one that started it.
func Of(ctx context.Context, paths []string) string {
	if commit := ofCheckout(ctx, paths); commit != "" {
		return commit
	}
	for _, name := range variables {
		if commit := os.Getenv(name); objectID.MatchString(commit) {
			return commit
		}
	}
	return ""
}
