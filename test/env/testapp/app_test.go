package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func get(a *app, path string) string {
	answer := httptest.NewRecorder()
	a.handler().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
	return strings.TrimSpace(fmt.Sprint(answer.Code, " ", answer.Body))
}

func TestErrorsComeAtExactIntervals(t *testing.T) {
	for rate, want := range map[string]string{"0": "..........", "0.1": ".........x", "0.2": "....x....x", "1": "xxxxxxxxxx"} {
		a := newApp("v1")
		get(a, "/set?ERROR_STATUS=503&error_body=down&ERROR_RATE="+rate)
		got := ""
		for range 10 {
			get(a, "/ready")
			got += map[string]string{"200 v1": ".", "503 down": "x"}[get(a, "/healthz")]
		}
		if got != want {
			t.Errorf("rate %s: got %s, want %s", rate, got, want)
		}
		series := fmt.Sprintf(`http_requests_total{code="503"} %d`+"\n", strings.Count(want, "x"))
		if metrics := get(a, "/metrics"); !strings.Contains(metrics, series) {
			t.Errorf("rate %s: no %s in\n%s", rate, series, metrics)
		}
	}
}

func TestABadSettingChangesNothing(t *testing.T) {
	for _, setting := range []string{"ERROR_RATE=2", "ERROR_RATE=NaN", "ERROR_STATUS=99", "DELAY=-1s", "CRASH_AFTER=", "EROR_RATE=1"} {
		a := newApp("v1")
		name, _, _ := strings.Cut(setting, "=")
		if got := get(a, "/set?READY=false&"+setting); !strings.HasPrefix(got, "400") || !strings.Contains(got, name) {
			t.Errorf("%s: got %s", setting, got)
		}
		if got := get(a, "/ready"); got != "200" {
			t.Errorf("after %s: /ready gives %s", setting, got)
		}
	}
}

func TestFailureAndCrashComeOnTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, start := newApp("v1"), time.Now()
		get(a, "/set?FAIL_AFTER=2&CRASH_AFTER=2500ms&CRASH_MESSAGE=oops&READY=false")
		time.Sleep(time.Second)
		if work, ready := get(a, "/"), get(a, "/ready"); work != "200 v1" || ready != "503 not ready" {
			t.Errorf("after a second: got %q and %q", work, ready)
		}
		if message := <-a.crash; message != "oops" || time.Since(start) != 2500*time.Millisecond {
			t.Errorf("crashed with %q after %s", message, time.Since(start))
		}
		if got := get(a, "/"); got != "500 something went wrong" {
			t.Errorf("at the end: got %q", got)
		}
	})
}

func TestDroppedConnectionsGetNoAnswer(t *testing.T) {
	a := newApp("v1")
	server := httptest.NewServer(a.handler())
	defer server.Close()
	get(a, "/set?DROP=2")
	for i, wantAnswer := range []bool{false, false, true} {
		answer, err := server.Client().Get(server.URL)
		if err == nil {
			_ = answer.Body.Close()
		}
		if (err == nil) != wantAnswer {
			t.Errorf("request %d: got error %v", i+1, err)
		}
	}
}
