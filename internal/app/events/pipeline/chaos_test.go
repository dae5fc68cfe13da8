package pipeline_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/landfall-dev/landfall/feed"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

var seed = flag.Uint64("seed", 1, "the seed of the chaos test")

const (
	crdPath = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	crdText = `{"apiVersion":"apiextensions.k8s.io/v1","kind":"CustomResourceDefinition","metadata":{"name":"widgets.example.com"},
		"spec":{"group":"example.com","scope":"Namespaced","names":{"plural":"widgets","kind":"Widget"},"versions":[{"name":"v1","served":true,
		"storage":true,"schema":{"openAPIV3Schema":{"type":"object","description":"%d","x-kubernetes-preserve-unknown-fields":true}}}]}}`
)

var chaosKinds = []struct{ path, head string }{
	{"/api/v1/namespaces/default/configmaps", `"apiVersion":"v1","kind":"ConfigMap"`},
	{"/apis/example.com/v1/namespaces/default/widgets", `"apiVersion":"example.com/v1","kind":"Widget"`},
}

// chaos makes random changes to objects of two kinds, which move in and out of the selector tier=web.
type chaos struct {
	t       *testing.T
	api     rest.Interface
	random  *rand.Rand
	changes int
}

// plan draws the changes at once, so that the seed decides them, and returns a function that waits for them.
func (c *chaos) plan(count int) (wait func()) {
	var lanes [4][]func() error
	for range count {
		c.changes++
		kind, n, remove := chaosKinds[c.random.IntN(2)], c.random.IntN(30), c.random.IntN(5) == 0
		name, tier := fmt.Sprint("o", n), []string{"web", "web", "web", "db"}[c.random.IntN(4)]
		body := fmt.Appendf(nil, `{%s,"metadata":{"name":%q,"labels":{"tier":%q}},"data":{"n":"%d"}}`, kind.head, name, tier, c.changes)
		lanes[n%len(lanes)] = append(lanes[n%len(lanes)], func() error {
			request := c.api.Patch(types.ApplyPatchType).Param("fieldManager", "chaos").Body(body)
			if remove {
				request = c.api.Delete()
			}
			return request.AbsPath(kind.path, name).Do(c.t.Context()).Error()
		})
	}
	var group errgroup.Group
	for _, lane := range lanes {
		group.Go(func() error {
			for _, change := range lane {
				if err := change(); err != nil && !apierrors.IsNotFound(err) {
					return err
				}
			}
			return nil
		})
	}
	return func() { check(c.t, group.Wait()) }
}

// define installs the CRD or changes its schema, which discards the kind's history.
func (c *chaos) define() {
	check(c.t, c.api.Patch(types.ApplyPatchType).AbsPath(crdPath, "widgets.example.com").Param("fieldManager", "chaos").
		Body(fmt.Appendf(nil, crdText, c.changes)).Do(c.t.Context()).Error())
	c.truth()
}

// truth returns the selected objects by subject.
func (c *chaos) truth() map[string]any {
	objects := map[string]any{}
	for i, prefix := range []string{"/ConfigMap/default/", "example.com/Widget/default/"} {
		var list []byte
		sandboxtest.Eventually(c.t, "the kind to be served", func() bool {
			var err error
			list, err = c.api.Get().AbsPath(chaosKinds[i].path).Param("labelSelector", "tier=web").DoRaw(c.t.Context())
			return err == nil
		})
		for _, item := range gjson.GetBytes(list, "items").Array() {
			objects[prefix+item.Get("metadata.name").Str] = content([]byte(item.Raw))
		}
	}
	return objects
}

// content leaves out what the items of a list lack.
func content(object json.RawMessage) any {
	return gjson.GetBytes(object, "{metadata,data}").Value()
}

