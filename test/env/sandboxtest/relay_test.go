package sandboxtest

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	typed "k8s.io/client-go/kubernetes/typed/core/v1"
)

// relayed is a namespace's Secrets, reached directly and through a relay, with a watch through the relay.
type relayed struct {
	*Relay
	direct, through typed.SecretInterface
	events          <-chan watch.Event
}

func newRelayed(t *testing.T) relayed {
	t.Parallel()
	c := Shared(t)
	namespace := c.Namespace(t)
	r := relayed{Relay: c.Relay(t), direct: c.Client().CoreV1().Secrets(namespace)}
	r.through = kubernetes.NewForConfigOrDie(r.Config()).CoreV1().Secrets(namespace)
	watcher, err := r.through.Watch(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	check(t, err)
	t.Cleanup(watcher.Stop)
	r.events = watcher.ResultChan()
	return r
}

func createSecret(t *testing.T, secrets typed.SecretInterface, name string) error {
	_, err := secrets.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	return err
}

func (r relayed) expectSilence(t *testing.T) {
	t.Helper()
	check(t, createSecret(t, r.direct, "unseen"))
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if _, err := r.through.List(ctx, metav1.ListOptions{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a request on a silent link: got %v", err)
	}
	select {
	case event := <-r.events:
		t.Errorf("a watch on a silent link: got %v", event)
	default:
	}
}

func TestRelayStreamsAndRecords(t *testing.T) {
	r := newRelayed(t)
	check(t, createSecret(t, r.through, "a"))
	if event := <-r.events; event.Type != watch.Added {
		t.Errorf("got %v", event)
	}
	if got := r.Requests(); len(got) != 2 || !got[0].Watch || got[1].Watch || got[1].Method != http.MethodPost {
		t.Errorf("got %+v, want a watch and a POST", got)
	}
	r.Reset()
	if len(r.Requests()) != 0 {
		t.Errorf("after Reset: got %+v", r.Requests())
	}
}

func TestRelayCut(t *testing.T) {
	r := newRelayed(t)
	r.Cut()
	for range r.events { // until the watch breaks
	}
	if err := createSecret(t, r.through, "a"); err == nil {
		t.Error("a request passed a cut link")
	}
	r.Restore()
	check(t, createSecret(t, r.through, "a"))
}

func TestRelayStall(t *testing.T) {
	r := newRelayed(t)
	r.Stall()
	r.expectSilence(t)
	r.Restore()
	if event := <-r.events; event.Type != watch.Added {
		t.Errorf("after Restore: got %v", event)
	}
}

func TestRelayAbandon(t *testing.T) {
	r := newRelayed(t)
	r.Abandon()
	r.expectSilence(t)
	Shared(t).Kubectl(t, "", "--kubeconfig", r.Kubeconfig(), "get", "--raw", "/version")
}

func TestRelayLosesAReply(t *testing.T) {
	r := newRelayed(t)
	r.Intercept(func(_ http.ResponseWriter, req *http.Request, next http.Handler) {
		next.ServeHTTP(httptest.NewRecorder(), req)
		panic(http.ErrAbortHandler)
	})
	if err := createSecret(t, r.through, "a"); err == nil {
		t.Error("the reply arrived")
	}
	r.Intercept(nil)
	if err := createSecret(t, r.through, "a"); !apierrors.IsAlreadyExists(err) {
		t.Errorf("got %v, want the first write to have succeeded", err)
	}
}
