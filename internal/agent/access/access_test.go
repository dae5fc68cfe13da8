package access_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/test/env/agenttest"
)

var (
	check    = agenttest.Check
	ours     = []string{access.DefaultAudience}
	listPods = access.Right{Verb: "list", Resource: "pods", Namespace: "shop"}
)

func TestWhichTokensAreAccepted(t *testing.T) {
	t.Parallel()
	for _, row := range []struct {
		name, user        string
		authenticated     bool
		wanted, confirmed []string
		accepted          bool
	}{
		{"for the agent's audience", "ann", true, ours, ours, true},
		{"for the second of two audiences", "ann", true, []string{"a", "b"}, []string{"b"}, true},
		{"the API server's own, if those are wanted", "ann", true, nil, []string{"api"}, true},
		{"for another audience", "ann", true, ours, []string{"api"}, false},
		{"by an authenticator that ignores audiences", "ann", true, ours, nil, false},
		{"not authenticated", "ann", false, ours, ours, false},
		{"not authenticated, with no audience wanted", "ann", false, nil, nil, false},
		{"anonymous", "system:anonymous", true, ours, ours, false},
		{"without a name", "", true, ours, ours, false},
	} {
		reviewer, cluster := agenttest.NewReviewer(t)
		reviewer.Answer("hunter2", authenticationv1.TokenReviewStatus{
			Authenticated: row.authenticated, Audiences: row.confirmed, User: authenticationv1.UserInfo{Username: row.user},
		})
		authority := access.NewAuthority(cluster, row.wanted)
		caller, err := authority.Authenticate(t.Context(), "hunter2")
		if row.accepted && (err != nil || caller.Name != row.user) ||
			!row.accepted && (!errors.Is(err, access.ErrUnauthenticated) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%s: got %v", row.name, err)
		}
		if authority.Knows("hunter2") != row.accepted {
			t.Errorf("%s: Knows is %v", row.name, !row.accepted)
		}
		if asked := reviewer.Requests(); len(asked) != 1 || !slices.Equal(asked[0].Token.Audiences, row.wanted) {
			t.Errorf("%s: the reviews were %+v", row.name, asked)
		}
	}
}

func TestAnEmptyOrHugeTokenCostsNoReview(t *testing.T) {
	t.Parallel()
	reviewer, cluster := agenttest.NewReviewer(t)
	for _, token := range []string{"", strings.Repeat("x", 16<<10+1)} {
		_, err := access.NewAuthority(cluster, ours).Authenticate(t.Context(), token)
		if !errors.Is(err, access.ErrUnauthenticated) || len(reviewer.Requests()) > 0 {
			t.Errorf("a token of %d bytes was reviewed, or gave %v", len(token), err)
		}
	}
}

func TestWhoIsImpersonated(t *testing.T) {
	t.Parallel()
	const account = "system:serviceaccount:shop:ci"
	implied := []string{"system:serviceaccounts", "system:serviceaccounts:shop", "system:authenticated"}
	elsewhere := []string{"system:serviceaccounts", "system:serviceaccounts:blog", "system:authenticated"}
	for _, row := range []struct {
		name, user   string
		groups, want []string
	}{
		{"a person keeps their groups", "ann", []string{"dev", "ops"}, []string{"dev", "ops"}},
		{"masters is dropped", "ann", []string{access.Masters, "dev", access.Masters}, []string{"dev"}},
		{"masters is dropped with space around it", "ann", []string{" " + access.Masters + "\t"}, nil},
		{"a ServiceAccount's usual groups are left to the server", account, implied, nil},
		{"a further group names them all", account, append([]string{"dev"}, implied...), append([]string{"dev"}, implied...)},
		{"another namespace's groups are named", account, elsewhere, elsewhere},
		{"a person with a ServiceAccount's groups", "shop:ci", implied, implied},
	} {
		reviewer, cluster := agenttest.NewReviewer(t)
		user := authenticationv1.UserInfo{
			Username: row.user, UID: "7", Groups: row.groups, Extra: map[string]authenticationv1.ExtraValue{"scope": {"read"}},
		}
		reviewer.Answer("token", authenticationv1.TokenReviewStatus{Authenticated: true, User: user})
		caller, err := access.NewAuthority(cluster.InNamespace("landfall"), nil).Authenticate(t.Context(), "token")
		check(t, err)
		_, err = caller.May(t.Context(), listPods)
		check(t, err)
		header := reviewer.Requests()[1].Header
		got := fmt.Sprint(header["Impersonate-User"], header["Impersonate-Uid"], header["Impersonate-Group"], header["Impersonate-Extra-Scope"])
		if want := fmt.Sprintf("[%s] [7] %v [read]", row.user, row.want); got != want || caller.Cluster.Namespace() != "default" {
			t.Errorf("%s: got %s in the namespace %s, want %s", row.name, got, caller.Cluster.Namespace(), want)
		}
	}
}

