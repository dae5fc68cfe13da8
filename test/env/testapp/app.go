package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

type app struct {
	name   string
	crash  chan string
	caller caller

	mu sync.Mutex
	settings
	// errorDebt grows by the error rate with each request, and a request fails when it has reached a million.
	errorDebt int
	answers   map[int]int // by status
}

func newApp(name string) *app {
	return &app{
		name: name, crash: make(chan string, 1), answers: map[int]int{},
		settings: settings{
			ready: true, errorStatus: http.StatusInternalServerError, errorBody: "something went wrong",
			crashMessage: "FATAL: told to crash",
		},
	}
}

func (a *app) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", a.serveWork)
	mux.HandleFunc("/ready", a.serveReady)
	mux.HandleFunc("/metrics", a.serveMetrics)
	mux.HandleFunc("/calls", a.caller.serveCalls)
	mux.HandleFunc("/set", a.serveSet)
	mux.HandleFunc("/admit", serveAdmission)
	return mux
}

func (a *app) serveWork(w http.ResponseWriter, r *http.Request) {
	delay, dropped := a.accept()
	if dropped {
		panic(http.ErrAbortHandler) // This is how net/http lets a handler close its connection.
	}
	select {
	case <-time.After(delay):
	case <-r.Context().Done():
		return
	}
	status, body := a.answer()
	w.WriteHeader(status)
	fmt.Fprintln(w, body)
}

func (a *app) accept() (delay time.Duration, dropped bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.drop > 0 {
		a.drop--
		return 0, true
	}
	return a.delay, false
}

func (a *app) answer() (status int, body string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	status, body = http.StatusOK, a.name
	a.errorDebt += a.errorRate
	if a.errorDebt >= million {
		a.errorDebt -= million
		status, body = a.errorStatus, a.errorBody
	}
	a.answers[status]++
	return status, body
}

// makeTraffic stands in for users, so that the metrics move although nobody calls.
func (a *app) makeTraffic(perSecond int) {
	for range time.Tick(time.Second / time.Duration(perSecond)) {
		a.answer()
	}
}

func (a *app) serveReady(w http.ResponseWriter, _ *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.ready {
		http.Error(w, "not ready", http.StatusServiceUnavailable)
	}
}

func (a *app) serveMetrics(w http.ResponseWriter, _ *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	// Both series start at zero, so that a rate has data before the first error.
	answers := map[int]int{http.StatusOK: 0, a.errorStatus: 0}
	maps.Copy(answers, a.answers)
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	fmt.Fprintln(w, "# TYPE http_requests_total counter")
	for _, status := range slices.Sorted(maps.Keys(answers)) {
		fmt.Fprintf(w, "http_requests_total{code=\"%d\"} %d\n", status, answers[status])
	}
	fmt.Fprintf(w, "# TYPE queue_depth gauge\nqueue_depth %g\n", a.queueDepth)
}

// serveSet takes the names of the environment variables, in either case, as query parameters.
func (a *app) serveSet(w http.ResponseWriter, r *http.Request) {
	values := map[string]string{}
	for name, given := range r.URL.Query() {
		values[strings.ToUpper(name)] = given[0]
	}
	// A trial on an app that serves nobody finds the unknown names before anything has changed.
	unknown := maps.Clone(values)
	_ = newApp("").configure(func(name string) (string, bool) {
		delete(unknown, name)
		return "", false
	})
	if len(unknown) > 0 {
		http.Error(w, fmt.Sprintf("no such settings: %q", slices.Sorted(maps.Keys(unknown))), http.StatusBadRequest)
		return
	}
	err := a.configure(func(name string) (string, bool) {
		value, found := values[name]
		return value, found
	})
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
}

// serveAdmission is a validating webhook. It refuses an object that has the annotation "refuse", and quotes its value.
func serveAdmission(w http.ResponseWriter, r *http.Request) {
	var review struct {
		Request struct {
			UID    string
			Object struct {
				Metadata struct{ Annotations map[string]string }
			}
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	reason, refused := review.Request.Object.Metadata.Annotations["refuse"]
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]any{
		"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
		"response": map[string]any{"uid": review.Request.UID, "allowed": !refused, "status": map[string]string{"message": reason}},
	})
}
