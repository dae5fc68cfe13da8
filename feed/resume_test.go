package feed_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/tidwall/gjson"

	"github.com/landfall-dev/landfall/feed"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestRestartReportsWhatHappenedUnderTheSameIDs(t *testing.T) {
	p, r := shared(t)
	options := p.options("cm")
	options.AfterStart = true
	p.put("cm", "x1", "", "")
	r.run(t, p.cluster, options)()
	// The twin is what a crash leaves if the changes below were delivered but never stored.
	twin := newRecorder()
	twin.values = maps.Clone(r.values)

	p.put("cm", "x2", "", "")
	p.put("cm", "x2", "", `"data":{"a":"1"}`)
	p.remove("cm", "x2")
	p.remove("cm", "x1")
	want := []string{"ADD x2", "UPDATE x2 /data/a", "DELETE x2", "DELETE x1"}
	stop := r.run(t, p.cluster, options)
	twin.run(t, p.cluster, options)
	first, second, ids := r.expect(t, want...), twin.expect(t, want...), map[string]bool{}
	for i := range first {
		ids[first[i].ID], ids[second[i].ID] = true, true
	}
	if len(ids) != len(want) {
		t.Errorf("%d ids for %d changes that were each reported twice", len(ids), len(want))
	}

	stop()
	r.run(t, p.cluster, options)
	p.put("cm", "x3", "", "")
	r.expect(t, "ADD x3")
}

func TestAKindThatArrivesBetweenRunsCameAfterTheStart(t *testing.T) {
	p, r := shared(t)
	options := p.options(p.widgets())
	options.AfterStart = true
	r.run(t, p.cluster, options)()
	p.define("v1", "")
	p.put(p.widgets(), "x1", "", "")
	r.run(t, p.cluster, options)
	p.put(p.widgets(), "x2", "", "")
	r.expect(t, "ADD x1", "ADD x2")
}

func TestChangedOptionsOnAnOldStore(t *testing.T) {
	p, r := shared(t)
	other := newPlace(t, p.sandbox)
	var names []string
	for i := range 25 { // enough to be looked up by one list
		names = append(names, fmt.Sprint("x", 10+i))
		p.put("cm", names[i], "", "")
	}
	each := func(format string) (lines []string) {
		for _, name := range names {
			lines = append(lines, fmt.Sprintf(format, name))
		}
		return lines
	}
	wide, narrow := p.options("cm"), p.options("configmaps")
	narrow.Selector.Labels = "tier=web"
	r.run(t, p.cluster, wide)()
	first := r.expect(t, each("ADD %s")...)
	r.run(t, p.cluster, narrow)()
	r.expect(t, each("DELETE %s inferred left")...)
	r.run(t, p.cluster, wide)()
	if again := r.expect(t, each("ADD %s inferred")...); again[0].ID == first[0].ID {
		t.Error("an object's return has the id of its first ADD, so a consumer would drop it as a repeat")
	}

	other.put("cm", "x-other", "", "")
	wide.Namespaces = append(wide.Namespaces, other.namespace)
	r.run(t, p.cluster, wide)()
	r.expect(t, "ADD x-other")
	r.run(t, p.cluster, p.options("cm"))
	p.put("cm", "x-last", "", "")
	r.expect(t, "DELETE x-other inferred left", "ADD x-last")
}

func TestSecretValuesAreNeverStoredOrReported(t *testing.T) {
	p, r := shared(t)
	const applied = "/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration"
	set := func(key, value string) {
		p.put("secret", "x1", fmt.Sprintf(`"annotations":{"kubectl.kubernetes.io/last-applied-configuration":%q}`, value),
			fmt.Sprintf(`"stringData":{%q:%q}`, key, value))
	}
	options := p.options("secrets")
	options.SecretKey = []byte("kept elsewhere")
	set("a", "hunter2-one")
	stop := r.run(t, p.cluster, options)
	set("b", "hunter2-two")
	set("a", "hunter2-three")
	r.expect(t, "ADD x1", "UPDATE x1 /data/b "+applied, "UPDATE x1 /data/a "+applied)

	stop()
	set("b", "hunter2-four")
	stop = r.run(t, p.cluster, options)
	r.expect(t, "UPDATE x1 /data/b "+applied)

	// Without the key, nothing stored can tell one value from another.
	stop()
	options.SecretKey = nil
	set("b", "hunter2-five")
	stop = r.run(t, p.cluster, options)
	r.expect(t, "UPDATE x1 /data/a /data/b "+applied)
	stop()

	all, err := json.Marshal(r.changes)
	check(t, err)
	for _, value := range r.values {
		plain, _ := s2.Decode(nil, value[1:]) // only the objects are compressed
		all = append(append(all, value...), plain...)
	}
	encoded := base64.StdEncoding.EncodeToString([]byte("hunter"))
	if text := string(all); strings.Contains(text, "hunter") || strings.Contains(text, encoded) || !strings.Contains(text, `{"/data/a":"`) {
		t.Errorf("want digests and no values in:\n%s", text)
	}

	options.RevealSecrets = true
	revealed := newRecorder()
	revealed.run(t, p.cluster, options)()
	if added := revealed.expect(t, "ADD x1")[0]; !strings.Contains(string(added.Object), encoded) {
		t.Errorf("no value in %s", added.Object)
	}
	options.RevealSecrets = false
	revealed.run(t, p.cluster, options)
	set("a", "other")
	if update := revealed.expect(t, "UPDATE x1 /data/a "+applied)[0]; strings.Contains(string(update.OldObject), encoded) {
		t.Errorf("an earlier run's value is in %s", update.OldObject)
	}
}

