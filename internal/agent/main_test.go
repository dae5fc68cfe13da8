package agent_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMain(m *testing.M) {
	agenttest.ServeNATSIfAsked()
	sandboxtest.Main(m)
}

var check = agenttest.Check

// api is one caller's way to one agent.
type api struct {
	*testing.T
	url, token string
}

func (a api) open(method, path string, body any, header ...string) (*http.Response, error) {
	data, isRaw := body.([]byte)
	if !isRaw && body != nil {
		data, _ = json.Marshal(body)
	}
	ctx, cancel := context.WithTimeout(a.Context(), 3*time.Minute)
	a.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, method, a.url+path, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if a.token != "" {
		request.Header.Set("Authorization", "Bearer "+a.token)
	}
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	return http.DefaultClient.Do(request)
}

func (a api) call(method, path string, body any, header ...string) (status int, answer string) {
	a.Helper()
	response, err := a.open(method, path, body, header...)
	check(a, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	check(a, err)
	return response.StatusCode, string(text)
}

func (a api) want(status int, method, path string, body any, header ...string) string {
	a.Helper()
	got, answer := a.call(method, path, body, header...)
	if got != status {
		a.Fatalf("%s %s: got %d, want %d: %s", method, path, got, status, answer)
	}
	return answer
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	check(t, json.Unmarshal([]byte(text), &value))
	return value
}

func (a api) submit(spec job.Spec, header ...string) job.Job {
	a.Helper()
	return decode[job.Job](a.T, a.want(http.StatusAccepted, "POST", "/api/v1/jobs", spec, header...))
}

type event struct{ id, name, data string }

// follow opens a stream, and returns a function that reads its next event, or an empty one at its end.
func (a api) follow(path string, header ...string) (next func() event) {
	a.Helper()
	response, err := a.open("GET", path, nil, header...)
	check(a, err)
	a.Cleanup(func() { _ = response.Body.Close() })
	if response.StatusCode != http.StatusOK {
		a.Fatalf("GET %s: %s", path, response.Status)
	}
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, 1<<24)
	return func() event {
		fields := map[string]string{}
		for lines.Scan() {
			name, value, _ := strings.Cut(lines.Text(), ": ")
			fields[name] = value
			if name == "" && fields["event"] != "" {
				return event{fields["id"], fields["event"], fields["data"]}
			}
		}
		check(a, lines.Err())
		return event{}
	}
}

// end follows a job to its result.
func (a api) end(accepted job.Job) job.Job {
	a.Helper()
	for next := a.follow("/api/v1/jobs/" + accepted.ID + "/events"); ; {
		if e := next(); e.name == "result" {
			return decode[job.Job](a.T, e.data)
		} else if e.name != "progress" {
			a.Fatalf("the stream of job %s ended with %+v", accepted.ID, e)
		}
	}
}

func (a api) succeed(spec job.Spec) job.Job {
	a.Helper()
	ended := a.end(a.submit(spec))
	if ended.State != job.Succeeded {
		a.Fatalf("the %s job is %s: %+v %s", spec.Type, ended.State, ended.Error, ended.Result)
	}
	return ended
}

func applying(namespace, release, content string) job.Spec {
	return job.Spec{Type: job.Apply, Namespace: namespace, Release: release, Manifests: []job.Manifest{{Content: content}}}
}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
