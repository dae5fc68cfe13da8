package drain_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// site is a namespace and some simulated nodes. Pods start on the first; the others open at the drain.
type site struct {
	*testing.T
	sandbox   *sandboxtest.Cluster
	cluster   *kube.Cluster
	namespace string
	nodes     []string
	place     func(*corev1.PodSpec)
}

func newSite(t *testing.T, nodes int) *site {
	t.Helper()
	s := &site{T: t, sandbox: sandboxtest.Shared(t)}
	s.namespace = s.sandbox.Namespace(t)
	s.nodes, s.place = s.sandbox.SimulatedNodes(t, nodes)
	s.cluster = sandboxtest.Must(kube.Connect(s.sandbox.Config()))(t).InNamespace(s.namespace)
	t.Cleanup(s.cluster.Close)
	for _, node := range s.nodes[1:] {
		s.patchNode(node, `{"spec":{"unschedulable":true}}`)
	}
	return s
}

func (s *site) patchNode(name, patch string, subresource ...string) {
	s.Helper()
	nodes := s.sandbox.Client().CoreV1().Nodes()
	sandboxtest.Must(nodes.Patch(s.Context(), name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...))(s)
}

func (s *site) openOtherNodes() {
	for _, node := range s.nodes[1:] {
		s.patchNode(node, `{"spec":{"unschedulable":null}}`)
	}
}

func (s *site) template(app string) corev1.PodTemplateSpec {
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": app}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "lab/app:v1"}}},
	}
	s.place(&template.Spec)
	return template
}

func selecting(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
}

func (s *site) deploy(app string, replicas int, edits ...func(*appsv1.DeploymentSpec)) *appsv1.Deployment {
	s.Helper()
	deployment := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: app},
		Spec:       appsv1.DeploymentSpec{Replicas: new(int32(replicas)), Selector: selecting(app), Template: s.template(app)},
	}
	for _, edit := range edits {
		edit(&deployment.Spec)
	}
	deployment = sandboxtest.Must(kube.Create(s.Context(), s.cluster, deployment, kube.WriteOptions{}))(s)
	s.awaitReady(app, replicas)
	return deployment
}

func (s *site) barePod(app string, edits ...func(*corev1.Pod)) *corev1.Pod {
	s.Helper()
	template := s.template(app)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: app, Labels: template.Labels}, Spec: template.Spec}
	pod.Spec.NodeName = s.nodes[0]
	for _, edit := range edits {
		edit(pod)
	}
	pod = sandboxtest.Must(kube.Create(s.Context(), s.cluster, pod, kube.WriteOptions{}))(s)
	s.awaitReady(app, 1)
	return pod
}

// budget returns once the budget has counted its pods.
func (s *site) budget(name, app string, minAvailable int) {
	s.Helper()
	budget := sandboxtest.Must(kube.Apply(s.Context(), s.cluster, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: selecting(app), MinAvailable: new(intstr.FromInt(minAvailable))},
	}, kube.WriteOptions{}))(s)
	pods := len(s.pods(app))
	sandboxtest.Must(kube.Wait(s.Context(), s.cluster, "", name, func(live *policyv1.PodDisruptionBudget) bool {
		return live != nil && live.Status.ObservedGeneration >= budget.Generation && int(live.Status.CurrentHealthy) >= min(pods, minAvailable+1)
	}))(s)
}

func (s *site) pods(app string) []*corev1.Pod {
	s.Helper()
	return sandboxtest.Must(kube.List[corev1.Pod](s.Context(), s.cluster, s.namespace, kube.Selector{Labels: "app=" + app}))(s)
}

func serves(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func (s *site) awaitReady(app string, count int) {
	s.Helper()
	sandboxtest.Eventually(s, "the pods of "+app, func() bool {
		pods := s.pods(app)
		return len(pods) == count && !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return !serves(pod) })
	})
}

func (s *site) node(i int) *corev1.Node {
	s.Helper()
	return sandboxtest.Must(kube.Get[corev1.Node](s.Context(), s.cluster, "", s.nodes[i]))(s)
}

