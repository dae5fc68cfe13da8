package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/tidwall/gjson"

	"github.com/landfall-dev/landfall/feed"
	"github.com/landfall-dev/landfall/internal/app/config"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/app/events/pipeline"
	"github.com/landfall-dev/landfall/internal/app/events/sink"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// rig is a pipeline in this process, on the ConfigMaps of one namespace that start with x.
type rig struct {
	t         *testing.T
	cluster   *sandboxtest.Cluster
	namespace string
	journal   *journal.Journal
	registry  *prometheus.Registry
	log       text
}

func newRig(t *testing.T, options journal.Options) *rig {
	t.Parallel()
	b := &rig{t: t, cluster: sandboxtest.Shared(t)}
	b.namespace = b.cluster.Namespace(t)
	if options.Dir == "" {
		options.Dir = t.TempDir()
	}
	var err error
	b.journal, err = journal.Open(t.Context(), options)
	check(t, err)
	t.Cleanup(b.journal.Close)
	return b
}

func (b *rig) put(name, value string) { put(b.t, b.cluster, b.namespace, name, value) }

// run returns once the pipeline is ready. Its result can be asked for again and again.
func (b *rig) run(targets ...pipeline.Target) (stop func(), result func() error) {
	cluster, err := kube.ConnectContext(b.t.Context(), b.cluster.Config())
	check(b.t, err)
	ctx, cancel := context.WithCancel(b.t.Context())
	ready := make(chan struct{})
	b.registry = prometheus.NewRegistry()
	options := pipeline.Options{
		Watches: []pipeline.Watch{{Options: feed.Options{Name: "maps", Kind: "cm", Namespaces: []string{b.namespace}, Prefix: "x"}}},
		Targets: targets, Journal: b.journal, Metrics: pipeline.NewMetrics(b.registry), Log: slog.New(slog.NewTextHandler(&b.log, nil)),
		Ready: func() { close(ready) },
	}
	result = sync.OnceValue(func() error { return pipeline.Run(ctx, cluster, options) })
	ended := make(chan error, 1)
	go func() { ended <- result() }()
	b.t.Cleanup(func() { _ = result() }) // the test's context has ended by then
	select {
	case <-ready:
	case err := <-ended:
		b.t.Fatal(err)
	}
	return func() {
		cancel()
		check(b.t, result())
	}, result
}

func (b *rig) webhook(name string, to *consumer) pipeline.Target {
	target, err := config.OpenTarget(sink.Options{URL: to.URL}, nil)
	check(b.t, err)
	target.Name = name
	return target
}

func (b *rig) awaitMetric(name, label string, want float64) {
	b.t.Helper()
	sandboxtest.Eventually(b.t, fmt.Sprintf("%s of %s to be %v", name, label, want), func() bool {
		families, err := b.registry.Gather()
		check(b.t, err)
		for _, family := range families {
			for _, m := range family.GetMetric() {
				if family.GetName() == "landfall_"+name && m.GetLabel()[0].GetValue() == label {
					return m.GetCounter().GetValue()+m.GetGauge().GetValue()+float64(m.GetHistogram().GetSampleCount()) == want
				}
			}
		}
		return false
	})
}

func TestASinkThatIsDownHoldsUpNoOtherUntilItsBound(t *testing.T) {
	b, well, ill := newRig(t, journal.Options{Backlog: 1 << 20}), newConsumer(t), newConsumer(t)
	ill.answerWith(down)
	b.run(b.webhook("well", well), b.webhook("ill", ill))
	b.put("x1", "")
	b.put("x2", "")
	well.expect(t, "ADD x1", "ADD x2")
	b.awaitMetric("sink_lag_events", "ill", 2)
	b.awaitMetric("sink_events_delivered_total", "well", 2)
	b.awaitMetric("feed_events_seen_total", "maps", 3)
	b.awaitMetric("feed_processing_seconds", "maps", 3)
	b.awaitMetric("feed_events_filtered_total", "maps", 1)
	b.log.await(t, "sink ill: 503 Service Unavailable; trying again")

	b.put("x3", noise(3, 900<<10))
	b.log.await(t, "the backlog of sink ill is full")
	b.awaitMetric("sink_backlog_full", "ill", 1)
	b.put("x4", "")
	b.awaitMetric("feed_events_seen_total", "maps", 5)
	well.expect(t, "ADD x1", "ADD x2", "ADD x3")

	ill.answerWith(nil)
	ill.expect(t, "ADD x1", "ADD x2", "ADD x3", "ADD x4")
	well.expect(t, "ADD x1", "ADD x2", "ADD x3", "ADD x4")
	b.awaitMetric("sink_lag_events", "ill", 0)
}

func TestAReaderThatHasStalledDoesNotHoldUpAStop(t *testing.T) {
	t.Parallel()
	for _, durable := range []bool{true, false} {
		t.Run(fmt.Sprint("durable=", durable), func(t *testing.T) {
			b, stalled, released := newRig(t, journal.Options{}), make(chan struct{}), make(chan struct{})
			defer close(released)
			if !durable {
				b.journal = nil
			}
			stop, _ := b.run(pipeline.Target{Name: "stdout", Local: true, Sink: sink.Func(func(context.Context, journal.Event) error {
				close(stalled)
				<-released
				return nil
			})})
			b.put("x1", "")
			<-stalled
			stop()
			if durable {
				reader := newConsumer(t)
				b.run(b.webhook("stdout", reader))
				reader.expect(t, "ADD x1")
			}
		})
	}
}