func TestAKeyTellsUsersApart(t *testing.T) {
	t.Parallel()
	keys := map[string]bool{}
	for _, identity := range []access.Identity{
		{Name: "ci"}, {Name: "ci", UID: "1"}, {Name: "ci", UID: "2"}, {Name: "1ci"}, {Name: "i", UID: "1c"},
	} {
		if keys[identity.Key()] {
			t.Errorf("%+v has the key of another", identity)
		}
		keys[identity.Key()] = true
	}
	if !keys[access.Identity{Name: "ci", UID: "1", Groups: []string{"new"}}.Key()] {
		t.Error("a new group makes another user")
	}
}

func TestAnAnswerServesOnlyTheSameIdentityAndRight(t *testing.T) {
	t.Parallel()
	reviewer, cluster := agenttest.NewReviewer(t)
	authority := access.NewAuthority(cluster, ours)
	reviewer.Allow("ann", listPods, true)
	for _, identity := range []access.Identity{
		{Name: "ann"}, {Name: "bob"}, {Name: "ann", UID: "2"}, {Name: "ann", Groups: []string{"dev"}},
		{Name: "ann", Extra: map[string][]string{"scope": {"read"}}},
	} {
		caller, err := authority.As(identity)
		check(t, err)
		for _, right := range []access.Right{
			listPods, {Verb: "get", Resource: "pods", Namespace: "shop"}, {Verb: "list", Resource: "pods"},
			{Verb: "list", Group: "apps", Resource: "pods", Subresource: "log", Namespace: "shop", Name: "web"},
		} {
			for range 2 {
				allowed, err := caller.May(t.Context(), right)
				check(t, err)
				if allowed != (identity.Name == "ann" && right == listPods) {
					t.Errorf("%+v may %+v: %v", identity, right, allowed)
				}
			}
			if asked := reviewer.Requests(); len(asked) != 1 || asked[0].Right != right {
				t.Errorf("for %+v and %+v the reviews were %+v", identity, right, asked)
			}
		}
	}
}

func TestAFailedReviewIsNeitherARefusalNorRemembered(t *testing.T) {
	t.Parallel()
	reviewer, cluster := agenttest.NewReviewer(t)
	authority := access.NewAuthority(cluster, ours)
	reviewer.Accept("ann")
	reviewer.Allow("ann", listPods, true)
	caller, err := authority.As(access.Identity{Name: "ann"})
	check(t, err)
	for _, down := range []bool{true, false} {
		reviewer.SetDown(down)
		if _, err := authority.Authenticate(t.Context(), "ann"); (err != nil) != down || errors.Is(err, access.ErrUnauthenticated) {
			t.Errorf("with down %v the token gave %v", down, err)
		}
		if allowed, err := caller.May(t.Context(), listPods); (err != nil) != down || allowed == down {
			t.Errorf("with down %v the right gave %v, %v", down, allowed, err)
		}
	}
}

// These run on a simulated clock.
func TestWhenAnswersLapse(t *testing.T) {
	t.Parallel()
	for name, row := range map[string]struct {
		change          func(*agenttest.Reviewer)
		lasts, endsBy   time.Duration
		unauthenticated bool
	}{
		"a revoked token": {
			func(r *agenttest.Reviewer) { r.Answer("ann", authenticationv1.TokenReviewStatus{}) },
			access.Freshness - time.Second, access.Freshness + 3*time.Second, true,
		},
		"a token that is not reviewed": {func(r *agenttest.Reviewer) { r.SetDown(true) }, time.Minute, time.Minute + 2*access.Freshness, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			reviewer, cluster := agenttest.NewReviewer(t)
			reviewer.Accept("ann")
			caller, err := access.NewAuthority(cluster, ours).Authenticate(t.Context(), "ann")
			check(t, err)
			valid, cancel := caller.WhileValid(t.Context())
			defer cancel()
			row.change(reviewer)
			time.Sleep(row.lasts)
			if valid.Err() != nil {
				t.Errorf("%s ends a stream within %s", name, row.lasts)
			}
			time.Sleep(row.endsBy - row.lasts)
			if valid.Err() == nil || errors.Is(context.Cause(valid), access.ErrUnauthenticated) != row.unauthenticated {
				t.Errorf("%s gives %v after %s", name, context.Cause(valid), row.endsBy)
			}
		})
	}
	synctest.Test(t, func(t *testing.T) {
		reviewer, cluster := agenttest.NewReviewer(t)
		caller, err := access.NewAuthority(cluster, ours).As(access.Identity{Name: "ann"})
		check(t, err)
		reviewer.Allow("ann", listPods, true)
		for _, want := range []bool{true, true, false} {
			if allowed, err := caller.May(t.Context(), listPods); err != nil || allowed != want {
				t.Errorf("a revoked right is %v, %v, want %v", allowed, err, want)
			}
			reviewer.Allow("ann", listPods, false)
			time.Sleep(access.Freshness * 3 / 4)
		}
	})
}
