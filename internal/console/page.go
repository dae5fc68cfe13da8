package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/k8s/ruleset"
	"github.com/landfall-dev/landfall/kube"
)

var errForeignForm = fmt.Errorf("%w: the form is not from this session; go back, reload the page and try again", kube.ErrForbidden)

// visit is one request of a signed-in user. A stream's visit lasts as long as the page is open.
type visit struct {
	*Console
	ctx     context.Context
	request *http.Request
	query   url.Values
	caller  *access.Caller
	session session
	viewer  *viewer
	// rules are the health rules of the graph that is being drawn.
	rules ruleset.Index
	// stale says why the page that is being made may be out of date, and lacking why an outage has left it incomplete.
	stale   string
	lacking error
}

// loader makes a page. A stream calls it again whenever something that it observed has changed.
type loader func(*visit) (*page, error)

type page struct {
	Title, Section string
	// Still is set for a page that is not streamed.
	Still bool
	// Waiting is set for a page that stands in for one that an outage keeps from being made.
	Waiting bool
	// Stale says why the page may be out of date.
	Stale string

	template string
	view     any
	status   int
	redirect string
}

func (c *Console) signedIn(load loader) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodGet && request.Header.Get("Accept") == eventStream {
			c.stream(w, request, load)
			return
		}
		v, err := c.newVisit(request)
		switch {
		case errors.Is(err, access.ErrUnauthenticated):
			target := link("/signin", "next", request.URL.RequestURI())
			if _, wasSignedIn := c.sessions.of(request); wasSignedIn {
				target += "&ended"
			}
			http.Redirect(w, request, target, http.StatusSeeOther)
			return
		case err != nil:
			// The session is good, and only its token could not be checked, so the page waits for that whatever the cause.
			c.write(w, errorPage(request, outageError{err}), nil)
			return
		}
		defer c.shares.leave(v.viewer, nil)
		if request.Method == http.MethodPost && !isOwnForm(request, v.session) {
			c.write(w, errorPage(request, errForeignForm), v)
		} else if p := v.load(load); p.redirect != "" {
			http.Redirect(w, request, p.redirect, http.StatusSeeOther)
		} else {
			c.write(w, p, v)
		}
	}
}

func (c *Console) newVisit(request *http.Request) (*visit, error) {
	caller, current, err := c.authenticate(request)
	if err != nil {
		return nil, err
	}
	return &visit{
		Console: c, ctx: request.Context(), request: request, query: request.URL.Query(),
		caller: caller, session: current, viewer: newViewer(caller.Identity),
	}, nil
}

func (v *visit) load(load loader) *page {
	v.viewer.used = map[*share]bool{}
	v.stale, v.lacking = "", nil
	p, err := v.loadUnlessLost(load)
	if isOutage(err) {
		// The load was cut short, so the shares that it did not get to are kept, with what they know.
		v.markStale(err.Error())
	} else {
		v.shares.leave(v.viewer, v.viewer.used)
	}
	if err != nil {
		p = errorPage(v.request, err)
	}
	p.Still = p.Still || v.request.Method == http.MethodPost
	p.Stale = v.stale
	return p
}

// here returns this page's URL with some parameters replaced, given as names and values. An empty value removes one.
func (v *visit) here(pairs ...string) string {
	return withQuery(v.request.URL.EscapedPath(), v.request.URL.Query(), pairs)
}

func link(path string, pairs ...string) string { return withQuery(path, url.Values{}, pairs) }

func withQuery(path string, query url.Values, pairs []string) string {
	for pair := range slices.Chunk(pairs, 2) {
		query.Set(pair[0], pair[1])
		if pair[1] == "" {
			query.Del(pair[0])
		}
	}
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}

// need fails unless the user has a right at this moment. The API server does not end a watch when its right is
// revoked, so a page must check before it shows what the watch brings.
func (v *visit) need(right access.Right) error {
	// If the check itself fails, the page stays as it is. During an outage the watch brings nothing new to protect.
	if allowed, err := v.may(right); err != nil || allowed {
		return nil
	}
	where := "in the cluster"
	if right.Namespace != "" {
		where = "in namespace " + right.Namespace
	}
	return fmt.Errorf("%w: %s may not %s %s %s", kube.ErrForbidden, v.caller.Name, right.Verb, right.Resource, where)
}

func (v *visit) may(right access.Right) (bool, error) {
	return observe(v, fmt.Sprint("right ", right), poll(access.Freshness/2, func(ctx context.Context, caller *access.Caller) (bool, error) {
		return caller.May(ctx, right)
	}))
}

func checkNamespace(namespace string) error {
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return fmt.Errorf("%w: %q is not the name of a namespace", kube.ErrInvalid, namespace)
	}
	return nil
}

func checkName(name string) error {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Errorf("%w: %q is not a valid name", kube.ErrInvalid, name)
	}
	return nil
}
