package notify

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
)

func receiverOf(t *testing.T, entry string) (r Receiver) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(entry), &r); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestTheFlag(t *testing.T) {
	for value, want := range map[string]string{
		"https://HOOKS.slack.com/services/hunter2":   "slack",
		"https://hooks.slack.com.example/hunter2":    "cloudevents",
		"https://a.example/?key=hunter2":             "cloudevents",
		"https://a.example/?key=":                    "cloudevents",
		"slack=https://chat.example/hooks/hunter2":   "slack",
		"cloudevents=https://hooks.slack.com/hunter": "cloudevents",
		"github":                             "github",
		"gitlab=https://git.example/api/v4":  "gitlab",
		"":                                   "the URL is empty",
		"github=":                            "the URL is empty",
		"slack":                              "the receiver has no url",
		"hunter=https://a.example":           "the format must be",
		"hooks.slack.com/hunter2":            "the URL is not valid",
		"nats://a.example/hunter2":           "the URL is not valid",
		"https://a.example/%hunter2":         "the URL is not valid",
		"https://a.example/hunter2\r\nX: y.": "the URL is not valid",
	} {
		r, err := ParseFlag(value)
		got := r.Format
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) || strings.Contains(got, "hunter") {
			t.Errorf("%q: got %s, want %s", value, got, want)
		}
	}
}

func TestBadEntries(t *testing.T) {
	for entry, want := range map[string]string{
		`{format: slack, url: {env: A}, secret: hunter2}`:    "secret applies only",
		`{url: {env: A}, context: a}`:                        "apply only to the formats github and gitlab",
		`{format: github, repository: a/b/c}`:                "repository must be",
		`{format: gitlab, repository: a/../b}`:               "repository must be",
		`{url: "https://a.example", secret: "hunter2!"}`:     "must be base64",
		`{url: "https://a.example", token: "hunter2\nX: y"}`: "a character that HTTP does not allow",
	} {
		_, err := New([]Receiver{receiverOf(t, entry)}, Options{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %s", entry, err, want)
		}
	}
}

// This test only makes addresses, and sends nothing to them.
func TestWhereAStatusGoes(t *testing.T) {
	for _, c := range []struct{ entry, source, commit, variables, want string }{
		{"{format: github}", "https://github.com/acme/shop.git", commitID, "", "https://api.github.com/repos/acme/shop/statuses/" + commitID},
		{"{format: github}", "git@github.com:acme/shop.git", commitID, "GITHUB_REPOSITORY=a/b", "https://api.github.com/repos/acme/shop/"},
		{"{format: gitlab}", "ssh://git@gitlab.com:22/a/b/c/", commitID, "", "https://gitlab.com/api/v4/projects/a%2Fb%2Fc/"},
		{"{format: github}", "", commitID, "GITHUB_API_URL=https://h.example/v3 GITHUB_REPOSITORY=a/b", "https://h.example/v3/repos/a/b/"},
		{"{format: gitlab}", "file:///r", commitID, "CI_API_V4_URL=https://h.test CI_PROJECT_PATH=a/b", "https://h.test/projects/a%2Fb/"},
		{"{format: gitlab, url: 'https://h.example/v4', repository: '17'}", "", commitID, "", "https://h.example/v4/projects/17/"},
		{"{format: github}", "https://h.example/acme/shop", commitID, "", "the source is not on github.com"},
		{"{format: github}", "", commitID, "", "the repository is not known"},
		{"{format: github, repository: a/b}", "", commitID + "-dirty", "", "the input has uncommitted changes"},
		{"{format: github, repository: a/b}", "", "1a2b3c4", "", "the commit's full hash is not known"},
		{"{format: github, repository: a/b}", "", "sha256:" + strings.Repeat("a", 64), "", "<nil>"},
	} {
		t.Run("", func(t *testing.T) {
			for variable := range strings.FieldsSeq(c.variables) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, value)
			}
			report := reportOf()
			report.Source, report.Commit.ID = c.source, c.commit
			got, err := receiverOf(t, c.entry).statusURL(report)
			if !strings.HasPrefix(got+fmt.Sprint(err), c.want) {
				t.Errorf("%+v: got %q, %v", c, got, err)
			}
		})
	}
}

