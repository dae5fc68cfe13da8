package bench

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/operator"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

const (
	// One kubelet on two cores starts only so many pods at a time without adding delays of its own.
	scenariosAtOnce = 6
	// expectedTimeout is Landfall's in a scenario whose right verdict is a timeout.
	expectedTimeout = 20 * time.Second
)

// outcome holds seconds since the deploy began. Those of what never happened are 0.
type outcome struct {
	scenario
	got, output        string
	named              bool
	took, shown, known float64
}

// player deploys scenarios with each tool, on the real kubelet.
type player struct {
	b       *testing.B
	sandbox *sandboxtest.Cluster
	cluster *kube.Cluster
	tools   map[string]tool
	timeout time.Duration
}

func newPlayer(b *testing.B, timeout time.Duration) *player {
	sandbox := sandboxtest.Shared(b)
	sandbox.NeedKubelet(b)
	cluster, err := kube.Connect(sandbox.Config())
	check(b, err)
	b.Cleanup(cluster.Close)
	return &player{b: b, sandbox: sandbox, cluster: cluster, tools: tools(b), timeout: timeout}
}

func (p *player) playAll(tool string, all []scenario, atOnce int) []outcome {
	outcomes := make([]outcome, len(all))
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, s := range all {
		group.Go(func() error {
			outcomes[i] = p.play(tool, s)
			return nil
		})
	}
	check(p.b, group.Wait())
	return outcomes
}

func (p *player) command(namespace string, args ...string) *exec.Cmd {
	return command(p.b, p.sandbox.Kubeconfig(), args[0], slices.Concat(args[1:], []string{"-n", namespace})...)
}

func (p *player) play(tool string, s scenario) outcome {
	namespace, kinds := p.sandbox.Namespace(p.b), "all"
	hasOperator := bytes.Contains(s.deploy, []byte(operator.Group))
	if hasOperator {
		operator.Start(p.b, p.sandbox, namespace)
		kinds = "apps." + operator.Group + ",all"
	}
	defer func() {
		_ = p.command(namespace, sandboxtest.Tool(p.b, "kubectl"), "delete", kinds, "--all", "--wait=false").Run()
	}()
	if s.before != nil {
		for _, args := range p.tools[tool](s.before, p.timeout) {
			_ = p.command(namespace, args...).Run() // kubectl cannot wait for every kind; a real failure shows in the verdict
		}
	}
	if hasOperator {
		operator.Await(p.b, p.sandbox, namespace) // Every tool must start from the same state.
	}

	timeout := p.timeout
	if s.verdict == "timeout" && tool == "landfall" {
		timeout = expectedTimeout
	}
	commands := p.tools[tool](s.deploy, timeout)
	if tool == "landfall" {
		commands[0] = append(commands[0], p.flags(s, namespace)...)
	}
	stopWitness := func() time.Time { return time.Time{} }
	if s.witnessed {
		stopWitness = witness(p.b.Context(), p.b, p.cluster, namespace, s.shows)
	}
	result, began := outcome{scenario: s, got: "healthy"}, time.Now()
	for _, args := range commands {
		if code := result.follow(p.b, p.command(namespace, args...), began); code != 0 {
			result.got = "failed"
			// Only Landfall has an exit code for a timeout. The clock would not tell, since a bake adds to its time.
			if tool == "landfall" && code == 3 || tool != "landfall" && time.Since(began) >= timeout {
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

// flags returns the scenario's flags for Landfall. The peers have none like them.
func (p *player) flags(s scenario, namespace string) []string {
	if s.checks == nil {
		return s.flags
	}
	file := filepath.Join(p.b.TempDir(), "checks.yaml")
	check(p.b, os.WriteFile(file, bytes.ReplaceAll(s.checks, []byte("NAMESPACE"), []byte(namespace)), 0o600))
	return slices.Concat(s.flags, []string{"--checks", file})
}

// follow runs a command, notes when its output first names the cause, and returns its exit code.
func (o *outcome) follow(b *testing.B, cmd *exec.Cmd, began time.Time) int {
	output, err := cmd.StdoutPipe()
	check(b, err)
	cmd.Stderr = cmd.Stdout
	check(b, cmd.Start())
	for lines := bufio.NewScanner(output); lines.Scan(); {
		o.output += lines.Text() + "\n"
		if !o.named && o.cause.MatchString(o.output) {
			o.named, o.shown = true, time.Since(began).Seconds()
		}
	}
	_ = cmd.Wait() // The exit code says how it ended.
	return cmd.ProcessState.ExitCode()
}
