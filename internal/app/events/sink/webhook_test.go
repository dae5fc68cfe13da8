package sink_test

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/app/events/sink"
	"github.com/landfall-dev/landfall/manifest"
)

const password = "hunter2hunter2"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, options sink.Options) *sink.Remote {
	t.Helper()
	remote, err := sink.Open(options)
	check(t, err)
	t.Cleanup(remote.Close)
	return remote
}

func change(id, name string, padding int) journal.Event {
	object := manifest.ID{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: name}
	return journal.Event{
		ID: id, Type: "dev.landfall.change.add", Source: "/landfall/default", Subject: object.String(), Time: time.Now(),
		Object: object, Resource: "deployments", Data: fmt.Appendf(nil, `{"padding":%q}`, strings.Repeat("x", padding)),
	}
}

// idOf reads an event with the CloudEvents SDK.
func idOf(t *testing.T, body []byte) string {
	t.Helper()
	var event cloudevents.Event
	if err := errors.Join(json.Unmarshal(body, &event), event.Validate()); err != nil || !bytes.Contains(event.Data(), []byte("padding")) {
		t.Errorf("%s is no CloudEvent: %v", body, err)
	}
	return event.ID()
}

// fails wants an error of one class that names its cause and no credential.
func fails(t *testing.T, err, class error, cause string) {
	t.Helper()
	if err == nil || errors.Unwrap(err) != class ||
		!strings.Contains(strings.ToLower(err.Error()), cause) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v (class %v), want %q (class %v)", err, errors.Unwrap(err), cause, class)
	}
}

// trust returns the path of a file that holds a test server's certificate.
func trust(t *testing.T, server *httptest.Server) string {
	path := filepath.Join(t.TempDir(), "ca.pem")
	check(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	return path
}

func TestWebhookIsASignedCloudEvent(t *testing.T) {
	t.Parallel()
	const secret = "whsec_bm90IGEgcmVhbCBzZWNyZXQsIG9ubHkgYSB0ZXN0"
	verifier, err := standardwebhooks.NewWebhook(secret)
	check(t, err)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short body fails the signature
		if err := verifier.Verify(body, r.Header); err != nil {
			http.Error(w, err.Error(), http.StatusUnauthorized)
		}
		got := fmt.Sprint([]string{
			idOf(t, body), r.Header.Get("Webhook-Id"), r.Header.Get("Content-Type"), r.Header.Get("Authorization"), r.Header.Get("Team"),
		})
		if want := "[1 1 application/cloudevents+json Bearer token web]"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}))
	defer server.Close()
	options := sink.Options{
		URL: server.URL, Secret: secret, Token: "token", Headers: map[string]string{"Team": "web"}, TLS: &sink.TLS{CA: trust(t, server)},
	}
	check(t, open(t, options).Send(t.Context(), change("1", "web", 0)))
	options.Secret = "b3RoZXI="
	fails(t, open(t, options).Send(t.Context(), change("1", "web", 0)), nil, "no matching signature")
	options.TLS = nil
	fails(t, open(t, options).Send(t.Context(), change("1", "web", 0)), nil, "certificate")
}

func TestWebhookAnswers(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.URL.Query().Get("status"))
		_, _ = io.Copy(io.Discard, r.Body)
		if status == 0 {
			<-r.Context().Done()
			return
		}
		_, given, _ := r.BasicAuth()
		w.Header().Set("Location", "/?status=200")
		w.Header().Set("Retry-After", "7")
		http.Error(w, r.URL.Path+" "+given, status)
	}))
	defer server.Close()
	address := strings.Replace(server.URL, "//", "//user:"+password+"@", 1) + "/hunter2-in-the-path?status="
	send := func(status int, timeout time.Duration) error {
		return open(t, sink.Options{URL: address + strconv.Itoa(status), Timeout: timeout}).Send(t.Context(), change("1", "web", 0))
	}
	check(t, send(202, 0))
	for status, class := range map[int]error{
		302: nil, 307: nil, 401: nil, 404: nil, 500: nil,
		400: sink.ErrRefused, 422: sink.ErrRefused,
		413: sink.ErrTooLarge,
	} {
		fails(t, send(status, 0), class, strconv.Itoa(status))
	}
	if sendErr := new(sink.Error); !errors.As(send(429, 0), &sendErr) || sendErr.RetryAfter != 7*time.Second {
		t.Errorf("got %+v, want a retry after 7s", sendErr)
	}
	fails(t, send(0, 50*time.Millisecond), nil, "no answer in 50ms")
	server.Close()
	fails(t, send(200, 0), nil, "refused")
}

func TestBadOptionsNameNoCredential(t *testing.T) {
	t.Parallel()
	for cause, options := range map[string]sink.Options{
		"must start with":    {URL: "ftp://u:" + password + "@localhost/x"},
		"not valid":          {URL: "https://u:" + password + "/x@localhost/"},
		"base64":             {URL: "https://localhost", Secret: password + "!"},
		"does not allow":     {URL: "https://localhost", Token: password + "\nX: y"},
		"without wildcards":  {URL: "nats://" + password + "@localhost/a.>"},
		"does not apply":     {URL: "nats://localhost/a", Secret: password},
		"only tls=true":      {URL: "kafka://localhost/a?password=" + password},
		"sasl must be plain": {URL: "kafka://u:" + password + "@localhost/a"},
	} {
		_, err := sink.Open(options)
		fails(t, err, nil, cause)
	}
	a := open(t, sink.Options{URL: "https://localhost/a?key=1"})
	b := open(t, sink.Options{URL: "https://u:p@localhost/a?key=2"})
	if a.Name != b.Name {
		t.Errorf("new credentials rename %s to %s, which would abandon its backlog", a.Name, b.Name)
	}
}
