package client

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/internal/agent/job"
)

func TestGivingUpOnASubmissionSaysWhetherTheJobMayRun(t *testing.T) {
	const hangUp = 0
	for status, mayRun := range map[int]bool{hangUp: true, 503: true, 504: true, 429: false, 422: false} {
		ctx, interrupt := context.WithCancel(t.Context())
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			interrupt()
			if status == hangUp {
				panic(http.ErrAbortHandler)
			}
			w.WriteHeader(status)
		}))
		t.Cleanup(server.Close)
		c, err := New(server.URL, "token", nil)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := c.Submit(ctx, job.Spec{}); err == nil || errors.Is(err, ErrLostSight) != mayRun {
			t.Errorf("after %d: got %v", status, err)
		}
	}
}

func TestATokenGoesInClearOnlyToLoopback(t *testing.T) {
	for address, allowed := range map[string]bool{
		"http://127.0.0.1:8443": true, "http://[::1]:8443": true, "http://localhost": true, "https://agent.example.com/landfall/": true,
		"http://agent.example.com": false, "http://192.0.2.1": false, "http://localhost.example.com": false,
		"http://127.0.0.1@example.com":      false,
		"https://user:password@example.com": false, "agent.example.com:8443": false, "": false,
	} {
		if _, err := New(address, "token", nil); (err == nil) != allowed {
			t.Errorf("%q: got %v", address, err)
		}
	}
}

func TestAnAgentThatKnowsNoCommitGetsTheJobWithoutIt(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "commit") {
			http.Error(w, `{"detail": "commit: unexpected property", "reason": "invalid"}`, http.StatusUnprocessableEntity)
			return
		}
		_, _ = io.WriteString(w, `{"id": "accepted"}`)
	}))
	t.Cleanup(server.Close)
	c, err := New(server.URL, "token", nil)
	if err != nil {
		t.Fatal(err)
	}
	var spec job.Spec
	spec.Commit = "abc"
	if accepted, err := c.Submit(t.Context(), spec); err != nil || accepted.ID != "accepted" {
		t.Errorf("got %+v, %v", accepted, err)
	}
}
