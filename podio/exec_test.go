package podio_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/gorilla/websocket"
	"go.uber.org/goleak"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/podio"
)

type writerFunc func([]byte) error

func (w writerFunc) Write(data []byte) (int, error) { return len(data), w(data) }

type countingConn struct {
	net.Conn
	writes *atomic.Int32
}

func (c countingConn) Write(data []byte) (int, error) {
	c.writes.Add(1)
	return c.Conn.Write(data)
}

func shell(script string) []string { return []string{"sh", "-c", script} }

func TestExec(t *testing.T) {
	sandbox, direct := onKubelet(t)
	pod := template(container("proxy", "sleep 3600"), container("app", "sleep 3600"))
	pod.Annotations = map[string]string{"kubectl.kubernetes.io/default-container": "app"}
	web := deploy(t, direct, 1, pod)

	for _, protocol := range []string{"websocket", "spdy"} {
		t.Run(protocol, func(t *testing.T) {
			relay := sandbox.Relay(t)
			relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if upgrade := strings.ToLower(r.Header.Get("Upgrade")); upgrade != "" && !strings.HasPrefix(upgrade, protocol) {
					http.Error(w, "this proxy passes only "+protocol, http.StatusBadRequest)
					return
				}
				next.ServeHTTP(w, r)
			})
			cluster := connect(t, relay.Config(), web.Namespace)
			before := goleak.IgnoreCurrent()
			testStreams(t, cluster, web)
			testTerminal(t, cluster, web)
			testCutShort(t, cluster, web)

			err := podio.Exec(t.Context(), cluster, web, podio.ExecOptions{
				Command: shell("echo started; sleep 3600"), Stdout: writerFunc(func([]byte) error { relay.Cut(); return nil }),
			})
			if !errors.Is(err, podio.ErrNoExitCode) {
				t.Errorf("a lost connection gave %v", err)
			}
			relay.Close()
			goleak.VerifyNone(t, before)
		})
	}

	t.Run("a short command gets no ping that could cross its exit code", func(t *testing.T) {
		var writes atomic.Pointer[atomic.Int32] // It counts on the newest connection, which is the command's.
		config := sandbox.Config()
		config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			count := new(atomic.Int32)
			writes.Store(count)
			return countingConn{conn, count}, err
		}
		var counts []int32
		began := time.Now()
		err := podio.Exec(t.Context(), connect(t, config, web.Namespace), web, podio.ExecOptions{
			Command: shell("echo; sleep 6; echo"),
			Stdout:  writerFunc(func([]byte) error { counts = append(counts, writes.Load().Load()); return nil }),
		})
		isShort := time.Since(began) < 25*time.Second // A busy node can make any command a long one.
		if err != nil || counts[0] == 0 || isShort && counts[0] != counts[len(counts)-1] {
			t.Errorf("got %v, and these counts of writes at the command's start and end: %v", err, counts)
		}
	})

	t.Run("a clean close without a status", func(t *testing.T) {
		relay := sandbox.Relay(t)
		relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if !strings.HasSuffix(r.URL.Path, "/exec") {
				next.ServeHTTP(w, r)
			} else if conn, err := (&websocket.Upgrader{Subprotocols: websocket.Subprotocols(r)}).Upgrade(w, r, nil); err == nil {
				_ = conn.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseNormalClosure, ""))
				_ = conn.Close()
			}
		})
		if _, _, err := podio.Output(t.Context(), connect(t, relay.Config(), web.Namespace), web, "true"); !errors.Is(err, podio.ErrNoExitCode) {
			t.Errorf("got %v, want ErrNoExitCode", err)
		}
	})

	t.Run("a handshake that is never answered", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		relay := sandbox.Relay(t)
		relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.HasSuffix(r.URL.Path, "/exec") {
				relay.Stall()
				cancel()
			}
			next.ServeHTTP(w, r)
		})
		if _, _, err := podio.Output(ctx, connect(t, relay.Config(), web.Namespace), web, "true"); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want the context's error", err)
		}
	})

	t.Run("refusals", func(t *testing.T) {
		reader := connect(t, sandbox.User(t, web.Namespace,
			rbacv1.PolicyRule{
				APIGroups: []string{"", "apps"}, Resources: []string{"pods", "deployments"}, Verbs: []string{"get", "list"},
			}), web.Namespace)
		_, _, err := podio.Output(t.Context(), reader, web, "true")
		if !errors.Is(err, kube.ErrForbidden) || !strings.Contains(err.Error(), "pods/exec") {
			t.Errorf("got %v, want a refusal of pods/exec", err)
		}
		err = podio.Exec(t.Context(), direct, web, podio.ExecOptions{Command: shell("true"), Container: "db"})
		if !errors.Is(err, kube.ErrInvalid) || !strings.Contains(err.Error(), "proxy, app") {
			t.Errorf("got %v, want the real containers", err)
		}
		_, _, err = podio.Output(t.Context(), direct, web, "no-such-program")
		if err == nil || !strings.Contains(err.Error(), "no-such-program") {
			t.Errorf("got %v, want the program named", err)
		}
		runPod(t, direct, "impostor", pod)
		deploy(t, direct, 0, pod)
		if _, _, err := podio.Output(t.Context(), direct, web, "true"); !errors.Is(err, podio.ErrNotRunning) {
			t.Errorf("got %v, want ErrNotRunning: the one pod is not the Deployment's", err)
		}
	})
}

