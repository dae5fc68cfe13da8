package canary

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/k8s/canarycopy"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// createTime bounds the creation of one copy.
const createTime = 30 * time.Second

// Copies are those of a canary that has been started. They are safe for concurrent use, and a nil one does nothing.
type Copies struct {
	session *session.Session
	ref     canarycopy.Ref
	removal sync.Once
}

// Start makes the copies, which have no pods yet. They must be removed even if it returns an error.
func (c *Canary) Start(ctx context.Context, s *session.Session) (*Copies, error) {
	if c.Announce != nil {
		if err := c.Announce(c.Ref()); err != nil {
			return nil, err
		}
	}
	copies := &Copies{session: s, ref: c.Ref()}
	// The Deployments come first, since they are what the next run finds an abandoned canary by. They own the other copies,
	// which so go too if someone deletes the Deployments by hand.
	owners := map[string][]metav1.OwnerReference{}
	for _, deployment := range c.Deployments {
		made, err := create(ctx, s, deployment.Original, deployment.Object)
		if err != nil {
			return copies, err
		}
		owner := metav1.OwnerReference{APIVersion: made.GetAPIVersion(), Kind: made.GetKind(), Name: made.GetName(), UID: made.GetUID()}
		owners[made.GetNamespace()] = append(owners[made.GetNamespace()], owner)
	}
	for _, config := range c.Config {
		object := config.Object.DeepCopy()
		object.SetOwnerReferences(owners[object.GetNamespace()])
		if _, err := create(ctx, s, config.Original, object); err != nil {
			return copies, err
		}
		s.Report(rollout.Event{Type: rollout.EventAction, Object: config.ID(), Action: rollout.Created})
	}
	return copies, nil
}

func create(
	ctx context.Context, s *session.Session, original manifest.ID, object *unstructured.Unstructured,
) (made *unstructured.Unstructured, _ error) {
	resource, err := s.Cluster.Resource(ctx, object.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	err = s.WriteObject(ctx, func(ctx context.Context) (err error) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		// A request that is cancelled may still arrive, after the removal has looked for the copies.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), createTime)
		defer cancel()
		made, err = kube.Apply(ctx, resource, object, kube.WriteOptions{FieldManager: canarycopy.Manager})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("make the canary's copy of %s: %w", original.Short(), err)
	}
	return made, nil
}

// Remove deletes the copies, even if the context has ended. It returns once that is done, by this call or an earlier one.
func (c *Copies) Remove(ctx context.Context) {
	if c != nil {
		c.removal.Do(func() { Remove(ctx, c.session.Cluster, c.ref, c.session.Follower.Report) })
	}
}

// MakeRoom takes the events of the real rollout. Its pods may need the quota, the nodes or the host ports that the copies hold,
// and the copies would wait for those pods. So they go early, at the first sign of that. It does not block.
func (c *Copies) MakeRoom(ctx context.Context, event rollout.Event) {
	if event.Problem == nil || !lacksRoom(*event.Problem) {
		return
	}
	go c.removal.Do(func() {
		c.session.Infof(event.Object, "its pods need the room that the canary's have, so those go now")
		Remove(ctx, c.session.Cluster, c.ref, c.session.Follower.Report)
	})
}

func lacksRoom(problem health.Problem) bool {
	return problem.Reason == "Unschedulable" || problem.Reason == health.ReasonRefused && strings.Contains(problem.Message, "exceeded quota")
}