func TestWaitingNamesTheKind(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "feed.yaml")
	check(t, os.WriteFile(path, []byte("watches: [{name: web, kind: deploymnets}]"), 0o600))
	p := start(t, sandboxtest.Shared(t).Kubeconfig(), "watch", "-f", path)
	p.err.await(t, "does not serve deploymnets")
	p.interrupt(t)
}

func TestLargeEventsAreShortenedOnlyForASinkThatAsks(t *testing.T) {
	b := newRig(t, journal.Options{})
	var targets []pipeline.Target
	consumers := map[int]*consumer{}
	for _, limit := range []int{8 << 20, 1 << 20, 64 << 10} {
		consumers[limit] = newConsumer(t)
		consumers[limit].answerWith(func(_ cloudEvent, size int) (int, bool) {
			if size > limit {
				return http.StatusRequestEntityTooLarge, false
			}
			return http.StatusOK, true
		})
		targets = append(targets, b.webhook(fmt.Sprint(limit), consumers[limit]))
	}
	b.run(targets...)
	b.put("x1", noise(1, 900<<10))
	b.put("x1", noise(2, 900<<10))
	for limit, want := range map[int]string{
		8 << 20:  " true true /data/value",
		1 << 20:  "oldObject,values true false /data/value",
		64 << 10: "oldObject,values,object false false /data/value",
	} {
		update := consumers[limit].expect(t, "ADD x1", "UPDATE x1")[1]
		has := func(object []byte) bool { return len(gjson.GetBytes(object, "data.value").Str) == 900<<10 }
		got := fmt.Sprintf("%s %v %v %s", update.Omitted, has(update.Data.Object), has(update.Data.OldObject), update.Data.Changes[0].Path)
		if got != want {
			t.Errorf("limit %d: got %q, want %q", limit, got, want)
		}
	}
}

// list is a sink in code.
type list struct {
	mu     sync.Mutex
	events []string
}

func (l *list) Send(_ context.Context, event journal.Event) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.events = append(l.events, event.Object.Name+gjson.GetBytes(event.Data, "object.data.value").Str+gjson.GetBytes(event.Data, "job").Str)
	return nil
}

func (l *list) await(t *testing.T, count int) []string {
	t.Helper()
	var events []string
	sandboxtest.Eventually(t, fmt.Sprint(count, " events"), func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		events = slices.Clone(l.events)
		return len(events) >= count
	})
	return events
}

func TestParallelSendsKeepEachObjectInOrderAndRepeatNothing(t *testing.T) {
	b, got := newRig(t, journal.Options{}), &list{}
	b.put("x1", "a")
	b.put("x2", "a")
	b.put("x3", "a")
	stop, _ := b.run(pipeline.Target{Name: "s", Parallel: 8, Sink: sink.Func(func(ctx context.Context, event journal.Event) error {
		if event.Object.Name == "x2" {
			return &sink.Error{Message: "not now", RetryAfter: time.Hour}
		}
		return got.Send(ctx, event)
	})})
	b.put("x2", "b")
	b.awaitMetric("sink_events_failed_total", "s", 1)
	got.await(t, 1)
	stop()
	b.run(pipeline.Target{Name: "s", Parallel: 8, Sink: got})
	events := got.await(t, 4)
	if slices.Index(events, "x2a") > slices.Index(events, "x2b") ||
		strings.Join(slices.Sorted(slices.Values(events)), " ") != "x1a x2a x2b x3a" {
		t.Errorf("got %v", events)
	}
}

func TestRoutingAndTakeover(t *testing.T) {
	b, changes, jobs := newRig(t, journal.Options{}), &list{}, &list{}
	targets := []pipeline.Target{{Name: "changes", Sink: changes}, {Name: "jobs", Sink: jobs, Watches: []string{"another"}, Appended: true}}
	_, first := b.run(targets...)
	b.put("x1", "")
	check(t, b.journal.Append(t.Context(), journal.Event{ID: "1", Data: []byte(`{"job":"deploy"}`)}))
	b.put("x2", "")
	if got := fmt.Sprint(changes.await(t, 2), jobs.await(t, 1)); got != "[x1 x2] [deploy]" {
		t.Errorf("got %s", got)
	}
	b.run(targets...)
	b.put("x3", "")
	if err := first(); !errors.Is(err, journal.ErrTakenOver) {
		t.Errorf("the first pipeline ended with %v", err)
	}
	sandboxtest.Eventually(t, "the standby's event", func() bool { return slices.Contains(changes.await(t, 0), "x3") })
}

// testdata/format-1 was left by a watch named maps, on a cluster that is long gone.
// The sink hook took x1, refused x2 and was down for x3. Every later version must go on from it.
func TestStateOfFormat1(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/format-1")))
	check(t, os.Rename(dir+"/jetstream/G", dir+"/jetstream/$G"))
	b, hook := newRig(t, journal.Options{Dir: dir}), newConsumer(t)
	check(t, b.journal.DeadLetters(t.Context(), func(letter journal.DeadLetter) error { return b.journal.Resend(t.Context(), letter) }))
	b.run(b.webhook("hook", hook))
	deleted := hook.expect(t, "ADD x3", "ADD x2", "DELETE x1", "DELETE x2", "DELETE x3")[2]
	if value := gjson.GetBytes(deleted.Data.Object, "data.value").Str; value != "one" {
		t.Errorf("the last state of x1 has the value %q", value)
	}
}