func testStreams(t *testing.T, cluster *kube.Cluster, web manifest.ID) {
	stdout, stderr, err := podio.Output(t.Context(), cluster, web, "sh", "-c", `echo "$WHO" "$1" "$2"; echo noise >&2`, "sh", "a b&c=ü", "")
	if err != nil || string(stdout) != "app a b&c=ü \n" || string(stderr) != "noise\n" {
		t.Errorf("got %q, %q, %v", stdout, stderr, err)
	}
	var exit *podio.ExitError
	if _, _, err := podio.Output(t.Context(), cluster, web, shell("exit 42")...); !errors.As(err, &exit) || exit.Code != 42 {
		t.Errorf("got %v, want exit code 42", err)
	}
	sent, echoed := make([]byte, 1<<20), &bytes.Buffer{}
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	err = podio.Exec(t.Context(), cluster, web, podio.ExecOptions{
		Command: []string{"cat"}, Container: "proxy", Stdin: bytes.NewReader(sent), Stdout: echoed,
	})
	if err != nil || !bytes.Equal(sent, echoed.Bytes()) {
		t.Errorf("%d of %d bytes came back, with %v", echoed.Len(), len(sent), err)
	}
}

func testTerminal(t *testing.T, cluster *kube.Cluster, web manifest.ID) {
	sizes, screen := make(chan podio.Size, 2), ""
	sizes <- podio.Size{Width: 100, Height: 30}
	err := podio.Exec(t.Context(), cluster, web, podio.ExecOptions{
		Command: shell(`await() { for i in $(seq 600); do [ "$(stty size </dev/tty)" = "$1" ] && return; sleep 0.1; done; exit 1; }; ` +
			`await "30 100"; printf .; await "50 120"`),
		TTY: true, Resize: sizes,
		Stdout: writerFunc(func(data []byte) error {
			screen += string(data)
			if bytes.HasSuffix(data, []byte(".")) {
				sizes <- podio.Size{Width: 120, Height: 50}
			}
			return nil
		}),
	})
	if err != nil {
		t.Errorf("resizing: %v; the screen shows %q", err, screen)
	}
}

func testCutShort(t *testing.T, cluster *kube.Cluster, web manifest.ID) {
	broken := errors.New("the disk failed")
	err := podio.Exec(t.Context(), cluster, web, podio.ExecOptions{
		Command: []string{"cat"}, Stdin: io.MultiReader(strings.NewReader("half"), iotest.ErrReader(broken)),
	})
	if !errors.Is(err, broken) {
		t.Errorf("input that broke off gave %v", err)
	}
	err = podio.Exec(t.Context(), cluster, web, podio.ExecOptions{
		Command: shell("echo lost"), Stdout: writerFunc(func([]byte) error { return broken }),
	})
	if !errors.Is(err, broken) {
		t.Errorf("output that could not be written gave %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err = podio.Exec(ctx, cluster, web, podio.ExecOptions{
		Command: shell("echo started; sleep 3600"), Stdout: writerFunc(func([]byte) error { cancel(); return nil }),
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled context gave %v", err)
	}
}
