package release_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

func TestWhatGoesWithItsNamespaceOrCRDIsCreatedAgain(t *testing.T) {
	for container, input := range map[string][]string{
		"ns/NS-going": {namespace("NS-going"), in("NS-going", stays)},
		widgetCRDName: {widgetCRD(""), in("NS", widget("v1", "size: 1"))},
	} {
		t.Run(container, func(t *testing.T) {
			f := newFixture(t)
			f.removeLater(container)
			f.apply(shopFast, input...)
			f.edit(container, `{"metadata":{"finalizers":["example.com/slow"]}}`)
			f.remove(container)
			options := shopFast
			options.Progress = func(event rollout.Event) {
				if strings.Contains(event.Message, "deletion to finish") {
					f.eventually("the server's own finalizer to finish", func() bool {
						return !strings.Contains(f.kubectl("", "get", f.text(container), "-o", "jsonpath={.metadata.finalizers}"), "cleanup")
					})
					f.edit(container, `{"metadata":{"finalizers":null}}`)
				}
			}
			for _, object := range f.apply(options, input...).Objects {
				if object.Action != created {
					t.Errorf("%s is %s", object.ID.Short(), object.Action)
				}
			}
			f.kubectl(input[1], "get", "-f", "-", "-n", "")
		})
	}
}

func TestAnOperatorThatFailsIsTheVerdictRatherThanItsMissingKind(t *testing.T) {
	f := newFixture(t)
	f.sandbox.NeedKubelet(t)
	operator := deployment("operator", 1, badImage)
	f.fail(release.Options{}, operator) // so that a slow kubelet does not race the timeout
	operator = strings.Replace(operator, "metadata: {", "metadata: {labels: {changed: again}, ", 1)
	result := f.fail(release.Options{Policy: rollout.Policy{Timeout: 80 * time.Second}}, operator, widget("v1", ""))
	if result.Problems[0].Reason != "InvalidImageName" || result.Objects[1].Message != "not written" {
		t.Errorf("%+v", result)
	}
}

func TestARunThatStopsHalfWayHasAVerdict(t *testing.T) {
	f := newFixture(t)
	result, err := f.try(release.Options{SkipPreflight: true}, stays, deployment("web", -1, "a"), deployment("api", -1, "a"))
	if err == nil || result == nil || result.Verdict != rollout.Failed ||
		len(result.Problems) != 2 || result.Problems[1].Object.Name != "api" {
		t.Errorf("got %+v and %v, want a failure that names both objects", result, err)
	}
}

func TestDeletingItsOwnNamespaceOutlastsTheLockInIt(t *testing.T) {
	f := newFixture(t)
	name := f.text("NS-own")
	f.removeLater("ns/" + name)
	relay := f.relay()
	f.cluster = f.cluster.InNamespace(name)
	f.apply(shopFast, namespace(name), stays)
	f.edit("ns/"+name, `{"metadata":{"finalizers":["example.com/slow"]}}`)
	lockGone := make(chan struct{})
	noteLockGone := sync.OnceFunc(func() { close(lockGone) })
	relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodPut || !strings.Contains(r.URL.Path, "/leases/") {
			next.ServeHTTP(w, r)
			return
		}
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, r)
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = w.Write(answer.Body.Bytes())
		if answer.Code != http.StatusOK {
			noteLockGone()
		}
	})
	ended := make(chan error, 1)
	go func() {
		result, err := release.Delete(t.Context(), f.cluster, release.Options{Name: "shop", DeleteData: true})
		if err == nil && result.Verdict != rollout.Healthy {
			err = fmt.Errorf("verdict %s", result.Verdict)
		}
		ended <- err
	}()
	select {
	case <-lockGone:
	case err := <-ended:
		t.Fatalf("the deletion ended before its Namespace had gone: %v", err)
	}
	f.edit("ns/"+name, `{"metadata":{"finalizers":null}}`)
	f.must(<-ended)
}
