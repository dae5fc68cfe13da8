package kube_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestEachWayToConnectLeaksNothing(t *testing.T) {
	sandbox := sandboxtest.Shared(t)
	t.Setenv("KUBECONFIG", sandbox.Kubeconfig())
	kubeconfig := sandboxtest.Must(os.ReadFile(sandbox.Kubeconfig()))(t)
	before := goleak.IgnoreCurrent()
	for _, cluster := range []*kube.Cluster{
		sandboxtest.Must(kube.Connect(sandbox.Config()))(t),
		sandboxtest.Must(kube.ConnectKubeconfig(t.Context(), sandbox.Kubeconfig()))(t),
		sandboxtest.Must(kube.ConnectKubeconfig(t.Context(), ""))(t),
		sandboxtest.Must(kube.ConnectKubeconfigBytes(t.Context(), kubeconfig))(t),
	} {
		sandboxtest.Must(kube.Get[corev1.Service](t.Context(), cluster, "", "kubernetes"))(t)
		ctx, cancel := context.WithCancel(t.Context())
		if _, err := kube.Wait(ctx, cluster, "", "never", func(*corev1.Pod) bool { cancel(); return false }); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled wait gave %v", err)
		}
		cluster.Close()
	}
	goleak.VerifyNone(t, before)
}

func TestFailuresToConnectNameTheirCause(t *testing.T) {
	t.Parallel()
	sandbox := sandboxtest.Shared(t)
	cut, stalled := sandbox.Relay(t), sandbox.Relay(t)
	cut.Cut()
	stalled.Stall()
	for _, relay := range []*sandboxtest.Relay{cut, stalled} {
		// Only a bound on the order of magnitude: the slower of the two takes five seconds.
		ctx, cancel := context.WithTimeout(t.Context(), 25*time.Second)
		defer cancel()
		_, err := kube.ConnectContext(ctx, relay.Config())
		if !errors.Is(err, kube.ErrUnreachable) || !strings.Contains(err.Error(), relay.Config().Host) {
			t.Errorf("got %v, want ErrUnreachable and the address", err)
		}
	}
	stranger := sandbox.Config()
	stranger.BearerToken = "expired"
	if _, err := kube.Connect(stranger); !errors.Is(err, kube.ErrForbidden) {
		t.Errorf("bad credentials gave %v, want ErrForbidden", err)
	}
	if _, err := kube.ConnectKubeconfig(t.Context(), "no-such-file"); err == nil || !strings.Contains(err.Error(), "no-such-file") {
		t.Errorf("got %v, want the file named", err)
	}
}

func TestASlowServerThatStumblesTwiceIsReached(t *testing.T) {
	t.Parallel()
	relay := sandboxtest.Shared(t).Relay(t)
	var struck sync.Map
	relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if _, before := struck.LoadOrStore(r.URL.Path, true); before {
			next.ServeHTTP(w, r)
			return
		}
		if r.URL.Path == "/apis" {
			delay.For(r.Context(), 2500*time.Millisecond)
		}
		panic(http.ErrAbortHandler)
	})
	sandboxtest.Must(kube.ConnectContext(t.Context(), relay.Config()))(t).Close()
}

func TestErrorsCanBeToldApart(t *testing.T) {
	t.Parallel()
	_, cluster := inOwnNamespace(t)
	_, err := kube.Get[corev1.Secret](t.Context(), cluster, "", "none")
	var requestErr *kube.Error
	if !errors.Is(err, kube.ErrNotFound) || !apierrors.IsNotFound(err) ||
		!errors.As(err, &requestErr) || requestErr.Object.Namespace != cluster.Namespace() {
		t.Errorf("a missing object gave %#v", err)
	}
	nobody := sandboxtest.Must(cluster.Impersonate(rest.ImpersonationConfig{UserName: "nobody"}))(t)
	if _, err := kube.List[corev1.Secret](t.Context(), nobody, "", kube.Selector{}); !errors.Is(err, kube.ErrForbidden) {
		t.Errorf("got %v, want ErrForbidden", err)
	}
	for what, err := range map[string]error{
		"a path for a name": second(kube.Get[corev1.Secret](t.Context(), cluster, "", "../configmaps/a")),
		"no name":           kube.Delete[corev1.ConfigMap](t.Context(), cluster, "", "", kube.DeleteOptions{}),
		"a bad selector":    second(kube.List[corev1.Secret](t.Context(), cluster, "", kube.Selector{Labels: "a b c"})),
		"a bad object":      second(kube.Apply(t.Context(), cluster, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, kube.WriteOptions{})),
		"no kind":           second(kube.Get[struct{}](t.Context(), cluster, "", "a")),
	} {
		if !errors.Is(err, kube.ErrInvalid) {
			t.Errorf("%s gave %v, want ErrInvalid", what, err)
		}
	}
}

func second[T any](_ T, err error) error { return err }

func TestOnlyWhatIsSafeIsRepeated(t *testing.T) {
	t.Parallel()
	sandbox, direct := inOwnNamespace(t)
	relay := sandbox.Relay(t)
	cluster := connect(t, relay.Config(), direct.Namespace())
	var requests atomic.Int32
	relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch requests.Add(1) % 3 {
		case 1:
			w.WriteHeader(http.StatusTooManyRequests)
		case 2:
			next.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		default:
			next.ServeHTTP(w, r)
		}
	})
	labels := map[string]string{"made": "here"}
	sandboxtest.Must(kube.Apply(t.Context(), cluster,
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: labels}}, kube.WriteOptions{}))(t)
	_, err := kube.Create(t.Context(), cluster,
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "b", Labels: labels}}, kube.WriteOptions{})
	made := sandboxtest.Must(kube.List[corev1.ConfigMap](t.Context(), direct, direct.Namespace(), kube.Selector{Labels: "made=here"}))(t)
	if !errors.Is(err, kube.ErrUnreachable) || len(made) != 2 {
		t.Errorf("got %v and %d objects, want ErrUnreachable and 2", err, len(made))
	}

	ctx, cancel := context.WithCancel(t.Context())
	relay.Intercept(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		cancel()
		<-r.Context().Done()
	})
	if _, err := kube.Get[corev1.ConfigMap](ctx, cluster, "", "a"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}

func TestACredentialPluginThatHangsCanBeGivenUpOn(t *testing.T) {
	t.Parallel()
	held := filepath.Join(t.TempDir(), "held") // the plugin ends with the test's folder
	if err := os.WriteFile(held, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	config := rest.AnonymousClientConfig(sandboxtest.Shared(t).Config())
	config.ExecProvider = &clientcmdapi.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
		Command: "sh", Args: []string{"-c", `touch "$0.asked"; while [ -e "$0" ]; do sleep 0.1; done; exit 1`, held},
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		_, err := kube.ConnectContext(ctx, config)
		ended <- err
	}()
	sandboxtest.Eventually(t, "the plugin to run", func() bool { _, err := os.Stat(held + ".asked"); return err == nil })
	cancel()
	sandboxtest.Eventually(t, "the call to return", func() bool { return len(ended) > 0 })
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}
