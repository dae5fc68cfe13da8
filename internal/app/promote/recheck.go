package promote

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

const parallelChecks = 16

// recheck asks the candidate's checks once more, since an application can fail while all its pods stay ready. Each
// cluster gives at most one objection.
func (f *fleet) recheck(ctx context.Context, candidate Candidate) []Objection {
	found := make([]Objection, len(f.facts))
	var running sync.WaitGroup
	for i, facts := range f.facts {
		running.Go(func() {
			var first sync.Once
			group, ctx := errgroup.WithContext(ctx)
			group.SetLimit(parallelChecks)
			for _, wanted := range candidate.Releases {
				if len(wanted.Checks) == 0 {
					continue
				}
				key := facts.keyOf(wanted)
				group.Go(func() error {
					err := f.ask(ctx, f.clusters[i].InNamespace(key.Namespace), wanted, facts.Releases[key].Serving)
					if err != nil {
						first.Do(func() {
							found[i] = Objection{Context: nameOf(facts.Context), Namespace: key.Namespace, Release: key.Name, Reason: err.Error()}
						})
					}
					return err
				})
			}
			_ = group.Wait() // The first error has become the objection.
		})
	}
	running.Wait()
	var objections []Objection
	for _, objection := range found {
		if objection.Reason != "" {
			objections = append(objections, objection)
		}
	}
	return objections
}

func (f *fleet) ask(ctx context.Context, cluster *kube.Cluster, wanted Wanted, serving []manifest.ID) error {
	options := wanted.FollowOptions
	// The soak has taken the place of the bake and of settling.
	options.Wait, options.RollbackOnFailure, options.Bake, options.Settle = nil, false, "", op.DurationOf(0)
	policy, err := options.Policy(op.DurationOf(f.timeout))
	if err != nil {
		return err
	}
	// The policy's own timeout comes first, and gives the better reason.
	ctx, cancel := context.WithTimeout(ctx, 2*f.timeout)
	defer cancel()
	result, err := rollout.Wait(ctx, cluster, serving, rollout.WaitOptions{Policy: policy})
	switch {
	case err != nil:
		return fmt.Errorf("its checks cannot be asked: %w", err)
	case result.Verdict == rollout.Healthy:
		return nil
	case len(result.Problems) == 0:
		return errors.New("its checks do not pass")
	}
	problem := result.Problems[0]
	if !strings.HasPrefix(problem.Reason, "Check") {
		return fmt.Errorf("its checks do not pass: %s %s", problem.Object.Short(), problem.Reason)
	}
	// The answer's body is left out. This reason may be stored on another cluster, and the release's Secrets are not known here.
	summary, _, _ := strings.Cut(problem.Message, ": ")
	return errors.New(summary)
}
