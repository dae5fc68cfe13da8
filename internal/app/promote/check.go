package promote

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/landfall-dev/landfall/internal/app/project"
)

// Check returns nil if the project's files may be deployed to an environment, and a [*Refusal] if they may not. Any other
// error is bad input, or the context's. If the files are not exactly those of a commit, their digests alone decide.
// The timeout is [DefaultTimeout] if it is zero.
func Check(ctx context.Context, connect Connect, p *project.Project, environment, commit string, timeout time.Duration) error {
	target, err := p.Environment(environment)
	if err != nil || target.After == "" {
		return err
	}
	earlier, err := p.Environment(target.After)
	if err != nil {
		return err
	}
	candidate := Candidate{Environment: earlier.Name, IsDeploy: true}
	if isGitCommit(commit) {
		candidate.Commit = commit
	}
	candidate.Releases, err = digests(earlier)
	if err != nil {
		candidate.Problem = err.Error()
	}
	clusters, err := openFleet(ctx, connect, earlier, cmp.Or(timeout, DefaultTimeout))
	if err != nil {
		return err
	}
	defer clusters.close()
	clusters.readAll(ctx, candidate.Releases)
	objections := Decide(candidate, target.Soak, clusters.facts)
	if len(objections) == 0 {
		objections = clusters.recheck(ctx, candidate)
	}
	if len(objections) == 0 || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return &Refusal{Environment: earlier.Name, Commit: candidate.Commit, Objections: objections}
}

func digests(environment project.Environment) ([]Wanted, error) {
	wanted := make([]Wanted, len(environment.Releases))
	for i, release := range environment.Releases {
		digest, err := project.Digest(release)
		if err != nil {
			return nil, fmt.Errorf("the input of release %s cannot be read: %w", release.Name, err)
		}
		wanted[i] = Wanted{release, digest}
	}
	return wanted, nil
}