func TestAnArtifactsStatusGoesToItsCommit(t *testing.T) {
	report := reportOf()
	report.Source, report.Commit.ID, report.Commit.Revision = "oci://ghcr.io/acme/config:v1", "sha256:"+strings.Repeat("a", 64), commitID
	got, err := receiverOf(t, "{format: github, url: 'https://h.example', repository: a/b}").statusURL(report)
	if got != "https://h.example/repos/a/b/statuses/"+commitID {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAStatusUnderGitHubActionsNeedsNoSettings(t *testing.T) {
	api := serve(t, gitHubAPI)
	for name, value := range map[string]string{
		"API_URL": api.URL + "/api/v3", "REPOSITORY": "acme/shop", "TOKEN": token, "SERVER_URL": api.URL, "RUN_ID": "7",
	} {
		t.Setenv("GITHUB_"+name, value)
	}
	report := reportOf(good("web"))
	report.Name = "web"
	send(t.Context(), t, Options{}, report, Receiver{Format: gitHub}, Receiver{Format: gitHub})
	contains(t, api.only(t).Raw, `"context":"landfall/production/web"`, `"target_url":"`+api.URL+`/acme/shop/actions/runs/7"`)
}

func TestOnlyWhatCanPassIsTriedAgain(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		answers []int
		want    string
	}{
		{[]int{429, 502, 200}, ""},
		{[]int{500, 500, 503}, "notify: receiver 1 (cloudevents) was not told: 503 Service Unavailable"},
		{[]int{404}, "notify: receiver 1 (cloudevents) was not told: 404 Not Found"},
	} {
		var ids []string
		m := serve(t, func(_ *http.Request, body gjson.Result) (int, string) {
			ids = append(ids, body.Get("id").Str)
			return c.answers[min(len(ids), len(c.answers))-1], ""
		})
		got := send(t.Context(), t, Options{}, reportOf(good("web")), Receiver{URL: text(m.URL)})
		if _, requests := m.take(); got != c.want || requests != len(c.answers) || ids[0] != ids[len(ids)-1] {
			t.Errorf("%v: %q after the events %v", c.answers, got, ids)
		}
	}
}

func TestABadReceiverCostsAWarningThatGivesNothingAway(t *testing.T) {
	t.Parallel()
	elsewhere := serve(t, slackAPI)
	for want, handler := range map[string]http.HandlerFunc{
		"EOF":  func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"dial": nil,
		"307": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere.URL+r.URL.Path, http.StatusTemporaryRedirect)
		},
		"403": func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, fmt.Sprint("http://", r.Host, r.RequestURI, r.Header.Get("Authorization"), "\n::error::x"), http.StatusForbidden)
		},
		"429": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusTooManyRequests)
		},
	} {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		address := server.URL
		if handler == nil {
			// A closed server's port could be taken by another test meanwhile. Nothing can listen on port 0.
			address = "http://127.0.0.1:0"
		}
		working := serve(t, slackAPI)
		got := send(t.Context(), t, Options{}, reportOf(good("web")),
			Receiver{Format: slack, URL: text(address + slackPath), Token: text(token)}, Receiver{Format: slack, URL: text(working.URL + slackPath)})
		contains(t, got, "receiver 1 (slack) was not told", want)
		for _, secret := range []string{token, "s3cr3t", "T01234567", strings.TrimPrefix(address, "http://"), "\n"} {
			if strings.Contains(got, secret) {
				t.Errorf("the warning has %q: %s", secret, got)
			}
		}
		working.only(t)
	}
	if _, requests := elsewhere.take(); requests > 0 {
		t.Error("a redirect was followed")
	}
}

