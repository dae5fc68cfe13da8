package console

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/internal/agent/access"
)

func TestALongTokenSurvivesItsCookies(t *testing.T) {
	token, key := strings.Repeat("t", 16<<10), bytes.Repeat([]byte{1}, 32)
	answer, request := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
	newSessions(key).begin(answer, request, token)
	for _, cookie := range answer.Result().Cookies() {
		request.AddCookie(cookie)
		if len(cookie.String()) > 4096 {
			t.Errorf("a browser would drop a cookie of %d bytes", len(cookie.String()))
		}
	}
	if got, ok := newSessions(key).of(request); !ok || got.Token != token {
		t.Error("another replica cannot read the session")
	}
	if _, ok := newSessions(make([]byte, 32)).of(request); ok {
		t.Error("another agent accepts the session")
	}
}

func TestSigningInLeadsNowhereElse(t *testing.T) {
	for target, want := range map[string]string{
		"/jobs?before=a": "/jobs?before=a", "": "/", "jobs": "/", "https://example.com": "/", "//example.com": "/",
		`/\example.com`: "/", "/\t/example.com": "/", "javascript:1": "/", `/./\example.com`: "/",
		"/%2Fexample.com/ x": "/", "/%5Cexample.com/ x": "/%5Cexample.com/%20x", "///example.com": "/",
	} {
		if got := ownPath(target); got != want {
			t.Errorf("ownPath(%q) = %q, want %q", target, got, want)
		}
	}
}

func TestOnlyEqualRightsShareWatches(t *testing.T) {
	ann := access.Identity{Name: "ann", UID: "1", Groups: []string{"a", "b"}, Extra: map[string][]string{credentialID: {"x"}}}
	for _, c := range []struct {
		other  access.Identity
		shares bool
	}{
		{access.Identity{Name: "ann", UID: "1", Groups: []string{"b", "a"}, Extra: map[string][]string{credentialID: {"y"}}}, true},
		{access.Identity{Name: "bob", UID: "1", Groups: ann.Groups, Extra: ann.Extra}, false},
		{access.Identity{Name: "ann", UID: "2", Groups: ann.Groups, Extra: ann.Extra}, false},
		{access.Identity{Name: "ann", UID: "1", Groups: []string{"a"}, Extra: ann.Extra}, false},
		{access.Identity{Name: "ann", UID: "1", Groups: ann.Groups, Extra: map[string][]string{"scopes": {"read"}}}, false},
	} {
		if got := newViewer(ann).identity == newViewer(c.other).identity; got != c.shares {
			t.Errorf("%+v shares with %+v: %v", c.other, ann, got)
		}
	}
}
