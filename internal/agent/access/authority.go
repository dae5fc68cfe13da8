package access

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/singleflight"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/kube"
)

const (
	// DefaultAudience is what a token must be made for, unless the agent is told otherwise.
	DefaultAudience = "landfall"
	// Freshness is how long the cluster's answer about a token or a right is cached.
	Freshness = 10 * time.Second

	cacheEntries  = 4096
	longestToken  = 16 << 10
	reviewTimeout = 10 * time.Second
)

// ErrUnauthenticated means that the cluster did not accept a token.
var ErrUnauthenticated = op.NewError(op.Unauthenticated, "the token is not valid")

// Authority checks tokens and rights with a cluster. It is safe for concurrent use.
type Authority struct {
	cluster   *kube.Cluster
	audiences []string
	// Tokens are cached by their digest, never in clear. Refused ones have a cache of their own, so that a flood of
	// bad tokens cannot evict the accepted ones.
	accepted, refused, rights *cache.LRUExpireCache
	reviewing                 singleflight.Group
}

// NewAuthority accepts tokens made for one of the audiences. With none, it accepts the API server's own tokens.
func NewAuthority(cluster *kube.Cluster, audiences []string) *Authority {
	return &Authority{
		cluster: cluster, audiences: audiences,
		accepted: cache.NewLRUExpireCache(cacheEntries),
		refused:  cache.NewLRUExpireCache(cacheEntries),
		rights:   cache.NewLRUExpireCache(4 * cacheEntries),
	}
}

// Knows reports whether a token was accepted a moment ago, so that checking it costs the cluster nothing.
func (a *Authority) Knows(token string) bool {
	_, found := a.accepted.Get(sha256.Sum256([]byte(token)))
	return found
}

// Authenticate returns the caller that a token stands for, or [ErrUnauthenticated].
// Any other error means that the cluster could not be asked.
func (a *Authority) Authenticate(ctx context.Context, token string) (*Caller, error) {
	digest := sha256.Sum256([]byte(token))
	known, found := a.accepted.Get(digest)
	if !found {
		if _, refused := a.refused.Get(digest); refused || token == "" || len(token) > longestToken {
			return nil, a.refusal()
		}
		var err error
		// The review is shared by all who present the token meanwhile, so one of them hanging up must not end it.
		known, err, _ = a.reviewing.Do(string(digest[:]), func() (any, error) { return a.admit(context.WithoutCancel(ctx), token, digest) })
		if err != nil {
			return nil, err
		}
	}
	caller := *known.(*Caller)
	caller.recheck = func(ctx context.Context) error {
		_, err := a.Authenticate(ctx, token)
		return err
	}
	return &caller, nil
}

func (a *Authority) admit(ctx context.Context, token string, digest [sha256.Size]byte) (*Caller, error) {
	identity, err := a.review(ctx, token)
	if errors.Is(err, ErrUnauthenticated) {
		a.refused.Add(digest, true, time.Second)
	}
	if err != nil {
		return nil, err
	}
	caller, err := a.As(identity)
	if err != nil {
		return nil, a.refusal()
	}
	a.accepted.Add(digest, caller, Freshness)
	return caller, nil
}

func (a *Authority) review(ctx context.Context, token string) (Identity, error) {
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	review, err := kube.Create(ctx, a.cluster, &authenticationv1.TokenReview{
		Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: a.audiences},
	}, kube.WriteOptions{})
	if err != nil {
		return Identity{}, fmt.Errorf("check the token: %w", err)
	}
	// An authenticator that knows nothing of audiences accepts the token and returns none.
	isOurs := func(audience string) bool { return slices.Contains(a.audiences, audience) }
	meant := len(a.audiences) == 0 || slices.ContainsFunc(review.Status.Audiences, isOurs)
	if !review.Status.Authenticated || !meant {
		return Identity{}, a.refusal()
	}
	user := review.Status.User
	identity := Identity{Name: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string][]string{}}
	for key, values := range user.Extra {
		identity.Extra[key] = values
	}
	return identity, nil
}

func (a *Authority) refusal() error {
	if len(a.audiences) == 0 {
		return ErrUnauthenticated
	}
	return fmt.Errorf("%w for the audience %q; make one with: kubectl create token ACCOUNT --audience %[2]s",
		ErrUnauthenticated, a.audiences[0])
}

// As returns a caller that acts as a user whom the agent was configured to trust.
func (a *Authority) As(identity Identity) (*Caller, error) {
	cluster, err := identity.Impersonate(a.cluster)
	return &Caller{Identity: identity, Cluster: cluster, authority: a}, err
}

// Self returns a caller that acts with the connection's own credentials and default namespace.
func (a *Authority) Self(ctx context.Context) *Caller {
	identity := Identity{Name: "you"}
	if review, err := kube.Create(ctx, a.cluster, &authenticationv1.SelfSubjectReview{}, kube.WriteOptions{}); err == nil {
		identity.Name = review.Status.UserInfo.Username
	}
	return &Caller{Identity: identity, Cluster: a.cluster, authority: a}
}