func TestASilentReceiverIsGivenUpOn(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer server.Close()
	var warning string
	n, err := New([]Receiver{{URL: text(server.URL)}}, Options{Warn: func(text string) { warning = text }})
	if err != nil || n.limit != 5*time.Second {
		t.Fatal(n, err)
	}
	n.limit = 50 * time.Millisecond
	n.Send(t.Context(), reportOf(good("web")))
	contains(t, warning, "no answer in 50ms")
}

func TestWhatARepositoryMayAskFor(t *testing.T) {
	m := serve(t, func(*http.Request, gjson.Result) (int, string) { return http.StatusOK, "" })
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "url"), []byte(m.URL+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{
		"HOOK": m.URL, "OTHER": m.URL, "KEY": signingKey, "GITHUB_TOKEN": token, "GITHUB_API_URL": m.URL, "GITHUB_REPOSITORY": "acme/shop",
		"GITLAB_TOKEN": token, "CI_API_V4_URL": m.URL, "CI_PROJECT_PATH": "acme/shop",
	} {
		t.Setenv(name, value)
	}
	places := map[string]Options{
		"deploy": {Dir: dir},
		"sync":   {Dir: dir, Untrusted: true},
		"agent":  {Dir: dir, Untrusted: true, Limits: &Limits{Variables: []string{"HOOK", "KEY", "GITHUB_TOKEN"}}},
	}
	for entry, allowed := range map[string]string{
		"{url: {env: HOOK}, format: slack}":            "deploy sync agent",
		"{url: {env: HOOK}, token: own}":               "deploy sync agent",
		"{format: github}":                             "deploy sync agent",
		"{format: github, token: {env: GITHUB_TOKEN}}": "deploy sync agent",
		"{format: gitlab}":                             "deploy sync",
		"{url: {env: OTHER}}":                          "deploy sync",
		"{url: 'URL'}":                                 "deploy sync",
		"{format: github, url: 'URL', token: own}":     "deploy sync",
		"{format: github, token: own}":                 "deploy sync",
		"{url: {file: url}}":                           "deploy",
		"{url: {env: HOOK}, token: {file: url}}":       "deploy",
		"{url: 'URL', token: {env: KEY}}":              "deploy",
		"{url: {env: HOOK}, token: {env: KEY}}":        "deploy",
		"{url: {env: HOOK}, secret: {env: KEY}}":       "deploy",
		"{format: github, url: 'URL'}":                 "deploy",
		"{format: github, url: {env: HOOK}}":           "deploy",
		"{format: github, token: {env: KEY}}":          "deploy",
		"{format: github, repository: acme/other}":     "deploy",
		"{format: github, context: ci}":                "deploy",
		"{url: {env: NOT_SET_HERE}}":                   "",
	} {
		for place, options := range places {
			warning := send(t.Context(), t, options, reportOf(good("web")), receiverOf(t, strings.ReplaceAll(entry, "URL", m.URL)))
			_, requests := m.take()
			if want := strings.Contains(allowed, place); want != (requests == 1) || want != (warning == "") || strings.Contains(warning, m.URL) {
				t.Errorf("%s in %s: %d requests, and the warning %q", entry, place, requests, warning)
			}
		}
	}
}

func TestARenewedTokenIsUsed(t *testing.T) {
	t.Parallel()
	api, dir := serve(t, gitHubAPI), t.TempDir()
	write := func(content string) {
		if err := os.WriteFile(filepath.Join(dir, "token"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("expired")
	entry := "{format: github, url: '" + api.URL + "/api/v3/repos/acme/shop', token: {file: token}}"
	n, err := New([]Receiver{receiverOf(t, entry)}, Options{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	write(token)
	n.limit = 3 * time.Minute
	n.Send(t.Context(), reportOf(good("web")))
	api.only(t)
}
