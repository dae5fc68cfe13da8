package promote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/internal/source/git"
)

// Request is one promotion.
type Request struct {
	// Project gives the gate: the branches, the contexts and the soak. The releases are those of each commit's own file.
	Project     *project.Project
	Environment string
	// Path is that of landfall.yaml in the repository.
	Path   string
	DryRun bool
	// Timeout is [DefaultTimeout] if it is zero.
	Timeout time.Duration
}

// Outcome is how a promotion ended.
type Outcome string

// The outcomes. Only the first moves the branch, and not in a dry run.
const (
	Promoted Outcome = "promoted"
	UpToDate Outcome = "upToDate"
	// Ahead is a branch that has the commit, and later ones too.
	Ahead Outcome = "ahead"
	// Diverged is a branch with commits that the commit to promote does not have.
	Diverged Outcome = "diverged"
	Refused  Outcome = "refused"
)

// Result is the JSON document of promote.
type Result struct {
	Outcome     Outcome `json:"outcome"`
	DryRun      bool    `json:"dryRun,omitempty"`
	Environment string  `json:"environment"`
	After       string  `json:"after"`
	Branch      string  `json:"branch"`
	// Remote is the repository's URL without credentials. The caller sets it.
	Remote string `json:"remote"`
	// From is where the branch was. It is empty if the branch did not exist.
	From string `json:"from,omitempty"`
	// Commit is the newest that has passed, if any has.
	Commit  string `json:"commit,omitempty"`
	Subject string `json:"subject,omitempty"`
	Author  string `json:"author,omitempty"`
	// Refusals has the newest commit if that has not passed. If none has, it also has the one that is nearest to passing,
	// unless the reasons are the same.
	Refusals []Refusal `json:"refusals,omitempty"`
}

type run struct {
	Request
	target, earlier project.Environment
	repository      *git.Repository
	clusters        *fleet
}

// Environments returns the environment to promote to and the one before it, or says why it cannot be promoted to.
func (r Request) Environments() (target, earlier project.Environment, err error) {
	target, err = r.Project.Environment(r.Environment)
	if err != nil {
		return target, earlier, err
	}
	invalid := func(format string) error {
		return op.NewError(op.Invalid, fmt.Sprintf("%s: environment %q ", r.Project.File, target.Name)+format)
	}
	switch {
	case target.After == "":
		return target, earlier, invalid(`has no "after", so there is nothing to promote from`)
	case target.Branch == "":
		return target, earlier, invalid(`has no "branch" to move; 'landfall deploy' keeps the same gate without one`)
	}
	earlier, err = r.Project.Environment(target.After)
	if err == nil && earlier.Branch == target.Branch {
		err = invalid("has the same branch as the one before it, so every commit reaches both at once")
	}
	return target, earlier, err
}

// Run moves the environment's branch to the newest commit that has passed the environment before. A refusal is a result.
func Run(ctx context.Context, connect Connect, repository *git.Repository, request Request) (*Result, error) {
	r := &run{Request: request, repository: repository}
	var err error
	r.target, r.earlier, err = request.Environments()
	if err != nil {
		return nil, err
	}
	result := &Result{Outcome: Refused, DryRun: r.DryRun, Environment: r.target.Name, After: r.earlier.Name, Branch: r.target.Branch}
	result.From, err = repository.Head(ctx, r.target.Branch)
	if err != nil && !errors.Is(err, git.ErrNoRef) {
		return nil, err
	}
	r.clusters, err = openFleet(ctx, connect, r.earlier, cmp.Or(r.Timeout, DefaultTimeout))
	if err != nil {
		return nil, err
	}
	defer r.clusters.close()
	if err := cmp.Or(r.choose(ctx, result), context.Cause(ctx)); err != nil {
		return nil, err
	}
	if result.Commit != "" {
		result.Outcome, err = r.move(ctx, result.From, result.Commit)
	}
	return result, err
}

// choose fills in the commit, the refusals or both.
func (r *run) choose(ctx context.Context, result *Result) error {
	refuse := func(commit string, objections []Objection) {
		if len(result.Refusals) > 0 && slices.Equal(result.Refusals[0].Objections, objections) {
			return
		}
		refusal := Refusal{Environment: r.earlier.Name, Commit: commit, Objections: objections}
		result.Refusals = append(result.Refusals[:min(1, len(result.Refusals))], refusal)
	}
	var releases []Wanted
	for _, release := range r.earlier.Releases {
		releases = append(releases, Wanted{Release: release})
	}
	r.clusters.readStates(ctx, releases)
	if objections := r.clusters.unreadable(); len(objections) > 0 {
		refuse("", objections)
		return nil
	}
	commits, err := r.commits(ctx)
	if err != nil {
		return err
	}
	if len(commits) == 0 {
		const none = "no commit has arrived; deploy or sync one from a checkout that has no uncommitted changes"
		refuse("", []Objection{{Context: nameOf(r.clusters.facts[0].Context), Reason: none}})
		return nil
	}
	proposals, err := r.propose(ctx, commits, result.From)
	if err != nil {
		return err
	}
	// Health is read after all the work with Git, so that it is as fresh as it can be when the branch moves.
	releases = nil
	for _, p := range proposals {
		releases = append(releases, p.Releases...)
	}
	r.clusters.readAll(ctx, releases)
	for _, p := range proposals {
		if objections := Decide(p.Candidate, r.target.Soak, r.clusters.facts); len(objections) > 0 {
			refuse(p.Commit, objections)
			continue
		}
		// An older commit would run the same application, so a failed check ends the search.
		if objections := r.clusters.recheck(ctx, p.Candidate); len(objections) > 0 {
			refuse(p.Commit, objections)
			return nil
		}
		result.Commit, result.Subject, result.Author = p.Commit, p.commit.Subject, p.commit.Author
		result.Refusals = result.Refusals[:min(1, len(result.Refusals))]
		return nil
	}
	return nil
}

func (r *run) move(ctx context.Context, from, to string) (Outcome, error) {
	if from == to {
		return UpToDate, nil
	}
	if from != "" {
		isBehind, err := r.repository.IsAncestor(ctx, from, to)
		if err != nil {
			return "", err
		}
		if !isBehind {
			isAhead, err := r.repository.IsAncestor(ctx, to, from)
			if isAhead {
				return Ahead, err
			}
			return Diverged, err
		}
	}
	if r.DryRun {
		return Promoted, nil
	}
	err := r.repository.FastForward(ctx, r.target.Branch, to)
	if errors.Is(err, git.ErrNotFastForward) {
		// Someone has pushed in the meantime, perhaps another promote.
		if now, headErr := r.repository.Head(ctx, r.target.Branch); headErr == nil && now != from {
			return r.move(ctx, now, to)
		}
	}
	return Promoted, err
}
