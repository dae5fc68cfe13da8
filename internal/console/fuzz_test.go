package console

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func FuzzSessionCookie(f *testing.F) {
	f.Add("token", "landfall-0=AAAA; landfall-1=")
	f.Add(strings.Repeat("t", cookieBytes), `landfall-7="`)
	sessions := newSessions(make([]byte, 32))
	f.Fuzz(func(t *testing.T, token, header string) {
		request := httptest.NewRequest(http.MethodGet, "/", nil)
		request.Header.Set("Cookie", header)
		if found, ok := sessions.of(request); ok {
			t.Errorf("the cookie %q signs in as %+v", header, found)
		}
		token = string([]rune(token[:min(len(token), cookieBytes)]))
		response := httptest.NewRecorder()
		request.Header.Del("Cookie")
		sessions.begin(response, request, token)
		for _, cookie := range response.Result().Cookies() {
			request.AddCookie(cookie)
		}
		if found, ok := sessions.of(request); !ok || found.Token != token {
			t.Errorf("%q came back as %q, %t", token, found.Token, ok)
		}
	})
}

func FuzzOwnPath(f *testing.F) {
	for _, seed := range []string{
		"/release?name=a#b", "//example.com", `/\example.com`, "/\t/example.com", "/%2Fexample.com/é", "https://example.com",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, target string) {
		// A browser drops tabs and line ends, and reads a backslash as a slash.
		path := strings.NewReplacer("\t", "", "\n", "", "\r", "", `\`, "/").Replace(ownPath(target))
		if !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") {
			t.Errorf("%q leads to %q, on another site", target, path)
		}
	})
}

func FuzzObjectID(f *testing.F) {
	for _, seed := range []string{"apps/Deployment/shop/web", "/Secret/../a", "/Pod/a/b/exec", "/Node//%2e%2e"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		id, err := parseID(text)
		escapesPath := id.Name == ".." || strings.ContainsAny(id.Namespace, "./%") || strings.ContainsAny(id.Name, "/%")
		if err == nil && (id.String() != text || escapesPath) {
			t.Errorf("%q is taken as %#v", text, id)
		}
	})
}
