package bench

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

const (
	scenarios = "../scenario/testdata/rollouts"
	// peerTimeout is longer than any healthy scenario takes.
	peerTimeout = 75 * time.Second
	// One kubelet on two cores starts only so many pods at a time without adding delays of its own.
	scenariosAtOnce = 6
)

type scenario struct {
	name, verdict  string
	within         float64 // 0 if there is no target
	cause          *regexp.Regexp
	before, deploy []byte
}

// outcome holds seconds since the deploy began. Those of what never happened are 0.
type outcome struct {
	scenario
	got                string
	named              bool
	took, shown, known float64
}

func readScenarios(b *testing.B) []scenario {
	rows, err := os.ReadFile(filepath.Join(scenarios, "expected.tsv"))
	check(b, err)
	var all []scenario
	for _, row := range strings.Split(strings.TrimSpace(string(rows)), "\n")[1:] {
		cells := strings.Split(row, "\t")
		s := scenario{name: cells[0], verdict: cells[1], cause: regexp.MustCompile("(?i)" + cells[3])}
		s.within, _ = strconv.ParseFloat(cells[2], 64)
		s.deploy, err = os.ReadFile(filepath.Join(scenarios, s.name, "deploy.yaml"))
		check(b, err)
		s.before, err = os.ReadFile(filepath.Join(scenarios, s.name, "before.yaml"))
		if !errors.Is(err, fs.ErrNotExist) {
			check(b, err)
		}
		all = append(all, s)
	}
	return all
}

// tool returns the commands that deploy manifests and wait for them.
type tool func(manifests []byte, timeout time.Duration) [][]string

func tools(b *testing.B) map[string]tool {
	landfall, kubectl, helm := sandboxtest.Binary(b), sandboxtest.Tool(b, "kubectl"), sandboxtest.Tool(b, "helm4")
	return map[string]tool{
		"landfall": func(manifests []byte, timeout time.Duration) [][]string {
			_, file := chart(b, manifests)
			return [][]string{{landfall, "apply", "-f", file, "--timeout", timeout.String()}}
		},
		"helm": func(manifests []byte, timeout time.Duration) [][]string {
			dir, _ := chart(b, manifests)
			return [][]string{{helm, "upgrade", "--install", "app", dir, "--wait", "--wait-for-jobs", "--timeout", timeout.String()}}
		},
		"kubectl": func(manifests []byte, timeout time.Duration) [][]string {
			_, file := chart(b, manifests)
			objects, err := manifest.Parse(file, manifests)
			check(b, err)
			commands, rollout := [][]string{{kubectl, "apply", "--server-side", "-f", file}}, []string{"rollout", "status"}
			waits := map[string][]string{
				"Deployment": rollout, "StatefulSet": rollout,
				"Job": {"wait", "--for=condition=Complete"},
				"Pod": {"wait", "--for=condition=Ready"},
			}
			for _, object := range objects {
				if wait := waits[object.GetKind()]; wait != nil {
					commands = append(commands, slices.Concat([]string{kubectl}, wait, []string{object.ID().Short(), "--timeout", timeout.String()}))
				}
			}
			return commands
		},
	}
}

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

func (s scenario) play(b *testing.B, sandbox *sandboxtest.Cluster, cluster *kube.Cluster, deploy tool, timeout time.Duration) outcome {
	namespace, result := sandbox.Namespace(b), outcome{scenario: s, got: "healthy"}
	in := func(args []string) *exec.Cmd {
		return command(b, sandbox.Kubeconfig(), args[0], append(args[1:], "-n", namespace)...)
	}
	defer func() {
		_ = in([]string{sandboxtest.Tool(b, "kubectl"), "delete", "all", "--all", "--wait=false"}).Run()
	}()
	if s.before != nil {
		for _, args := range deploy(s.before, peerTimeout) {
			_ = in(args).Run() // kubectl cannot wait for every kind; a real failure shows in the verdict
		}
	}
	stopWitness, commands := witness(b.Context(), b, cluster, namespace, s.shows), deploy(s.deploy, timeout)
	began := time.Now()
	for _, args := range commands {
		cmd := in(args)
		output, err := cmd.StdoutPipe()
		check(b, err)
		cmd.Stderr = cmd.Stdout
		check(b, cmd.Start())
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if !result.named && s.cause.Match(lines.Bytes()) {
				result.named, result.shown = true, time.Since(began).Seconds()
			}
		}
		if cmd.Wait() != nil {
			result.got = "failed"
			if time.Since(began) >= timeout {
				result.got = "timeout"
			}
			break
		}
	}
	result.took = time.Since(began).Seconds()
	if known := stopWitness(); !known.IsZero() {
		result.known = known.Sub(began).Seconds()
	}
	return result
}

func BenchmarkVerdicts(b *testing.B) {
	sandbox := sandboxtest.Shared(b)
	sandbox.NeedKubelet(b)
	cluster, err := kube.Connect(sandbox.Config())
	check(b, err)
	defer cluster.Close()
	all, deploy := readScenarios(b), tools(b)
	playAll := func(name string, atOnce int) []outcome {
		outcomes := make([]outcome, len(all))
		var group errgroup.Group
		group.SetLimit(atOnce)
		for i, s := range all {
			timeout := peerTimeout
			if s.verdict == "timeout" && name == "landfall" {
				timeout = 20 * time.Second
			}
			group.Go(func() error {
				outcomes[i] = s.play(b, sandbox, cluster, deploy[name], timeout)
				return nil
			})
		}
		check(b, group.Wait())
		return outcomes
	}

	summary := newTable(b, "tool", "right", "broken passed as healthy", "healthy failed", "failures caught before the timeout",
		"causes named", "median s to a failure", "worst s from the cluster's showing a cause")
	b.Run("landfall", func(b *testing.B) {
		for run := range runs(5) {
			name, busy, stopLoad := fmt.Sprint("landfall, run ", run+1), run == 1, func() {}
			if busy {
				name, stopLoad = name+" (cores busy)", keepCoresBusy()
			}
			outcomes := playAll("landfall", scenariosAtOnce)
			stopLoad()
			summarise(summary, name, outcomes)
			for _, o := range outcomes {
				if miss := o.miss(busy); miss != "" {
					b.Errorf("%s: %s: %s", name, o.name, miss)
				}
			}
		}
	})
	for _, peer := range []string{"kubectl", "helm"} {
		b.Run(peer, func(*testing.B) { summarise(summary, peer, playAll(peer, 2*scenariosAtOnce)) })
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
	case o.known == 0:
		return "the benchmark did not see the cluster show the cause"
	case o.shown-o.known > 2:
		return fmt.Sprintf("the cause was shown %.1f s after the cluster showed it, target 2", o.shown-o.known)
	}
	return ""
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
	worstLag := "-"
	if len(lags) > 0 {
		worstLag = fmt.Sprintf("%.1f", slices.Max(lags))
	}
	summary.add(true, "%s\t%d of %d\t%d\t%d\t%d\t%d of %d\t%.0f\t%s",
		name, right, len(outcomes), passed, alarms, caught, named, broken, median(failing), worstLag)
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
			"apply", "-n", namespace, "--settle=0", "-f", filepath.Join(scenarios, "replicas-only", "before.yaml")))
		ended := time.Now()
		lags = append(lags, ended.Sub(stop()).Seconds()*1000)
	}
	newTable(b, "case", "median ms", "worst ms", "target").
		add(median(lags) <= 200, "exit after the pod is ready, --settle=0\t%.0f\t%.0f\tat most 200", median(lags), slices.Max(lags))
}
