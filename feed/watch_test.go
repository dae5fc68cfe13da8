package feed_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/landfall-dev/landfall/feed"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func shared(t *testing.T) (place, *recorder) {
	t.Parallel()
	return newPlace(t, sandboxtest.Shared(t)), newRecorder()
}

func (p place) options(kind string) feed.Options {
	return feed.Options{Kind: kind, Namespaces: []string{p.namespace}, Prefix: "x"}
}

func TestLifeOfAnObject(t *testing.T) {
	p, r := shared(t)
	p.put("cm", "x1", "", `"data":{"a":"1"}`)
	options := p.options("cm")
	options.Ignore = []string{"/data/noise"}
	r.run(t, p.cluster, options)
	p.put("cm", "other", "", "")
	p.put("cm", "x1", `"managedFields":[{}]`, "")
	p.put("cm", "x1", "", `"data":{"noise":"1"}`)
	p.put("cm", "x1", "", `"data":{"a":"2"}`)
	p.remove("cm", "x1")
	update := r.expect(t, "ADD x1", "UPDATE x1 /data/a", "DELETE x1")[1]
	got := fmt.Sprintf("%s %s %s %s %s %s", gjson.GetBytes(update.OldObject, "data.a"), gjson.GetBytes(update.Object, "data.a"),
		update.Changes[0].Old, update.Changes[0].New, gjson.GetBytes(update.OldObject, "kind"), update.Resource.Resource)
	if want := `1 2 "1" "2" ConfigMap configmaps`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestHeartbeatsCountOnlyIfAskedFor(t *testing.T) {
	p, quiet := shared(t)
	p.put("lease", "x1", "", `"spec":{"holderIdentity":"a","renewTime":"2026-01-01T00:00:00.000000Z"}`)
	options, all := p.options("lease"), newRecorder()
	quiet.run(t, p.cluster, options)
	options.Bookkeeping, options.Ignore = true, []string{"/metadata/managedFields"}
	all.run(t, p.cluster, options)
	p.put("lease", "x1", "", `"spec":{"renewTime":"2026-01-01T00:00:01.000000Z"}`)
	p.put("lease", "x1", "", `"spec":{"holderIdentity":"b"}`)
	quiet.expect(t, "ADD x1", "UPDATE x1 /spec/holderIdentity")
	all.expect(t, "ADD x1", "UPDATE x1 /metadata/resourceVersion /spec/renewTime")
}

func TestFilters(t *testing.T) {
	p, _ := shared(t)
	p.put("cm", "x-old", "", `"data":{"n":"1"}`)
	const hundred = "[0,1,2,3,4,5,6,7,8,9].all(a, [0,1,2,3,4,5,6,7,8,9].all(b, %s))"
	costly := fmt.Sprintf(hundred, fmt.Sprintf(hundred, fmt.Sprintf(hundred, "a + b >= 0")))
	cases := []struct {
		set      func(*feed.Options)
		want     []string
		warnings int
	}{
		{func(o *feed.Options) { o.On = []feed.Type{feed.Delete} }, []string{"DELETE x-new"}, 0},
		{func(o *feed.Options) { o.AfterStart = true }, []string{"UPDATE x-old /data/n", "ADD x-new"}, 0},
		{func(o *feed.Options) { o.Where = "type == 'UPDATE' && object.data.n > oldObject.data.n" }, []string{"UPDATE x-old /data/n"}, 0},
		{func(o *feed.Options) { o.Where = "oldObject == null && object.data.m == '1'" }, []string{"ADD x-new", "DELETE x-new"}, 1},
		{func(o *feed.Options) { o.Where = "type == 'UPDATE' ? " + costly + " : type == 'DELETE'" }, []string{"DELETE x-new"}, 1},
		{func(o *feed.Options) { o.CreatedBy = time.Now() }, []string{"ADD x-old", "UPDATE x-old /data/n", "DELETE x-old"}, 0},
	}
	var recorders []*recorder
	for _, c := range cases {
		options, r := p.options("cm"), newRecorder()
		c.set(&options)
		r.run(t, p.cluster, options)
		recorders = append(recorders, r)
	}
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) // creation times are whole seconds
	p.put("cm", "x-old", "", `"data":{"n":"2"}`)
	p.put("cm", "x-new", "", `"data":{"m":"1"}`)
	p.remove("cm", "x-new")
	p.remove("cm", "x-old")
	for i, c := range cases {
		recorders[i].expect(t, c.want...)
		if min(1, recorders[i].count(feed.Warning)) != c.warnings {
			t.Errorf("case %d gave %d warnings, want %d", i, recorders[i].count(feed.Warning), c.warnings)
		}
	}
}

