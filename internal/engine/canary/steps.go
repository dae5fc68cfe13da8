package canary

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/gate"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/k8s/canarycopy"
	"github.com/landfall-dev/landfall/internal/k8s/check"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// Wait implements [gate.Gate]. It runs the steps until one does not pass. The copies have a follower of their own, so the
// result has no objects, and its problems name the originals.
//
// The steps have the time that the run has left, and their bakes on top. The run gets that time back, or a canary that had to
// wait for traffic would leave the real rollout to time out.
func (c *Canary) Wait(ctx context.Context, s *session.Session, _ gate.Changes) (*rollout.Result, error) {
	defer func(began time.Time) { s.Follower.Extend(time.Since(began)) }(time.Now())
	// A rule for another kind would only be warned of as unused.
	rules := filter.Keep(s.Rules, func(rule health.Rule) bool { return schema.ParseGroupKind(rule.Kind) == kinds.Deployment })
	trying, err := s.Beside(ctx, s.TimeLeft(), rules, c.Checks...)
	if err != nil {
		return nil, err
	}
	defer trying.Close()
	// The checks need the pods of the run's other workloads too.
	watched := filter.Keep(c.Objects, func(id manifest.ID) bool { return kinds.RollsOut(id.GroupKind()) })
	for _, deployment := range c.Deployments {
		watched = append(watched, deployment.ID())
	}
	if err := trying.Follower.Watch(ctx, watched...); err != nil {
		return nil, err
	}
	result := &rollout.Result{Verdict: rollout.Healthy, Problems: []health.Problem{}, Canary: &rollout.Canary{}}
	for i, percent := range c.Percentages {
		figures := newFigures(trying, rollout.CanaryStep{Number: i + 1, Of: len(c.Percentages), Percent: percent})
		verdict, err := c.runStep(ctx, trying, figures)
		if err == nil && verdict.Verdict == rollout.Healthy && i == len(c.Percentages)-1 {
			verdict, err = c.coverRollout(ctx, s, trying, figures.step)
		}
		if err != nil {
			return nil, err
		}
		step := figures.end(verdict.Verdict)
		result.Canary.Steps = append(result.Canary.Steps, step)
		if verdict.Verdict != rollout.Healthy {
			result.Verdict, result.Problems = verdict.Verdict, c.aboutOriginals(verdict.Problems)
			break
		}
	}
	return result, nil
}

func (c *Canary) runStep(ctx context.Context, s *session.Session, figures *figures) (*rollout.Result, error) {
	checked := &check.Canary{Steps: len(c.Percentages), Objects: c.Objects, Services: c.Services, Compared: figures.compared}
	action := rollout.Configured
	if figures.step.Number == 1 {
		action = rollout.Created
	}
	for _, deployment := range c.Deployments {
		workload, err := size(ctx, s, deployment, figures.step.Percent)
		if err != nil {
			return nil, err
		}
		figures.begin(workload)
		if err := scale(ctx, s, deployment, int32(workload.NewPods), action); err != nil {
			return verdictOnError(deployment, err)
		}
		checked.Pairs = append(checked.Pairs, check.Pair{Original: deployment.Original, Copy: deployment.ID(), Serves: deployment.Serves})
	}
	verdict, err := s.Follower.Verdict(ctx)
	if err != nil || verdict.Verdict != rollout.Healthy || !s.Policy.Bakes() {
		return verdict, err
	}
	return s.Follower.Bake(check.WithCanary(ctx, checked))
}

// size reads the original afresh for each step, since an autoscaler may have changed its count.
func size(ctx context.Context, s *session.Session, deployment canarycopy.Deployment, percent int) (rollout.CanaryWorkload, error) {
	ctx, cancel := s.UntilTimeout(ctx)
	defer cancel()
	id, replicas, ready := deployment.Original, deployment.Replicas, int32(0)
	original, err := kube.Get[appsv1.Deployment](ctx, s.Cluster, id.Namespace, id.Name)
	switch {
	case err != nil && !apierrors.IsNotFound(err):
		return rollout.CanaryWorkload{}, err
	case err == nil && *original.Spec.Replicas > 0:
		replicas, ready = *original.Spec.Replicas, original.Status.ReadyReplicas
	}
	pods := canarycopy.Pods(percent, replicas)
	return rollout.CanaryWorkload{ID: id, NewPods: int(pods), OldPods: int(ready), Percent: canarycopy.Share(pods, ready)}, nil
}

// scale gives a copy its pods, and has the session follow it.
func scale(ctx context.Context, s *session.Session, deployment canarycopy.Deployment, pods int32, action rollout.Action) error {
	ctx, cancel := s.UntilTimeout(ctx)
	defer cancel()
	id, patch := deployment.ID(), fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, pods)
	return s.WhileLocked(ctx, func(ctx context.Context) error {
		options := kube.WriteOptions{FieldManager: canarycopy.Manager}
		scaled, err := kube.Patch[appsv1.Deployment](ctx, s.Cluster, id.Namespace, id.Name, types.MergePatchType, patch, options)
		if err == nil {
			s.Follower.Add(rollout.Target{ID: id, Action: action, UID: scaled.UID, Generation: scaled.Generation})
		}
		return err
	})
}

// verdictOnError treats a copy that is deleted between two steps like one that is deleted during a step.
func verdictOnError(deployment canarycopy.Deployment, err error) (*rollout.Result, error) {
	if !apierrors.IsNotFound(err) {
		return nil, err
	}
	problem := health.Problem{Object: deployment.ID(), Severity: health.SeverityError, Reason: reasonDeleted}
	return &rollout.Result{Verdict: rollout.Failed, Problems: []health.Problem{problem}}, nil
}

// reasonDeleted is a follower's for an object that someone else has deleted.
const reasonDeleted = "Deleted"

// aboutOriginals rewrites the problems of copies, which are gone by the time that anyone reads them.
func (c *Canary) aboutOriginals(problems []health.Problem) []health.Problem {
	problems = slices.Clone(problems)
	for i := range problems {
		problem := &problems[i]
		for _, config := range c.Config {
			problem.Message = strings.ReplaceAll(problem.Message, config.Object.GetName(), config.Original.Name)
			problem.Hint = strings.ReplaceAll(problem.Hint, config.Object.GetName(), config.Original.Name)
		}
		at := slices.IndexFunc(c.Deployments, func(deployment canarycopy.Deployment) bool { return deployment.ID() == problem.Object })
		if at < 0 {
			continue
		}
		switch {
		case problem.Reason == reasonDeleted:
			problem.Message = "its copy was deleted"
			problem.Hint = "Another run that changes the Deployment removes a canary that is under way. See who did, before you try again."
		case lacksRoom(*problem):
			problem.Hint = "The canary's pods run beside the stable ones, and need room of their own. Make room, or use smaller steps."
		case strings.Contains(problem.Hint, problem.Object.Name):
			problem.Hint = ""
		}
		problem.Object = c.Deployments[at].Original
		problem.Message = "in its canary, " + problem.Message
	}
	return problems
}