func TestNothingIsLostUnderChaos(t *testing.T) {
	t.Parallel()
	t.Logf("seed %d", *seed)
	cluster, hook, state := sandboxtest.Private(t), newConsumer(t), t.TempDir()
	relay := cluster.Relay(t)
	c := &chaos{t: t, api: cluster.Client().CoreV1().RESTClient(), random: rand.New(rand.NewPCG(*seed, 0))}
	c.define()
	var watcher *process
	restart := func() {
		watcher = start(t, relay.Kubeconfig(), "watch", "configmaps,widgets", "-l", "tier=web", "--state", state, "--sink", hook.URL)
		watcher.err.await(t, "watching widgets")
	}
	caughtUp := func() {
		truth := c.truth()
		sandboxtest.Eventually(t, "the consumer's view to equal the cluster's", func() bool {
			return reflect.DeepEqual(replay(t, hook.received()), truth)
		})
	}
	midway := func(stop func()) {
		before, wait := len(hook.received()), c.plan(120)
		deliveries := before + 1 + c.random.IntN(25)
		sandboxtest.Eventually(t, "deliveries", func() bool { return len(hook.received()) >= deliveries })
		stop()
		wait()
	}
	flaky := rand.New(rand.NewPCG(*seed, 1))
	faults := []func(){
		func() { midway(watcher.kill); restart() },
		func() { midway(watcher.kill); c.define(); restart() },
		func() { midway(func() { watcher.interrupt(t) }); restart() },
		func() { midway(relay.Cut); relay.Restore() },
		func() { midway(relay.Cut); c.define(); c.plan(20)(); relay.Restore() },
		func() { midway(relay.Stall); relay.Restore() },
		func() { midway(func() { hook.answerWith(down) }); watcher.kill(); hook.answerWith(nil); restart() },
		func() {
			// A few tries fail, half of them after the consumer has taken the event.
			hook.answerWith(func(cloudEvent, int) (int, bool) {
				if draw := flaky.IntN(30); draw < 2 {
					return http.StatusInternalServerError, draw == 0
				}
				return http.StatusOK, true
			})
			midway(func() {})
			caughtUp()
			hook.answerWith(nil)
		},
	}

	restart()
	for round := range 3 {
		for _, i := range c.random.Perm(len(faults)) {
			faults[i]()
		}
		if round == 1 {
			midway(relay.Cut)
			cluster.RestartAPIServer(t)
			relay.Restore()
		}
		caughtUp()
	}

	// A clean restart repeats nothing.
	watcher.interrupt(t)
	events := hook.received()
	restart()
	cluster.Kubectl(t, `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"last","labels":{"tier":"web"}}}`, "create", "-f", "-")
	caughtUp()
	seen, counts := map[string]bool{}, map[string]int{}
	for i, event := range hook.received() {
		if seen[event.ID] && i >= len(events) {
			t.Errorf("a clean restart repeated %v", event)
		}
		counts[fmt.Sprint("repeated ", seen[event.ID])]++
		counts[fmt.Sprint(strings.Split(event.Subject, "/")[1], " inferred ", event.Data.Inferred)]++
		counts[fmt.Sprint("left ", event.Data.LeftFilter)]++
		seen[event.ID] = true
	}
	t.Logf("%d changes gave %v", c.changes, counts)
	for _, kind := range []string{"repeated true", "ConfigMap inferred true", "Widget inferred true", "left true"} {
		if counts[kind] == 0 {
			t.Errorf("the faults gave no event with %s", kind)
		}
	}
}

// replay builds a view from events alone, as a consumer that drops repeated ids would. Each event must follow from
// the one before it for that object.
func replay(t *testing.T, events []cloudEvent) map[string]any {
	t.Helper()
	view, first, versions := map[string]any{}, map[string]cloudEvent{}, map[string]int64{}
	for _, event := range events {
		if earlier, repeated := first[event.ID]; repeated {
			if !reflect.DeepEqual(earlier, event) {
				t.Fatalf("one id for two events:\n%s\n%s", earlier.Data.Object, event.Data.Object)
			}
			continue
		}
		first[event.ID] = event
		change, version := event.Data, gjson.GetBytes(event.Data.Object, "metadata.resourceVersion").Int()
		last, present := view[event.Subject]
		// An inferred DELETE has the last version known, and any other event a later one.
		order := cmp.Compare(version, versions[event.Subject])
		switch {
		case present == (change.Type == feed.Add):
			t.Fatalf("%s of %s, for which the view holds %v", change.Type, event.Subject, last)
		case order < 0 || (order == 0) != (change.Inferred && change.Type == feed.Delete):
			t.Fatalf("%s of %s at version %d comes after %d", change.Type, event.Subject, version, versions[event.Subject])
		case change.Type == feed.Update && !reflect.DeepEqual(content(change.OldObject), last):
			t.Fatalf("the old object of %s is %s, but the view holds %v", event.Subject, change.OldObject, last)
		}
		view[event.Subject], versions[event.Subject] = content(change.Object), version
		if change.Type == feed.Delete {
			delete(view, event.Subject)
		}
	}
	return view
}