func TestBrokenLinksLoseNothing(t *testing.T) {
	p, r := shared(t)
	relay := p.sandbox.Relay(t)
	options := p.options("cm")
	options.Silence = 2 * time.Second
	r.run(t, connect(t, relay.Config()), options)
	for _, fault := range []func(){relay.Cut, relay.Stall} {
		interruptions := r.count(feed.Interrupted)
		fault()
		p.put("cm", "x1", "", "")
		p.remove("cm", "x1")
		sandboxtest.Eventually(t, "the fault to be noticed", func() bool { return r.count(feed.Interrupted) > interruptions })
		relay.Restore()
		r.expect(t, "ADD x1", "DELETE x1")
	}
}

func TestANamespaceThatBecomesForbiddenStopsNoOther(t *testing.T) {
	p, r := shared(t)
	other, relay, options := newPlace(t, p.sandbox), p.sandbox.Relay(t), p.options("cm")
	options.Namespaces, options.Silence = []string{p.namespace, other.namespace}, 3*time.Second
	r.run(t, connect(t, relay.Config()), options)
	other.put("cm", "x1", "", "")
	r.expect(t, "ADD x1")
	relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, other.namespace) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
	sandboxtest.Eventually(t, "the refusal", func() bool { return r.count(feed.Interrupted) > 0 })
	p.put("cm", "x2", "", "")
	r.expect(t, "ADD x2")
	other.remove("cm", "x1")
	relay.Intercept(nil)
	r.expect(t, "DELETE x1")
}

func TestRestartedAndRebuiltCluster(t *testing.T) {
	t.Parallel()
	p := newPlace(t, sandboxtest.Private(t))
	p.namespace = "default"
	// The second watcher may not read kube-system, which tells one cluster from another.
	relay := p.sandbox.Relay(t)
	relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Path == "/api/v1/namespaces/kube-system" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
	admin, confined, live := newRecorder(), newRecorder(), newRecorder()
	p.put("cm", "x1", "", "")
	p.put("cm", "x2", "", "")
	stop := admin.run(t, p.cluster, p.options("cm"))
	live.run(t, p.cluster, p.options("cm"))
	stop()
	p.remove("cm", "x1")
	live.expect(t, "ADD x1", "ADD x2", "DELETE x1")

	p.sandbox.RestartAPIServer(t)
	p.put("cm", "x2", "", `"data":{"a":"1"}`)
	sandboxtest.Eventually(t, "the watch to go on", func() bool { return live.count(feed.Reported) == 4 })
	stop = admin.run(t, p.cluster, p.options("cm"))
	last := admin.expect(t, "ADD x1", "ADD x2", "UPDATE x2 /data/a inferred", "DELETE x1 inferred")[2]
	sandboxtest.Eventually(t, "the list to end", func() bool { return admin.count(feed.Watching) == 3 })
	stop()
	confined.run(t, connect(t, relay.Config()), p.options("cm"))()
	confined.expect(t, "ADD x2")

	// The new cluster overtakes the old one's versions, so it would serve a watch from them.
	p.sandbox.Rebuild(t)
	p.put("cm", "x2", "", "")
	for i := 0; ; i++ {
		p.put("cm", "filler", "", fmt.Sprintf(`"data":{"i":"%d"}`, i))
		list, err := p.cluster.REST().Get().AbsPath("/api/v1/namespaces").DoRaw(t.Context())
		check(t, err)
		old, _ := strconv.ParseInt(gjson.GetBytes(last.Object, "metadata.resourceVersion").Str, 10, 64)
		if gjson.GetBytes(list, "metadata.resourceVersion").Int() > old+100 {
			break
		}
	}
	admin.run(t, p.cluster, p.options("cm"))
	confined.run(t, connect(t, relay.Config()), p.options("cm"))
	admin.expect(t, "DELETE x2 inferred", "ADD x2 inferred")
	confined.expect(t, "DELETE x2 inferred", "ADD x2 inferred")
	sandboxtest.Eventually(t, "the running watch to see the new cluster", func() bool { return live.count(feed.Reported) == 6 })
}
