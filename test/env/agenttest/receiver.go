package agenttest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// Receiver keeps the notifications that it is sent.
type Receiver struct {
	URL string

	mu     sync.Mutex
	bodies []string
}

// StartReceiver listens on loopback until the test ends.
func StartReceiver(t testing.TB) *Receiver {
	r := &Receiver{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body) // A body that was cut off matches nothing.
		r.mu.Lock()
		defer r.mu.Unlock()
		r.bodies = append(r.bodies, string(body))
	}))
	t.Cleanup(func() {
		server.Close()
		if t.Failed() {
			t.Logf("a receiver got %q", r.Bodies())
		}
	})
	r.URL = server.URL
	return r
}

// Bodies returns all that has come so far.
func (r *Receiver) Bodies() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.bodies)
}

// Await waits for a body that holds all the texts.
func (r *Receiver) Await(t testing.TB, texts ...string) {
	t.Helper()
	hasAll := func(body string) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(body, text) })
	}
	sandboxtest.Eventually(t, "a notification with "+strings.Join(texts, ", "), func() bool { return slices.ContainsFunc(r.Bodies(), hasAll) })
}
