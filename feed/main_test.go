package feed_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/landfall-dev/landfall/feed"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, config *rest.Config) *kube.Cluster {
	t.Helper()
	cluster, err := kube.ConnectContext(t.Context(), config)
	check(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

// place is a namespace to write in, as the administrator.
type place struct {
	t         *testing.T
	sandbox   *sandboxtest.Cluster
	cluster   *kube.Cluster
	namespace string
}

func newPlace(t *testing.T, sandbox *sandboxtest.Cluster) place {
	return place{t, sandbox, connect(t, sandbox.Config()), sandbox.Namespace(t)}
}

func (p place) resource(kind string) (resource *kube.Resource) {
	p.t.Helper()
	sandboxtest.Eventually(p.t, "the kind "+kind, func() bool {
		resource, _ = p.cluster.ResourceNamed(p.t.Context(), kind)
		return resource != nil
	})
	return resource
}

// put creates an object, or merges into it. The body is JSON without the outer braces.
func (p place) put(kind, name, metadata, body string) {
	p.t.Helper()
	r := p.resource(kind)
	object := fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"metadata":{%s}%s}`, r.GroupVersion(), r.Kind,
		strings.TrimSuffix(fmt.Sprintf(`"name":%q,%s`, name, metadata), ","), strings.TrimSuffix(","+body, ","))
	err := p.cluster.REST().Patch(types.MergePatchType).AbsPath(r.Path(p.namespace, name)).Body([]byte(object)).Do(p.t.Context()).Error()
	if err != nil {
		err = p.cluster.REST().Post().AbsPath(r.Path(p.namespace, "")).SetHeader("Content-Type", "application/json").
			Body([]byte(object)).Do(p.t.Context()).Error()
	}
	check(p.t, err)
}

func (p place) remove(kind, name string) {
	p.t.Helper()
	check(p.t, p.cluster.REST().Delete().AbsPath(p.resource(kind).Path(p.namespace, name)).Do(p.t.Context()).Error())
}

// widgets names a kind of this place's own.
func (p place) widgets() string { return "widgets." + p.namespace + ".example.com" }

// define installs the kind. To change its note ends its watches and its history, for a real 410.
func (p place) define(version, note string) {
	p.t.Helper()
	p.put("crd", p.widgets(), "", fmt.Sprintf(`"spec":{"group":"%s.example.com","scope":"Namespaced",
"names":{"plural":"widgets","kind":"Widget"},
		"versions":[{"name":%q,"served":true,"storage":true,"selectableFields":[{"jsonPath":".colour"}],"schema":{"openAPIV3Schema":
		{"type":"object","description":%q,"properties":{"colour":{"type":"string"},"size":{"type":"integer"}}}}}]}`, p.namespace, version, note))
	path := p.resource("crd").Path("", p.widgets())
	p.t.Cleanup(func() { p.cluster.REST().Delete().AbsPath(path).Do(context.Background()) })
	sandboxtest.Eventually(p.t, "the kind to be served", func() bool {
		return p.cluster.REST().Get().AbsPath("/apis", p.namespace+".example.com", version, "widgets").Do(p.t.Context()).Error() == nil
	})
}

// loseHistory returns once the server refuses to watch from the version of a change.
func (p place) loseHistory(since feed.Change) {
	p.t.Helper()
	p.define("v1", "changed")
	sandboxtest.Eventually(p.t, "the history to go", func() bool {
		body, _ := p.cluster.REST().Get().AbsPath("/apis", p.namespace+".example.com", "v1", "widgets").Param("watch", "true").
			Param("resourceVersion", gjson.GetBytes(since.Object, "metadata.resourceVersion").Str).Param("timeoutSeconds", "1").DoRaw(p.t.Context())
		return strings.Contains(string(body), `"code":410`)
	})
}

// recorder is a store that also keeps the changes and the notices.
type recorder struct {
	mu      sync.Mutex
	values  map[string][]byte
	changes []feed.Change
	notices map[feed.NoticeType]int
	read    int
}

func newRecorder() *recorder {
	return &recorder{values: map[string][]byte{}, notices: map[feed.NoticeType]int{}}
}

func (r *recorder) Load(_ context.Context, prefix string) (map[string][]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	found := maps.Clone(r.values)
	maps.DeleteFunc(found, func(key string, _ []byte) bool { return !strings.HasPrefix(key, prefix) })
	return found, nil
}

func (r *recorder) Commit(_ context.Context, change *feed.Change, writes map[string][]byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if change != nil {
		r.changes = append(r.changes, *change)
	}
	maps.Copy(r.values, writes)
	maps.DeleteFunc(r.values, func(_ string, value []byte) bool { return value == nil })
	return nil
}

func (r *recorder) count(notice feed.NoticeType) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.notices[notice]
}

// run returns once the watch is under way in every namespace, or waits for its kind.
func (r *recorder) run(t *testing.T, cluster *kube.Cluster, options feed.Options) (stop func()) {
	t.Helper()
	watching, waiting := r.count(feed.Watching), r.count(feed.Waiting)
	options.Notify = func(notice feed.Notice) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.notices[notice.Type]++
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := feed.Resume(ctx, cluster, options, r); !errors.Is(err, context.Canceled) {
			t.Errorf("the watch ended: %v", err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	sandboxtest.Eventually(t, "the watch to start", func() bool {
		return t.Failed() || r.count(feed.Watching) >= watching+max(1, len(options.Namespaces)) || r.count(feed.Waiting) > waiting
	})
	return stop
}

// expect waits for the next changes, each written as "UPDATE name /path inferred left".
func (r *recorder) expect(t *testing.T, want ...string) (next []feed.Change) {
	t.Helper()
	var got []string
	defer func() {
		if !slices.Equal(got, want) {
			t.Fatalf("got  %q\nwant %q", got, want)
		}
	}()
	sandboxtest.Eventually(t, "changes", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		next, got = r.changes[r.read:min(len(r.changes), r.read+len(want))], nil
		for _, change := range next {
			got = append(got, summary(change))
		}
		return len(got) == len(want) || !slices.Equal(got, want[:len(got)])
	})
	r.read += len(next)
	return next
}

func summary(change feed.Change) string {
	words := []string{string(change.Type), change.Subject.Name}
	for _, field := range change.Changes {
		if field.Path != "/metadata/generation" {
			words = append(words, field.Path)
		}
	}
	if change.Inferred {
		words = append(words, "inferred")
	}
	if change.LeftFilter {
		words = append(words, "left")
	}
	return strings.Join(words, " ")
}
