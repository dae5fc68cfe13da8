package bench

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

const (
	rollouts = "../scenario/testdata/rollouts"
	// peerTimeout is longer than any healthy scenario takes.
	peerTimeout = 75 * time.Second
)

// witness reports when the cluster first shows something that matches accepts, in a pod or an event.
func witness(
	ctx context.Context, b *testing.B, cluster *kube.Cluster, namespace string, matches func(object []byte) bool,
) (stop func() time.Time) {
	ctx, cancel := context.WithCancel(ctx)
	var (
		first    time.Time
		once     sync.Once
		watching sync.WaitGroup
	)
	for _, kind := range []string{"pods", "events"} {
		resource, err := cluster.ResourceNamed(ctx, kind)
		check(b, err)
		watching.Go(func() {
			_ = resource.Watch(ctx, kube.WatchOptions{Namespace: namespace}, func(event kube.WatchEvent) error {
				if event.Type != kube.Listed && event.Object != nil && matches(event.Object) {
					once.Do(func() { first = time.Now() })
				}
				return nil
			})
		})
	}
	return func() time.Time {
		cancel()
		watching.Wait()
		return first
	}
}

// shows reports whether an object names the scenario's cause, or has a failed container whose log does.
func (s scenario) shows(object []byte) bool {
	fields := gjson.GetManyBytes(object, "status", "message")
	inLog := bytes.Contains(s.deploy, []byte(">&2"))
	return s.cause.MatchString(fields[0].Raw+fields[1].Str) || inLog && regexp.MustCompile(`"exitCode":[1-9]`).MatchString(fields[0].Raw)
}

func BenchmarkVerdicts(b *testing.B) {
	all, player := readScenarios(b, rollouts), newPlayer(b, peerTimeout)
	summary := newSummary(b)
	b.Run("landfall", func(b *testing.B) {
		for run := range runs(5) {
			name, busy, stopLoad := fmt.Sprint("landfall, run ", run+1), run == 1, func() {}
			if busy {
				name, stopLoad = name+" (cores busy)", keepCoresBusy()
			}
			outcomes := player.playAll("landfall", all, scenariosAtOnce)
			stopLoad()
			summarise(summary, name, outcomes)
			for _, o := range outcomes {
				if miss := o.miss(busy); miss != "" {
					b.Errorf("%s: %s: %s\n%s", name, o.name, miss, o.output)
				}
			}
		}
	})
	for _, peer := range []string{"kubectl", "helm"} {
		b.Run(peer, func(*testing.B) { summarise(summary, peer, player.playAll(peer, all, 2*scenariosAtOnce)) })
	}
}

// miss says which target an outcome missed, if any. With the cores busy, only verdict and cause count.
func (o outcome) miss(busy bool) string {
	switch {
	case o.got != o.verdict:
		return fmt.Sprintf("%s, want %s", o.got, o.verdict)
	case o.verdict == "healthy":
	case !o.named:
		return "the cause was not named"
	case busy:
	case o.within > 0 && o.took > o.within:
		return fmt.Sprintf("failed after %.1f s, target %.0f", o.took, o.within)
	case !o.witnessed:
	case o.known == 0:
		return "the benchmark did not see the cluster show the cause"
	case o.shown-o.known > 2:
		return fmt.Sprintf("the cause was shown %.1f s after the cluster showed it, target 2", o.shown-o.known)
	}
	return ""
}

func newSummary(b *testing.B) *table {
	return newTable(b, "tool", "right", "broken passed as healthy", "healthy failed", "failures caught before the timeout",
		"causes named", "median s to a failure", "worst s from the cluster's showing a cause")
}

func summarise(summary *table, name string, outcomes []outcome) {
	var right, passed, alarms, caught, broken, named int
	var failing, lags []float64
	for _, o := range outcomes {
		right += count(o.got == o.verdict)
		if o.verdict == "healthy" {
			alarms += count(o.got != "healthy")
			continue
		}
		broken, passed, named = broken+1, passed+count(o.got == "healthy"), named+count(o.named)
		if o.named && o.known > 0 {
			lags = append(lags, o.shown-o.known)
		}
		if o.verdict == "failed" {
			caught += count(o.got == "failed")
			if o.got != "healthy" {
				failing = append(failing, o.took)
			}
		}
	}
	toFailure, worstLag := "-", "-"
	if len(failing) > 0 {
		toFailure = fmt.Sprintf("%.0f", median(failing))
	}
	if len(lags) > 0 {
		worstLag = fmt.Sprintf("%.1f", slices.Max(lags))
	}
	summary.add(true, "%s\t%d of %d\t%d\t%d\t%d\t%d of %d\t%s\t%s",
		name, right, len(outcomes), passed, alarms, caught, named, broken, toFailure, worstLag)
}

func count(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func keepCoresBusy() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	for range runtime.NumCPU() {
		go func() {
			for ctx.Err() == nil {
				runtime.Gosched()
			}
		}()
	}
	return cancel
}

func BenchmarkSuccessLatency(b *testing.B) {
	sandbox := sandboxtest.Shared(b)
	sandbox.NeedKubelet(b)
	cluster, err := kube.Connect(sandbox.Config())
	check(b, err)
	defer cluster.Close()
	var lags []float64
	for range runs(5) {
		namespace := sandbox.Namespace(b)
		stop := witness(b.Context(), b, cluster, namespace, func(object []byte) bool {
			return gjson.GetBytes(object, `status.conditions.#(type=="Ready").status`).Str == "True"
		})
		measure(b, command(b, sandbox.Kubeconfig(), sandboxtest.Binary(b),
			"apply", "-n", namespace, "--settle=0", "-f", filepath.Join(rollouts, "replicas-only", "before.yaml")))
		ended := time.Now()
		lags = append(lags, ended.Sub(stop()).Seconds()*1000)
	}
	newTable(b, "case", "median ms", "worst ms", "target").
		add(median(lags) <= 200, "exit after the pod is ready, --settle=0\t%.0f\t%.0f\tat most 200", median(lags), slices.Max(lags))
}
