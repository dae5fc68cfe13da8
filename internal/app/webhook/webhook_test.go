package webhook

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// These are the values that GitHub's guide to validating deliveries gives for a test.
const (
	gitHubSecret    = "It's a Secret to Everybody"
	gitHubBody      = "Hello, World!"
	gitHubSignature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
)

const signingToken = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="

// deliver takes the headers as names and values in turn.
func deliver(secret, method string, body io.Reader, headers ...string) (status int, woke bool) {
	request, answer := httptest.NewRequest(method, "/", body), httptest.NewRecorder()
	for ; len(headers) > 0; headers = headers[2:] {
		request.Header.Add(headers[0], headers[1])
	}
	Handler(secret, func() { woke = true }).ServeHTTP(answer, request)
	return answer.Code, woke
}

func signed(t *testing.T, age time.Duration, body, otherSignatures string) []string {
	signer, err := standardwebhooks.NewWebhook(signingToken)
	if err != nil {
		t.Fatal(err)
	}
	at := time.Now().Add(-age)
	signature, _ := signer.Sign("id", at, []byte(body))
	return []string{"webhook-id", "id", "webhook-timestamp", fmt.Sprint(at.Unix()), "webhook-signature", otherSignatures + signature}
}

func TestDeliveries(t *testing.T) {
	const hub, token, form = "X-Hub-Signature-256", "X-Gitlab-Token", "application/x-www-form-urlencoded"
	for name, c := range map[string]struct {
		secret, body string
		headers      []string
		want         int
	}{
		"GitHub":             {gitHubSecret, gitHubBody, []string{hub, gitHubSignature, "X-GitHub-Event", "push"}, 202},
		"a form":             {gitHubSecret, gitHubBody, []string{hub, gitHubSignature, "Content-Type", form}, 202},
		"a ping":             {gitHubSecret, gitHubBody, []string{hub, gitHubSignature, "X-GitHub-Event", "ping"}, 200},
		"an unsigned ping":   {gitHubSecret, gitHubBody, []string{"X-GitHub-Event", "ping"}, 401},
		"another body":       {gitHubSecret, gitHubBody + " ", []string{hub, gitHubSignature}, 401},
		"another secret":     {"other", gitHubBody, []string{hub, gitHubSignature}, 401},
		"half a signature":   {gitHubSecret, gitHubBody, []string{hub, gitHubSignature[:20]}, 401},
		"too large":          {gitHubSecret, strings.Repeat("x", maxBodyBytes+1), []string{hub, gitHubSignature}, 413},
		"GitLab's token":     {"token", "{}", []string{token, "token"}, 202},
		"a wrong token":      {"token", "{}", []string{token, "toke"}, 401},
		"no secret":          {"", "{}", []string{token, ""}, 404},
		"GitLab's signature": {signingToken, "{}", signed(t, 0, "{}", ""), 202},
		"two signatures":     {signingToken, "{}", signed(t, 0, "{}", "v1,b2xk "), 202},
		"two header lines":   {signingToken, "{}", append([]string{"webhook-signature", "v1,b2xk"}, signed(t, 0, "{}", "")...), 202},
		"both, signature":    {signingToken, "{}", append(signed(t, 0, "{}", ""), token, "token"), 202},
		"both, token":        {"token", "{}", append(signed(t, 0, "{}", ""), token, "token"), 202},
		"a changed body":     {signingToken, "{ }", signed(t, 0, "{}", ""), 401},
		"a replay":           {signingToken, "{}", signed(t, time.Hour, "{}", ""), 401},
		"from the future":    {signingToken, "{}", signed(t, -time.Hour, "{}", ""), 401},
	} {
		if status, woke := deliver(c.secret, "POST", strings.NewReader(c.body), c.headers...); status != c.want || woke != (c.want == 202) {
			t.Errorf("%s: got %d, woke: %v; want %d", name, status, woke, c.want)
		}
	}
	if status, woke := deliver("token", "GET", nil, token, "token"); status != 405 || woke {
		t.Errorf("GET: got %d, woke: %v", status, woke)
	}
}

func TestTheSecretRotates(t *testing.T) {
	for _, c := range []struct {
		secret string
		err    error
		want   int
	}{{"old", nil, 401}, {"new", nil, 202}, {"new\n", nil, 202}, {"\n", nil, 404}, {"new", errors.New("/private/path"), 503}} {
		request, answer := httptest.NewRequest(http.MethodPost, "/", nil), httptest.NewRecorder()
		request.Header.Set("X-Gitlab-Token", "new")
		RotatingHandler(func() (string, error) { return c.secret, c.err }, func() {}).ServeHTTP(answer, request)
		if answer.Code != c.want || strings.Contains(answer.Body.String(), "private") {
			t.Errorf("%+v: got %d %s", c, answer.Code, answer.Body)
		}
	}
}
