package agenttest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/kube"
)

// Reviewer is a stand-in API server, with no network. It answers TokenReviews and SelfSubjectAccessReviews as a test
// tells it to, and forbids all else. Tests use it to see what the agent asks and how it takes an answer.
// What a cluster answers is tested on a real one.
type Reviewer struct {
	mu       sync.Mutex
	tokens   map[string]authenticationv1.TokenReviewStatus
	allowed  map[grant]bool
	down     bool
	requests []Request
}

type grant struct {
	user  string
	right access.Right
}

// Request is a request that a Reviewer received.
type Request struct {
	Path string
	// Header names who was impersonated.
	Header http.Header
	// Token is set for a TokenReview, and Right for a SelfSubjectAccessReview.
	Token authenticationv1.TokenReviewSpec
	Right access.Right
}

// NewReviewer returns a Reviewer and a connection to it.
func NewReviewer(t testing.TB) (*Reviewer, *kube.Cluster) {
	t.Helper()
	r := &Reviewer{tokens: map[string]authenticationv1.TokenReviewStatus{}, allowed: map[grant]bool{}}
	config := &rest.Config{Host: "http://localhost", WrapTransport: func(http.RoundTripper) http.RoundTripper { return r }}
	cluster, err := kube.ConnectContext(t.Context(), config)
	Check(t, err)
	t.Cleanup(cluster.Close)
	return r, cluster
}

// Answer sets the answer about a token.
func (r *Reviewer) Answer(token string, status authenticationv1.TokenReviewStatus) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tokens[token] = status
}

// Accept makes a user's name their token, for the agent's audience.
func (r *Reviewer) Accept(user string) {
	r.Answer(user, authenticationv1.TokenReviewStatus{
		Authenticated: true, Audiences: []string{access.DefaultAudience}, User: authenticationv1.UserInfo{Username: user},
	})
}

// Allow sets the answer about exactly one right.
func (r *Reviewer) Allow(user string, right access.Right, allowed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.allowed[grant{user, right}] = allowed
}

// SetDown makes reviews fail.
func (r *Reviewer) SetDown(down bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.down = down
}

// Requests returns the requests since the last call, apart from those for discovery.
func (r *Reviewer) Requests() (requests []Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests, r.requests = r.requests, nil
	return requests
}

// RoundTrip answers a request.
func (r *Reviewer) RoundTrip(request *http.Request) (*http.Response, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", "application/json")
	if discover(w, request.URL.Path) {
		return w.Result(), nil
	}
	seen := Request{Path: request.URL.Path, Header: request.Header.Clone()}
	err := r.answer(w, request, &seen)
	r.requests = append(r.requests, seen)
	return w.Result(), err
}

// CloseIdleConnections keeps client-go from warning of a transport that it does not know.
func (*Reviewer) CloseIdleConnections() {}

func (r *Reviewer) answer(w http.ResponseWriter, request *http.Request, seen *Request) error {
	switch resource := path.Base(request.URL.Path); {
	case resource == "tokenreviews" && !r.down:
		var review authenticationv1.TokenReview
		if err := json.NewDecoder(request.Body).Decode(&review); err != nil {
			return err
		}
		seen.Token, review.Status = review.Spec, r.tokens[review.Spec.Token]
		return json.NewEncoder(w).Encode(review)
	case resource == "selfsubjectaccessreviews" && !r.down:
		var review authorizationv1.SelfSubjectAccessReview
		if err := json.NewDecoder(request.Body).Decode(&review); err != nil {
			return err
		}
		a := review.Spec.ResourceAttributes
		seen.Right = access.Right{
			Verb: a.Verb, Group: a.Group, Resource: a.Resource, Subresource: a.Subresource, Namespace: a.Namespace, Name: a.Name,
		}
		review.Status.Allowed = r.allowed[grant{request.Header.Get("Impersonate-User"), seen.Right}]
		return json.NewEncoder(w).Encode(review)
	case resource == "landfall-agent-default":
		key := []byte(strings.Repeat("k", 32))
		return json.NewEncoder(w).Encode(corev1.Secret{Data: map[string][]byte{"seal": key, "digest": key}})
	}
	w.WriteHeader(http.StatusForbidden)
	return json.NewEncoder(w).Encode(metav1.Status{
		TypeMeta: metav1.TypeMeta{Kind: "Status", APIVersion: "v1"},
		Status:   metav1.StatusFailure, Reason: metav1.StatusReasonForbidden, Code: http.StatusForbidden,
	})
}

func discover(w http.ResponseWriter, path string) bool {
	kinds := map[string][]string{
		"v1": {"ConfigMap", "Secret", "Node"}, "apps/v1": {"Deployment"}, "coordination.k8s.io/v1": {"Lease"},
		"authentication.k8s.io/v1": {"TokenReview"}, "authorization.k8s.io/v1": {"SelfSubjectAccessReview"},
	}
	var groups metav1.APIGroupList
	for version, kinds := range kinds {
		list := metav1.APIResourceList{GroupVersion: version}
		root := "/api/"
		if name, _, named := strings.Cut(version, "/"); named {
			only := metav1.GroupVersionForDiscovery{GroupVersion: version, Version: "v1"}
			group := metav1.APIGroup{Name: name, Versions: []metav1.GroupVersionForDiscovery{only}, PreferredVersion: only}
			groups.Groups = append(groups.Groups, group)
			root = "/apis/"
		}
		for _, kind := range kinds {
			list.APIResources = append(list.APIResources, metav1.APIResource{
				Kind: kind, Name: strings.ToLower(kind) + "s", SingularName: strings.ToLower(kind),
				Verbs:      []string{"get", "list", "watch", "create", "patch"},
				Namespaced: !slices.Contains([]string{"Node", "TokenReview", "SelfSubjectAccessReview"}, kind),
			})
		}
		if path == root+version {
			return json.NewEncoder(w).Encode(list) == nil
		}
	}
	return path == "/api" && json.NewEncoder(w).Encode(metav1.APIVersions{Versions: []string{"v1"}}) == nil ||
		path == "/apis" && json.NewEncoder(w).Encode(groups) == nil
}
