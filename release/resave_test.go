package release_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestASaveThatWasCancelledAndArrivedCanBeMadeAgain(t *testing.T) {
	f := newFixture(t)
	relay := f.relay()
	revision := &record.Revision{Head: record.Head{Release: "shop", Namespace: f.namespace, Number: 1}}
	// The first save creates the head, and the second replaces it.
	for _, status := range []record.Status{record.Pending, record.Healthy} {
		revision.Status = status
		ctx, cancel := context.WithCancel(t.Context())
		relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == http.MethodGet || !strings.Contains(r.URL.Path, "/secrets") || ctx.Err() != nil {
				next.ServeHTTP(w, r)
				return
			}
			next.ServeHTTP(httptest.NewRecorder(), r)
			cancel()
			<-r.Context().Done()
		})
		if record.Save(ctx, f.cluster, revision) == nil {
			t.Fatal("the save was not cancelled")
		}
		f.must(record.Save(t.Context(), f.cluster, revision))
		heads := sandboxtest.Must(record.Heads(t.Context(), f.cluster, f.namespace, "shop"))(t)
		if stored := sandboxtest.Must(record.Load(t.Context(), f.cluster, heads[0]))(t); stored.Status != status {
			t.Errorf("the record is %s, want %s", stored.Status, status)
		}
	}
	stranger := &record.Revision{Head: record.Head{Release: "shop", Namespace: f.namespace, Number: 1, Status: record.Failed}}
	if err := record.Save(t.Context(), f.cluster, stranger); err == nil || !strings.Contains(err.Error(), "someone else") {
		t.Errorf("another run's save of the same revision gave %v", err)
	}
}
