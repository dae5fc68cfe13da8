package faults

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

type stage struct {
	*testing.T
	cluster               *sandboxtest.Cluster
	namespace, kubeconfig string
}

type running struct {
	*exec.Cmd
	mu     sync.Mutex
	output bytes.Buffer
}

func (r *running) Write(data []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.output.Write(data)
}

func (r *running) said() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.output.String()
}

func (s stage) start(stdin string, args ...string) *running {
	s.Helper()
	args = append(args, "-n", s.namespace, "--kubeconfig", s.kubeconfig)
	r := &running{Cmd: exec.CommandContext(s.Context(), sandboxtest.Binary(s.T), args...)}
	r.Stdin, r.Stdout, r.Stderr = strings.NewReader(stdin), r, r
	if err := r.Start(); err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() {
		_ = r.Wait()
		if s.Failed() {
			s.Logf("%v:\n%s", args, r.said())
		}
	})
	return r
}

func (s stage) ends(r *running, code int) {
	s.Helper()
	if err := r.Wait(); r.ProcessState.ExitCode() != code {
		s.Fatalf("%v: %v, want exit code %d", r.Args[1:], err, code)
	}
}

func (s stage) hears(r *running, phrase string) {
	s.Helper()
	sandboxtest.Eventually(s.T, "the program to say "+phrase, func() bool { return strings.Contains(r.said(), phrase) })
}

func (s stage) kubectl(args ...string) string {
	s.Helper()
	return strings.TrimSpace(s.cluster.Kubectl(s.T, "", append(args, "-n", s.namespace)...))
}

func (s stage) has(want string, args ...string) {
	s.Helper()
	if got := s.kubectl(args...); got != want {
		s.Errorf("kubectl %v: %q, want %q", args, got, want)
	}
}

// app is a Deployment, and a ConfigMap named after its version.
func (s stage) app(place func(*corev1.PodSpec), version string, replicas int) string {
	spec := corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "lab/app:" + version}}}
	place(&spec)
	encoded, err := json.Marshal(spec)
	if err != nil {
		s.Fatal(err)
	}
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec: {replicas: %d, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: %s}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, labels: {app: web}}}`, replicas, encoded, version)
}

var flows = map[string]func(stage){
	"apply and drain": func(s stage) {
		nodes, place := s.cluster.SimulatedNodes(s.T, 2)
		for _, version := range []string{"v1", "v2"} {
			s.ends(s.start(s.app(place, version, 2), "apply", "-f", "-", "--release", "shop", "--settle=0"), 0)
		}
		s.has("2 2", "get", "deploy/web", "-o", "jsonpath={.status.updatedReplicas} {.status.readyReplicas}")
		s.has("configmap/v2", "get", "configmaps", "-l", "app=web", "-o", "name")
		s.ends(s.start("", "drain", nodes[0]), 0)
		s.has("", "get", "pods", "--field-selector", "spec.nodeName="+nodes[0], "-o", "name")
	},
	"wait and watch": func(s stage) {
		s.kubectl("create", "configmap", "first")
		watch := s.start("", "watch", "configmaps")
		wait := s.start("", "wait", "configmap/late", "--for", "exists")
		s.hears(watch, "first")
		s.hears(wait, "does not exist")
		s.kubectl("delete", "configmap", "first")
		s.kubectl("create", "configmap", "late")
		s.ends(wait, 0)
		s.hears(watch, "DELETE")
		s.hears(watch, "late")
	},
}

func TestCommandsEndRightThroughPassingFaults(t *testing.T) {
	sandboxtest.Slow(t)
	t.Parallel()
	for faultName, fault := range faults {
		for flowName, flow := range flows {
			t.Run(flowName+" with "+faultName, func(t *testing.T) {
				t.Parallel()
				cluster := sandboxtest.Shared(t)
				kubeconfig, strikes := fault(t, cluster)
				flow(stage{t, cluster, cluster.Namespace(t), kubeconfig})
				if strikes.Load() == 0 {
					t.Error("the fault never struck")
				}
			})
		}
	}
}

// The change itself succeeds each time, but the program cannot see that.
func TestCommandsThatLoseTheClusterForGoodReportNoSuccess(t *testing.T) {
	sandboxtest.Slow(t)
	t.Parallel()
	for _, how := range []string{"cut", "stall"} {
		for _, verb := range []string{"apply", "wait", "drain"} {
			t.Run(verb+" after a "+how, func(t *testing.T) {
				t.Parallel()
				cluster := sandboxtest.Shared(t)
				relay := cluster.Relay(t)
				s := stage{t, cluster, cluster.Namespace(t), relay.Kubeconfig()}
				nodes, place := cluster.SimulatedNodes(t, 1)
				cluster.Kubectl(t, s.app(place, "v1", 1), "apply", "-n", s.namespace, "-f", "-")
				s.kubectl("rollout", "status", "deploy/web")
				relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
					writes := r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") &&
						(strings.HasSuffix(r.URL.Path, "/web") || strings.HasSuffix(r.URL.Path, "/eviction"))
					if writes || verb == "wait" && r.URL.Query().Has("watch") {
						map[string]func(){"cut": relay.Cut, "stall": relay.Stall}[how]()
						r = r.WithContext(t.Context())
					}
					next.ServeHTTP(w, r)
				})
				args := map[string][]string{
					"apply": {"-f", "-", "--release", "shop", "--rollback-on-failure"},
					"wait":  {"cm/late", "--for", "exists"},
					"drain": nodes,
				}[verb]
				r := s.start(s.app(place, "v2", 1), append([]string{verb, "--timeout", "20s"}, args...)...)
				_ = r.Wait()
				if r.ProcessState.ExitCode() != 3 && r.ProcessState.ExitCode() != 4 {
					t.Errorf("exit code %d, want 3 or 4", r.ProcessState.ExitCode())
				}
			})
		}
	}
}

func TestTheTimeoutCoversConnecting(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	relay := cluster.Relay(t)
	relay.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		http.Error(w, "too many requests", http.StatusTooManyRequests)
	})
	s := stage{t, cluster, "default", relay.Kubeconfig()}
	for _, args := range [][]string{{"apply", "-f", "-"}, {"diff", "-f", "-"}, {"wait", "cm/a"}, {"restart", "deploy/a"}, {"drain", "a"}} {
		r := s.start("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}", append(args, "--timeout=1s")...)
		s.hears(r, "cannot be reached")
		s.ends(r, 4)
	}
}

func TestCommandsRideOutAnAPIServerRestart(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Private(t)
	s := stage{t, cluster, cluster.Namespace(t), cluster.Kubeconfig()}
	held := "{apiVersion: v1, kind: ConfigMap, metadata: {name: held}}"
	cluster.Kubectl(t, strings.Replace(held, "name: held", "name: held, finalizers: [example.com/slow]", 1),
		"create", "-n", s.namespace, "-f", "-")
	s.kubectl("delete", "configmap/held", "--wait=false")
	watch := s.start("", "watch", "configmaps")
	s.hears(watch, "held")
	wait := s.start("", "wait", "deploy/web", "--for", "exists")
	apply := s.start(s.app(func(*corev1.PodSpec) {}, "v1", 0)+"\n---\n"+held, "apply", "-f", "-", "--release", "shop")
	s.hears(apply, "deletion to finish")
	s.hears(wait, "does not exist") // A program that has not connected yet does not wait for the server.

	cluster.RestartAPIServer(t)
	s.kubectl("patch", "configmap/held", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
	s.ends(apply, 0)
	s.ends(wait, 0)
	s.has("deployment.apps/web", "get", "deploy", "-o", "name")
	s.hears(watch, "DELETE")
}