func (s *site) drain(options drain.Options, want rollout.Verdict) *drain.Result {
	s.Helper()
	return s.start(s.Context(), s.cluster, options).finish(want)
}

// timeOut returns a drain whose time ran out once it had said text.
func (s *site) timeOut(options drain.Options, text string) *drain.Result {
	s.Helper()
	ctx, end := context.WithCancelCause(s.Context())
	defer end(nil)
	r := s.start(timingOut{ctx}, s.cluster, options)
	r.await(text)
	end(drain.ErrTimeout)
	return r.finish(rollout.Timeout)
}

// timingOut is a context that reads as past its deadline, and not as interrupted, once it has ended.
type timingOut struct{ context.Context }

func (c timingOut) Err() error {
	if c.Context.Err() != nil {
		return context.DeadlineExceeded
	}
	return nil
}

// run is a drain of the first node that is under way.
type run struct {
	*site
	done   chan struct{}
	result *drain.Result
	err    error
	mu     sync.Mutex
	events []string
}

func (s *site) start(ctx context.Context, cluster *kube.Cluster, options drain.Options) *run {
	r := &run{site: s, done: make(chan struct{})}
	options.Progress = func(event rollout.Event) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events = append(r.events, event.String())
	}
	go func() {
		defer close(r.done)
		r.result, r.err = drain.Nodes(ctx, cluster, s.nodes[:1], options)
	}()
	return r
}

func (r *run) await(text string) {
	r.Helper()
	sandboxtest.Eventually(r, "an event with "+text, func() bool {
		ended := false
		select {
		case <-r.done:
			ended = true
		default:
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		seen := strings.Contains(strings.Join(r.events, "\n"), text)
		if ended && !seen {
			r.Fatalf("the drain ended without saying %q: %+v, %v\n%q", text, r.result, r.err, r.events)
		}
		return seen
	})
}

func (r *run) finish(want rollout.Verdict) *drain.Result {
	r.Helper()
	<-r.done
	if r.err != nil || r.result.Verdict != want {
		r.Fatalf("got %+v, %v; want the verdict %s\n%q", r.result, r.err, want, r.events)
	}
	return r.result
}

// outcomes lists "app state reason" for the first node's pods, sorted.
func outcomes(result *drain.Result) []string {
	var lines []string
	for _, pod := range result.Nodes[0].Pods {
		app, _, _ := strings.Cut(pod.Name, "-")
		lines = append(lines, strings.Join(strings.Fields(app+" "+string(pod.State)+" "+pod.Reason+" "+strings.Join(pod.Budgets, ",")), " "))
	}
	slices.Sort(lines)
	return lines
}

func (s *site) expect(result *drain.Result, want ...string) {
	s.Helper()
	if got := outcomes(result); !slices.Equal(got, want) {
		s.Errorf("got the pods %q\nwant %q", got, want)
	}
}

// fewestReady follows every change to an app's pods from now on. The function that it returns
// gives the fewest that ever served at once, when the watch has seen the first node emptied.
func (s *site) fewestReady(app string) func() int {
	s.Helper()
	pods := s.sandbox.Client().CoreV1().Pods(s.namespace)
	options := metav1.ListOptions{LabelSelector: "app=" + app}
	list := sandboxtest.Must(pods.List(s.Context(), options))(s)
	options.ResourceVersion = list.ResourceVersion
	watch := sandboxtest.Must(pods.Watch(s.Context(), options))(s)
	serving, onFirst := map[types.UID]bool{}, map[types.UID]bool{}
	for _, pod := range list.Items {
		serving[pod.UID], onFirst[pod.UID] = true, true
	}
	return func() int {
		defer watch.Stop()
		fewest := len(serving)
		for event := range watch.ResultChan() {
			pod := event.Object.(*corev1.Pod)
			if delete(serving, pod.UID); event.Type != "DELETED" && serves(pod) {
				serving[pod.UID] = true
			}
			fewest = min(fewest, len(serving))
			if event.Type == "DELETED" {
				if delete(onFirst, pod.UID); len(onFirst) == 0 {
					return fewest
				}
			}
		}
		s.Fatal("the watch ended early")
		return 0
	}
}