func TestLeavingASelectorIsNotDeletion(t *testing.T) {
	p, r := shared(t)
	p.define("v1", "")
	options := p.options(p.widgets())
	options.Selector = kube.Selector{Labels: "tier=web", Fields: "colour=red"}
	stop := r.run(t, p.cluster, options)
	for i := range 8 {
		p.put(p.widgets(), fmt.Sprint("x", i), `"labels":{"tier":"web"}`, `"colour":"red"`)
		r.expect(t, fmt.Sprint("ADD x", i))
	}
	p.put(p.widgets(), "x0", `"labels":{"tier":"db"}`, "")
	p.put(p.widgets(), "x1", "", `"colour":"blue"`)
	p.remove(p.widgets(), "x2")
	last := r.expect(t, "DELETE x0 left", "DELETE x1 left", "DELETE x2")[2]

	stop()
	p.put(p.widgets(), "x0", `"labels":{"tier":"web"}`, "")
	p.put(p.widgets(), "x3", `"labels":{"tier":"db"}`, "")
	p.put(p.widgets(), "x4", "", `"colour":"blue"`)
	p.remove(p.widgets(), "x5")
	p.remove(p.widgets(), "x6")
	p.put(p.widgets(), "x6", `"labels":{"tier":"web"}`, `"colour":"red"`)
	p.put(p.widgets(), "x7", "", `"size":1`)
	p.put(p.widgets(), "x7", "", `"size":2`)
	p.loseHistory(last)
	r.run(t, p.cluster, options)
	r.expect(t, "ADD x0 inferred", "DELETE x6 inferred", "ADD x6 inferred", "UPDATE x7 /size inferred",
		"DELETE x3 inferred left", "DELETE x4 inferred left", "DELETE x5 inferred")
	if gaps := r.count(feed.Gap); gaps != 1 {
		t.Errorf("%d gaps, want 1", gaps)
	}
}

func TestKindComesAndGoes(t *testing.T) {
	p, r := shared(t)
	options := p.options(p.widgets())
	options.AfterStart = true
	stop := r.run(t, connect(t, p.sandbox.Config()), options)
	p.define("v1", "")
	p.put(p.widgets(), "x1", "", "")
	r.expect(t, "ADD x1")

	uninstall := func() {
		p.remove("crd", p.widgets())
		sandboxtest.Eventually(t, "the CRD to go", func() bool {
			return p.cluster.REST().Get().AbsPath(p.resource("crd").Path("", p.widgets())).Do(t.Context()).Error() != nil
		})
	}
	uninstall()
	r.expect(t, "DELETE x1")
	sandboxtest.Eventually(t, "the watch to wait again", func() bool { return r.count(feed.Waiting) == 2 })
	p.define("v2", "")
	p.cluster = connect(t, p.sandbox.Config())
	p.put("widgets.v2."+p.namespace+".example.com", "x2", "", "")
	sandboxtest.Eventually(t, "the new version to be watched", func() bool { return r.count(feed.Reported) == 3 })
	stop()
	if added := r.changes[2]; added.Type != feed.Add || added.Subject.Name != "x2" || added.Resource.Version != "v2" {
		t.Fatalf("got %s in %s", summary(added), added.Resource.Version)
	}
	r.read++

	uninstall()
	r.run(t, p.cluster, options)
	r.expect(t, "DELETE x2 inferred")
}

