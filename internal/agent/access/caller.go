package access

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/kube"
)

// Caller is an authenticated user.
type Caller struct {
	Identity
	// Cluster acts as the user, so the cluster's RBAC decides what it can read and change.
	Cluster *kube.Cluster

	authority *Authority
	recheck   func(context.Context) error // nil without a token
}

// Right is something that RBAC can allow. An empty namespace means all, and an empty name any.
type Right struct {
	Verb, Group, Resource, Subresource, Namespace, Name string
}

// May asks the cluster whether the caller has a right. The answer is cached for [Freshness].
func (c *Caller) May(ctx context.Context, right Right) (bool, error) {
	type question struct {
		who   string
		right Right
	}
	who, _ := json.Marshal(c.Identity) // strings always encode
	key := question{string(who), right}
	if allowed, found := c.authority.rights.Get(key); found {
		return allowed.(bool), nil
	}
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	// The caller asks about themselves, so the answer is about exactly the identity that their jobs run as.
	review, err := kube.Create(ctx, c.Cluster, &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: right.Verb, Group: right.Group, Resource: right.Resource, Subresource: right.Subresource,
			Namespace: right.Namespace, Name: right.Name,
		}},
	}, kube.WriteOptions{})
	if err != nil {
		return false, fmt.Errorf("check the rights of %s: %w", c.Name, err)
	}
	c.authority.rights.Add(key, review.Status.Allowed, Freshness)
	return review.Status.Allowed, nil
}

// WhileValid returns a context that ends, with the reason as its cause, once the caller's token has expired or been
// revoked, or could not be checked for a minute. Use it for anything that outlasts a request.
func (c *Caller) WhileValid(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if c.recheck != nil {
		go func() { cancel(c.awaitLapse(ctx)) }()
	}
	return ctx, func() { cancel(nil) }
}

func (c *Caller) awaitLapse(ctx context.Context) error {
	for vouched := time.Now(); delay.For(ctx, Freshness/5); {
		switch err := c.recheck(ctx); {
		case err == nil:
			vouched = time.Now()
		case errors.Is(err, ErrUnauthenticated), time.Since(vouched) > time.Minute:
			return err
		}
	}
	return nil
}
