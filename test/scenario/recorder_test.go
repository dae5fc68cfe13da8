package scenario

import (
	"context"
	"flag"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

var record = flag.Bool("record", false, "save what the cluster does in each scenario of TestRollouts, for TestReplay")

// A recording goes on for this long after the verdict, so that it still serves if a change makes the verdict later.
const recordingTail = 15 * time.Second

var watchEventTypes = map[kube.WatchEventType]string{
	kube.Listed:   "ADDED",
	kube.Added:    "ADDED",
	kube.Modified: "MODIFIED",
	kube.Deleted:  "DELETED",
}

// recorder watches a scenario's namespace. It takes the writes and the logs from landfall's own requests.
type recorder struct {
	*stage
	mu        sync.Mutex
	recording recording
	// versions holds the resource versions from before the apply. A write that returns one has changed nothing.
	versions map[string]bool
	// kinds are keyed by their plurals. The answer to a write may be bare metadata, which does not name its kind.
	kinds map[string]schema.GroupVersionKind
}

// recordIfAsked starts a recording under -record. finish saves it, unless the scenario has failed by then.
func (sc scenario) recordIfAsked(s *stage) (finish func()) {
	if !*record {
		return func() {}
	}
	r := &recorder{stage: s, recording: recording{Manifests: sc.checksum(), Namespace: s.namespace}}
	r.versions, r.kinds = map[string]bool{}, map[string]schema.GroupVersionKind{}
	objects := parse(s.T, s.fillIn(sc.deploy))
	if sc.before != "" {
		objects = append(objects, parse(s.T, s.fillIn(sc.before))...)
	}
	stopWatching := r.watch(objects)
	relay := s.cluster.Relay(s)
	relay.Intercept(r.intercept)
	s.kubeconfig = relay.Kubeconfig()
	r.mu.Lock()
	r.recording.Start = time.Now()
	r.mu.Unlock()

	return func() {
		relay.Intercept(nil)
		time.Sleep(recordingTail)
		r.mu.Lock()
		r.recording.Length = r.elapsed()
		r.mu.Unlock()
		stopWatching()
		if s.Failed() {
			return
		}
		if err := sc.saveRecording(&r.recording); err != nil {
			s.Fatal(err)
		}
	}
}

func (r *recorder) elapsed() time.Duration {
	if r.recording.Start.IsZero() {
		return 0
	}
	return time.Since(r.recording.Start)
}

// watch follows the objects' kinds and what workloads make, and returns once each is listed.
func (r *recorder) watch(objects []manifest.Object) (stop func()) {
	watched := []schema.GroupKind{kinds.Pod, kinds.Event, kinds.ReplicaSet, kinds.ControllerRevision, kinds.Service}
	for _, object := range objects {
		if kind := object.ID().GroupKind(); !slices.Contains(watched, kind) {
			watched = append(watched, kind)
		}
	}
	cluster := sandboxtest.Must(kube.Connect(r.cluster.Config()))(r)
	ctx, cancel := context.WithCancel(r.Context())
	var watching sync.WaitGroup
	stop = func() { cancel(); watching.Wait(); cluster.Close() }
	r.Cleanup(stop)
	for _, kind := range watched {
		resource := sandboxtest.Must(cluster.Resource(ctx, kind.WithVersion("")))(r)
		r.kinds[resource.Plural] = resource.GroupVersionKind
		if !resource.Namespaced {
			continue
		}
		r.recording.Resources = append(r.recording.Resources, metav1.APIResource{
			Group: resource.Group, Version: resource.Version, Kind: resource.Kind, Name: resource.Plural, Namespaced: true,
		})
		listing, listed := context.WithCancel(ctx)
		watching.Go(func() {
			defer listed()
			options := kube.WatchOptions{Namespace: r.namespace, Selector: kube.Selector{Fields: "metadata.name!=kube-root-ca.crt"}}
			err := resource.Watch(ctx, options, func(event kube.WatchEvent) error {
				if event.Type == kube.ListEnded {
					listed()
				}
				return r.addChange(resource.Plural, event)
			})
			if ctx.Err() == nil {
				r.Errorf("record %s: %v", resource.Plural, err)
			}
		})
		<-listing.Done()
	}
	return stop
}

func (r *recorder) addChange(resource string, event kube.WatchEvent) error {
	eventType, isChange := watchEventTypes[event.Type]
	if !isChange {
		return nil
	}
	var object unstructured.Unstructured
	if err := object.UnmarshalJSON(event.Object); err != nil {
		return err
	}
	object.SetManagedFields(nil)
	trimmed, err := object.MarshalJSON()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.recording.Start.IsZero() {
		r.versions[object.GetResourceVersion()] = true
	}
	r.recording.Changes = append(r.recording.Changes, change{At: r.elapsed(), Resource: resource, Type: eventType, Object: trimmed})
	return err
}

func (r *recorder) intercept(w http.ResponseWriter, request *http.Request, next http.Handler) {
	isLog := path.Base(request.URL.Path) == "log"
	if isWrite := request.Method == http.MethodPatch && !request.URL.Query().Has("dryRun"); !isWrite && !isLog {
		next.ServeHTTP(w, request)
		return
	}
	request.Header.Del("Accept-Encoding")
	reply := httptest.NewRecorder()
	next.ServeHTTP(reply, request)
	switch {
	case reply.Code >= http.StatusBadRequest:
	case isLog:
		r.addLog(request, reply.Body.String())
	default:
		r.addWrite(request, reply)
	}
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Bytes()) // landfall may have ended
}

func (r *recorder) addLog(request *http.Request, text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recording.Logs = append(r.recording.Logs, containerLog{At: r.elapsed(), URL: request.URL.RequestURI(), Text: text})
}

func (r *recorder) addWrite(request *http.Request, reply *httptest.ResponseRecorder) {
	var object unstructured.Unstructured
	if err := object.UnmarshalJSON(reply.Body.Bytes()); err != nil {
		r.Errorf("record a write: %v", err)
		return
	}
	object.SetGroupVersionKind(r.kinds[path.Base(path.Dir(request.URL.Path))])
	target := rollout.Target{
		ID: manifest.IDOf(&object), APIVersion: object.GetAPIVersion(), Action: rollout.Configured,
		UID: object.GetUID(), Generation: object.GetGeneration(), ResourceVersion: object.GetResourceVersion(),
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if reply.Code == http.StatusCreated {
		target.Action = rollout.Created
	} else if r.versions[target.ResourceVersion] {
		target.Action = rollout.Unchanged
	}
	r.recording.Writes = append(r.recording.Writes, write{At: r.elapsed(), Target: target})
}