func (p place) eventAbout(event, configMap string) {
	p.put("events.v1.", event, "",
		fmt.Sprintf(`"involvedObject":{"apiVersion":"v1","kind":"ConfigMap","namespace":%q,"name":%q}`, p.namespace, configMap))
}

func TestAnEventIsKeptWhileTheWatchOfItsObjectIsBehind(t *testing.T) {
	p, r := shared(t)
	relay := p.sandbox.Relay(t)
	relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Query().Has("watch") && strings.HasSuffix(r.URL.Path, "/configmaps") {
			<-r.Context().Done()
			return
		}
		next.ServeHTTP(w, r)
	})
	p.put("cm", "old", `"labels":{"tier":"web"}`, "")
	p.eventAbout("x-old", "old")
	options := p.options("events.v1.")
	options.About = "tier=web"
	r.run(t, connect(t, relay.Config()), options)
	r.expect(t, "ADD x-old")
	p.put("cm", "new", `"labels":{"tier":"web"}`, "")
	p.put("cm", "db", "", "")
	p.eventAbout("x-db", "db")
	p.eventAbout("x-nonsense", "a,b=c/%")
	p.eventAbout("x-new", "new")
	p.eventAbout("x-last", "old")
	r.expect(t, "ADD x-new", "ADD x-last")
}

func TestEventsByTheLabelsOfTheirObject(t *testing.T) {
	p, r := shared(t)
	relay := p.sandbox.Relay(t)
	about := p.eventAbout
	p.put("cm", "web", `"labels":{"tier":"web"}`, "")
	p.put("cm", "db", "", "")
	about("x-db", "db")
	about("x-gone", "gone")
	about("x-web", "web")
	options := p.options("events.v1.")
	options.About = "tier=web"
	r.run(t, connect(t, relay.Config()), options)
	r.expect(t, "ADD x-web")
	for i := range 10 {
		name := fmt.Sprint("new", i)
		p.put("cm", name, `"labels":{"tier":"web"}`, "")
		about(fmt.Sprint("x-db", i), "db")
		about("x-"+name, name)
		r.expect(t, "ADD x-"+name)
	}
	p.remove("cm", "web")
	about("x-late", "web")
	r.expect(t, "ADD x-late")
	lookups := map[string]int{}
	for _, request := range relay.Requests() {
		if strings.Contains(request.Path, "configmaps") && !request.Watch {
			lookups[strings.TrimPrefix(request.Query.Get("fieldSelector"), "metadata.name=")]++
		}
	}
	// A new object is asked for if its watch is slow.
	if lookups[""] != 1 || lookups["web"]+lookups["db"] > 0 {
		t.Errorf("requests for ConfigMaps by name: %v; want one list of all, and none for what it held", lookups)
	}
}

func TestFailuresEndTheWatch(t *testing.T) {
	p, _ := shared(t)
	stranger, own := connect(t, p.sandbox.User(t, p.namespace)), errors.New("the handler's own")
	lister := connect(t, p.sandbox.User(t, p.namespace,
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"list"}}))
	for _, c := range []struct {
		cluster *kube.Cluster
		options feed.Options
		want    error
	}{
		{stranger, p.options("cm"), kube.ErrForbidden},
		{lister, p.options("cm"), kube.ErrForbidden},
		{p.cluster, feed.Options{Kind: "cm", Selector: kube.Selector{Fields: "data.a=1"}}, kube.ErrInvalid},
		{p.cluster, feed.Options{Kind: "tokenreviews"}, kube.ErrInvalid},
		{p.cluster, feed.Options{Kind: "cm", About: "a=b"}, kube.ErrInvalid},
		{p.cluster, feed.Options{Kind: "namespaces", Namespaces: []string{p.namespace}}, own},
	} {
		if err := feed.Watch(t.Context(), c.cluster, c.options, func(feed.Change) error { return own }); !errors.Is(err, c.want) {
			t.Errorf("%+v: got %v, want %v", c.options, err, c.want)
		}
	}
}
