package release_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

const (
	crashSeeds     = 26
	crashesPerSeed = 2
)

// world is the wanted value of each object, by a name such as "cm/o3". Secrets live in a second namespace.
type world map[string]string

func randomWorld(random *rand.Rand) world {
	w := world{"cm/always": "x"}
	for i := range 9 {
		if random.IntN(3) > 0 {
			w[fmt.Sprintf("%s/o%d", []string{"cm", "secret", "deploy"}[i%3], i)] = fmt.Sprint("value-", random.IntN(2))
		}
	}
	return w
}

// crashTest kills the real program as its requests pass a relay.
type crashTest struct {
	*fixture
	random *rand.Rand
	other  string
}

func (c *crashTest) documents(w world) []string {
	var documents []string
	for _, name := range slices.Sorted(maps.Keys(w)) {
		switch kind, short, _ := strings.Cut(name, "/"); kind {
		case "cm":
			documents = append(documents, configMap(short, "value: "+w[name]))
		case "secret":
			documents = append(documents, in(c.other, secret(short, "value: "+w[name])))
		default:
			documents = append(documents, deployment(short, 0, w[name]))
		}
	}
	return documents
}

func (c *crashTest) live() (world, map[string]types.UID) {
	values, uids := world{}, map[string]types.UID{}
	client, all := c.sandbox.Client(), metav1.ListOptions{LabelSelector: "!landfall.dev/record"}
	configMaps, err := client.CoreV1().ConfigMaps(c.namespace).List(c.Context(), all)
	c.must(err)
	for _, o := range configMaps.Items {
		if o.Name != "kube-root-ca.crt" {
			values["cm/"+o.Name], uids["cm/"+o.Name] = o.Data["value"], o.UID
		}
	}
	secrets, err := kube.List[corev1.Secret](c.Context(), c.admin, c.other, kube.Selector{Labels: all.LabelSelector})
	c.must(err)
	for _, o := range secrets {
		values["secret/"+o.Name], uids["secret/"+o.Name] = string(o.Data["value"]), o.UID
	}
	deployments, err := client.AppsV1().Deployments(c.namespace).List(c.Context(), all)
	c.must(err)
	for _, o := range deployments.Items {
		values["deploy/"+o.Name], uids["deploy/"+o.Name] = o.Spec.Template.Spec.Containers[0].Image, o.UID
	}
	return values, uids
}

// crash runs the program and ends it at one of its writes: before the write arrives, or before its reply does.
// It reports whether the run got that far.
func (c *crashTest) crash(stdin string, args ...string) bool {
	relay := c.sandbox.Relay(c.T)
	defer relay.Close()
	ctx, kill := context.WithCancel(c.Context())
	defer kill()
	at, arrives, cut := int32(1+c.random.IntN(7)), c.random.IntN(2) == 0, c.random.IntN(3) == 0
	var (
		count    atomic.Int32
		inFlight sync.RWMutex
	)
	relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodGet || r.URL.Query().Has("dryRun") || strings.Contains(r.URL.Path, "/leases") {
			next.ServeHTTP(w, r)
			return
		}
		inFlight.RLock()
		defer inFlight.RUnlock()
		// A write that the relay has passed on runs to its end, as it would have by the time the lock ran out.
		r = r.WithContext(context.WithoutCancel(r.Context()))
		switch n := count.Add(1); {
		case n < at:
			next.ServeHTTP(w, r)
			return
		case n == at:
			if arrives {
				next.ServeHTTP(httptest.NewRecorder(), r)
			}
			if cut {
				go relay.Cut()
			} else {
				kill()
			}
		}
		panic(http.ErrAbortHandler)
	})
	cmd := exec.CommandContext(ctx, sandboxtest.Binary(c.T), append(args, "--kubeconfig", c.kubeconfig(relay), "--concurrency=2")...)
	cmd.Stdin = strings.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	inFlight.Lock()
	defer inFlight.Unlock()
	reached := count.Load() >= at
	c.Logf("%v, ended at write %d (reached %v, arrives %v, cut %v): %v\n%s", args, at, reached, arrives, cut, err, output)
	if !reached && err != nil && !strings.Contains(string(output), "Deployment refused") {
		c.Fatal("the run failed by itself")
	}
	return reached
}

// kubeconfig names the namespace in its context, since -n may not contradict the Secrets'.
func (c *crashTest) kubeconfig(relay *sandboxtest.Relay) string {
	path := relay.Kubeconfig()
	config, err := clientcmd.LoadFromFile(path)
	c.must(err)
	config.Contexts[config.CurrentContext].Namespace = c.namespace
	c.must(clientcmd.WriteToFile(*config, path))
	return path
}

func TestTheRunAfterACrashEndsWithExactlyTheWantedObjects(t *testing.T) {
	sandboxtest.Slow(t)
	t.Parallel()
	for seed := range uint64(crashSeeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c := &crashTest{fixture: newFixture(t), random: rand.New(rand.NewPCG(seed, 0))}
			c.other = c.sandbox.Namespace(t)
			var current world
			worlds := map[int]world{}
			for range seed % 3 { // with none, it is the first release that crashes
				current = randomWorld(c.random)
				worlds[c.apply(shopFast, c.documents(current)...).Revision] = current
			}
			for crashes := 0; crashes < crashesPerSeed && !t.Failed(); {
				_, before := c.live()
				attempted, args, extra := randomWorld(c.random), []string{"apply", "-f", "-", "--release", "shop", "--settle=0"}, []string(nil)
				switch previous, err := release.Previous(t.Context(), c.admin, "shop"); c.random.IntN(3) {
				case 0:
					if err == nil && worlds[previous] != nil {
						attempted, args = worlds[previous], []string{"rollback", "shop", "--settle=0"}
					}
				case 1: // the last stage is refused, so the run rolls back by itself
					args, extra = append(args, "--rollback-on-failure", "--preflight=false"), []string{deployment("refused", -1, "a")}
				}
				if c.crash(c.text(append(c.documents(attempted), extra...)...), args...) {
					crashes++
				}

				wanted := []world{current, attempted, randomWorld(c.random)}[c.random.IntN(3)]
				if wanted == nil {
					wanted = attempted
				}
				worlds[c.apply(shopFast, c.documents(wanted)...).Revision] = wanted
				values, after := c.live()
				if diff := cmp.Diff(wanted, values, cmpopts.EquateEmpty()); diff != "" {
					t.Errorf("objects (-wanted +live):\n%s", diff)
				}
				for name, uid := range before {
					if attempted[name] != "" && wanted[name] != "" && after[name] != uid {
						t.Errorf("%s was replaced without need", name)
					}
				}
				current = wanted
			}
			_, err := release.Delete(t.Context(), c.cluster, shopFast)
			c.must(err)
			if values, _ := c.live(); len(values)+len(c.records(c.namespace))+len(c.records(c.other)) > 0 {
				t.Errorf("left after the release was deleted: %v, and %d and %d records", values, len(c.records(c.namespace)), len(c.records(c.other)))
			}
		})
	}
}
