package podio_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gorilla/websocket"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/client-go/rest"
	clientexec "k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/landfall-dev/landfall/podio"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// dyingKubelet starts each command, and ends its streams without a status.
func dyingKubelet(started *atomic.Int32) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if websocket.IsWebSocketUpgrade(r) {
			if conn, err := (&websocket.Upgrader{Subprotocols: websocket.Subprotocols(r)}).Upgrade(w, r, nil); err == nil {
				started.Add(1)
				_ = conn.Close()
			}
			return
		}
		if _, err := httpstream.Handshake(r, w, []string{remotecommand.StreamProtocolV4Name}); err != nil {
			return
		}
		replies := make(chan (<-chan struct{}), 5)
		conn := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
			if kind := stream.Headers().Get(corev1.StreamType); kind == corev1.StreamTypeStdout || kind == corev1.StreamTypeStderr {
				replies <- replied
			}
			return nil
		})
		for range 2 { // Clients open the two output streams last, in either order.
			<-<-replies
		}
		started.Add(1)
		_ = conn.Close()
	}
}

// translate does what the API server does with version 5 of the WebSocket protocol: it runs client-go's SPDY
// executor against the kubelet, and reports success unless that returns an error.
func translate(t *testing.T, w http.ResponseWriter, r *http.Request, kubelet string) {
	conn := sandboxtest.Must((&websocket.Upgrader{Subprotocols: websocket.Subprotocols(r)}).Upgrade(w, r, nil))(t)
	defer func() { _ = conn.Close() }()
	executor := sandboxtest.Must(clientexec.NewSPDYExecutor(&rest.Config{}, http.MethodPost, sandboxtest.Must(url.Parse(kubelet))(t)))(t)
	if err := executor.StreamWithContext(r.Context(), clientexec.StreamOptions{Stdout: io.Discard, Stderr: io.Discard}); err != nil {
		t.Errorf("client-go no longer reads streams that end without a status as success: %v", err)
	}
	_ = conn.WriteMessage(websocket.BinaryMessage, append([]byte{remotecommand.StreamErr}, `{"status":"Success"}`...))
}

// The relay stands in for the way to the node, since the cluster's own kubelet serves other tests too.
func TestANodeThatIsLostDuringACommandIsNoSuccess(t *testing.T) {
	sandbox, direct := onKubelet(t)
	web := runPod(t, direct, "web", template(container("app", "sleep 3600")))
	var started atomic.Int32
	kubelet := httptest.NewServer(dyingKubelet(&started))
	defer kubelet.Close()

	for name, test := range map[string]struct {
		onlyWebSocket bool
		stdin         io.Reader
	}{
		"directly":                   {},
		"directly, with input":       {stdin: strings.NewReader("input")},
		"only WebSocket":             {onlyWebSocket: true},
		"only WebSocket, with input": {onlyWebSocket: true, stdin: strings.NewReader("input")},
	} {
		t.Run(name, func(t *testing.T) {
			started.Store(0)
			relay := sandbox.Relay(t)
			relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				switch {
				case strings.HasSuffix(r.URL.Path, "/log"):
					http.Error(w, "connection refused", http.StatusInternalServerError)
				case !strings.HasSuffix(r.URL.Path, "/exec"):
					next.ServeHTTP(w, r)
				case test.onlyWebSocket && !websocket.IsWebSocketUpgrade(r):
					http.Error(w, "this proxy passes only WebSocket", http.StatusBadRequest)
				case slices.Contains(websocket.Subprotocols(r), remotecommand.StreamProtocolV5Name):
					translate(t, w, r, kubelet.URL)
				default:
					kubelet.Config.Handler.ServeHTTP(w, r)
				}
			})
			err := podio.Exec(t.Context(), connect(t, relay.Config(), web.Namespace), web, podio.ExecOptions{
				Command: shell("migrate"), Stdin: test.stdin,
			})
			if !errors.Is(err, podio.ErrNoExitCode) || started.Load() != 1 {
				t.Errorf("got %v after %d starts, want ErrNoExitCode after one", err, started.Load())
			}
		})
	}
}
