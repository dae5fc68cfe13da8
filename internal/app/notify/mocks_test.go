package notify

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// TestMain keeps the tests from the real services. Whatever is not for loopback ends at a proxy, and fails the run.
func TestMain(m *testing.M) {
	sandboxtest.LeaveCI()
	var strays atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		strays.Add(1)
		w.WriteHeader(http.StatusForbidden)
	}))
	for name, value := range map[string]string{"HTTP_PROXY": proxy.URL, "HTTPS_PROXY": proxy.URL, "NO_PROXY": "localhost"} {
		_ = os.Setenv(name, value)
	}
	code := m.Run()
	if strays.Load() > 0 {
		fmt.Println("a test tried to reach a host other than loopback")
		code = 1
	}
	os.Exit(code)
}

const (
	token      = "token-5b1c0e7d"
	signingKey = "whsec_c2lnbmluZy1rZXktb2YtdGhlLXRlc3Q="
	slackPath  = "/services/T01234567/B01234567/s3cr3tS3cr3tS3cr3t"
)

// service is what a real one would answer to a request.
type service func(r *http.Request, body gjson.Result) (status int, answer string)

type mock struct {
	URL string

	mu       sync.Mutex
	requests int
	accepted []gjson.Result
}

func serve(t *testing.T, answer service) *mock {
	m := &mock{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		m.mu.Lock()
		defer m.mu.Unlock()
		m.requests++
		status, text := http.StatusBadRequest, "invalid_payload"
		if r.Method == http.MethodPost && json.Valid(body) && utf8.Valid(body) {
			status, text = answer(r, gjson.ParseBytes(body))
		}
		if status < 300 {
			m.accepted = append(m.accepted, gjson.ParseBytes(body))
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, text)
	}))
	t.Cleanup(server.Close)
	m.URL = server.URL
	return m
}

// take returns the bodies that were accepted since the last call, and how many requests there were.
func (m *mock) take() (accepted []gjson.Result, requests int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	accepted, requests, m.accepted, m.requests = m.accepted, m.requests, nil, 0
	return accepted, requests
}

func (m *mock) only(t *testing.T) gjson.Result {
	t.Helper()
	accepted, requests := m.take()
	if len(accepted) != 1 {
		t.Fatalf("%d of %d requests were accepted, want 1", len(accepted), requests)
	}
	return accepted[0]
}

func longer(value gjson.Result, most int) bool { return utf8.RuneCountInString(value.Str) > most }

func isJSON(r *http.Request) bool { return r.Header.Get("Content-Type") == "application/json" }

func isLink(value gjson.Result) bool {
	return !value.Exists() || regexp.MustCompile(`^https?://[^/]`).MatchString(value.Str)
}

// slackAPI is an incoming webhook, with the limits of Block Kit.
func slackAPI(r *http.Request, body gjson.Result) (int, string) {
	blocks := body.Get("blocks").Array()
	isBad := func(block gjson.Result) bool {
		text := block.Get("text")
		return block.Get("type").Str != "section" || text.Get("text").Str == "" || longer(text.Get("text"), 3000) ||
			!slices.Contains([]string{"plain_text", "mrkdwn"}, text.Get("type").Str)
	}
	switch {
	case r.URL.Path != slackPath:
		return http.StatusNotFound, "no_service"
	case !isJSON(r):
		return http.StatusBadRequest, "invalid_payload"
	case body.Get("text").Str == "" && len(blocks) == 0:
		return http.StatusBadRequest, "no_text"
	case longer(body.Get("text"), 40_000):
		return http.StatusBadRequest, "msg_too_long"
	case len(blocks) > 50 || slices.ContainsFunc(blocks, isBad):
		return http.StatusBadRequest, "invalid_blocks"
	}
	return http.StatusOK, "ok"
}

// gitHubAPI is "Create a commit status" on an Enterprise Server that has acme/shop.
func gitHubAPI(r *http.Request, body gjson.Result) (int, string) {
	sha, found := strings.CutPrefix(r.URL.EscapedPath(), "/api/v3/repos/acme/shop/statuses/")
	switch {
	case r.UserAgent() == "":
		return http.StatusForbidden, "Request forbidden by administrative rules"
	case r.Header.Get("Authorization") != "Bearer "+token:
		return http.StatusUnauthorized, `{"message":"Bad credentials"}`
	case !found:
		return http.StatusNotFound, `{"message":"Not Found"}`
	case sha != commitID:
		return http.StatusUnprocessableEntity, `{"message":"No commit found for SHA"}`
	case !slices.Contains([]string{"error", "failure", "pending", "success"}, body.Get("state").Str),
		longer(body.Get("description"), 140), longer(body.Get("context"), 255), !isLink(body.Get("target_url")),
		strings.ContainsFunc(body.Get("description").Str+body.Get("context").Str, func(r rune) bool { return utf8.RuneLen(r) == 4 }):
		return http.StatusUnprocessableEntity, `{"message":"Validation Failed"}`
	}
	return http.StatusCreated, "{}"
}

// gitLabAPI is "Set commit pipeline status" on a server that has acme/web/shop.
func gitLabAPI(r *http.Request, body gjson.Result) (int, string) {
	switch {
	case cmp.Or(r.Header.Get("Private-Token"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")) != token:
		return http.StatusUnauthorized, `{"message":"401 Unauthorized"}`
	case r.URL.EscapedPath() != "/api/v4/projects/acme%2Fweb%2Fshop/statuses/"+commitID:
		return http.StatusNotFound, `{"message":"404 Not Found"}`
	case !isJSON(r), !slices.Contains([]string{"pending", "running", "success", "failed", "canceled", "skipped"}, body.Get("state").Str),
		longer(body.Get("description"), 255), longer(body.Get("name"), 255), longer(body.Get("target_url"), 255), !isLink(body.Get("target_url")):
		return http.StatusBadRequest, `{"message":"400 Bad request"}`
	}
	return http.StatusCreated, "{}"
}

// eventAPI takes a signed CloudEvent in the structured mode, of the size that every intermediary must forward.
func eventAPI(r *http.Request, body gjson.Result) (int, string) {
	verifier, _ := standardwebhooks.NewWebhook(signingKey)
	_, timeErr := time.Parse(time.RFC3339, body.Get("time").Str)
	switch {
	case verifier.Verify([]byte(body.Raw), r.Header) != nil:
		return http.StatusUnauthorized, "bad signature"
	case r.Header.Get("Content-Type") != "application/cloudevents+json":
		return http.StatusUnsupportedMediaType, ""
	case len(body.Raw) > 64_000:
		return http.StatusRequestEntityTooLarge, ""
	case body.Get("specversion").Str != "1.0", body.Get("id").Str == "", body.Get("source").Str == "", body.Get("type").Str == "",
		timeErr != nil, body.Get("subject").Exists() && body.Get("subject").Str == "":
		return http.StatusBadRequest, "not a CloudEvent"
	}
	return http.StatusAccepted, ""
}
