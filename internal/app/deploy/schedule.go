package deploy

import (
	"cmp"
	"context"

	"github.com/landfall-dev/landfall/kube"
)

// clusterRun is the run of a plan on one cluster.
type clusterRun struct {
	*Plan
	Options
	cluster *kube.Cluster
	stored  *stored
	writers writers
	// outcomes has one for each step. Only a step's own run writes it, and only those that come after it read it.
	outcomes []Outcome
}

// schedule starts each step once those that it needs have ended, the first in the file first.
func (r *clusterRun) schedule(ctx context.Context) {
	const waiting, running, ended = 0, 1, 2
	states := make([]int, len(r.steps))
	done := make(chan int)
	for active := 0; ; active-- {
		// A step comes after those that it needs, so one pass is enough to skip all that follows a failure.
		for i, s := range r.steps {
			isReady := states[i] == waiting && ctx.Err() == nil
			for _, need := range s.needs {
				isReady = isReady && states[need] == ended
			}
			if !isReady {
				continue
			}
			if reason := r.whySkip(s); reason != "" {
				r.outcomes[i].Skipped, states[i] = reason, ended
			} else if active < cmp.Or(r.Parallel, DefaultParallel) {
				states[i] = running
				active++
				go func() {
					r.outcomes[i] = r.run(ctx, s, r.outcomes[i].Target)
					done <- i
				}()
			}
		}
		if active == 0 {
			return
		}
		states[<-done] = ended
	}
}

func (r *clusterRun) whySkip(s *step) string {
	for _, need := range s.needs {
		switch outcome := r.outcomes[need]; {
		case outcome.Succeeded() || r.Mode != Write:
		case outcome.Skipped != "":
			return "it needs " + outcome.Release + ", which was skipped"
		default:
			return "it needs " + outcome.Release + ", which failed"
		}
	}
	return ""
}
