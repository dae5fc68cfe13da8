package operator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/kube"
)

const (
	appLabel      = Group + "/app"
	revisionLabel = Group + "/revision"
)

type app struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              spec `json:"spec"`
}

type spec struct {
	Template corev1.PodTemplateSpec `json:"template"`
	// Replicas is 1 by default.
	Replicas *int32 `json:"replicas,omitempty"`
	// Makes is Deployment (the default), StatefulSet, ReplicaSets (one for each template), Pods (replaced one by one),
	// Part (a second custom kind, which makes a Deployment) or nothing.
	Makes string `json:"makes,omitempty"`
	// Reports is the style of the status: ready (the default), alwaysReady, nothing, state or parents. See [app.status].
	Reports string `json:"reports,omitempty"`
	// Reject has the operator refuse the spec with this message, and leave what it made before alone.
	Reject string `json:"reject,omitempty"`
	// Delay is how long the operator takes to notice a new spec.
	Delay metav1.Duration `json:"delay,omitzero"`
	// Suspend has the operator leave the App alone.
	Suspend bool `json:"suspend,omitempty"`
}

type version struct {
	uid        types.UID
	generation int64
}

func (a *app) replicas() int32 {
	if a.Spec.Replicas == nil {
		return 1
	}
	return *a.Spec.Replicas
}

// revision is a hash of the pod template.
func (a *app) revision() string {
	hash := fnv.New32a()
	_ = json.NewEncoder(hash).Encode(a.Spec.Template) // The template was decoded from JSON, and a hash takes any write.
	return fmt.Sprintf("%08x", hash.Sum32())
}

// reconcileAll reports false if some work is put off.
func (c *controller) reconcileAll(ctx context.Context) (done bool, err error) {
	done = true
	for _, kind := range c.kinds {
		apps, listErr := kube.List[app](ctx, kind, c.namespace, kube.Selector{})
		err = errors.Join(err, listErr)
		for _, a := range apps {
			current := version{a.UID, a.Generation}
			if c.seen[current].IsZero() {
				c.seen[current] = time.Now()
			}
			switch {
			case a.DeletionTimestamp != nil, a.Spec.Suspend:
			case time.Since(c.seen[current]) < a.Spec.Delay.Duration:
				done = false
			default:
				a.APIVersion, a.Kind = apiVersion, kind.Kind
				err = errors.Join(err, c.reconcile(ctx, kind, a))
			}
		}
	}
	return done, err
}

func (c *controller) reconcile(ctx context.Context, kind *kube.Resource, a *app) error {
	all, err := kube.List[corev1.Pod](ctx, c.cluster, c.namespace, kube.Selector{Labels: appLabel + "=" + a.Name})
	if err != nil {
		return err
	}
	pods := sortOut(all, a.revision())
	if a.Spec.Reject == "" {
		if err := c.makeChildren(ctx, a, pods); err != nil {
			return err
		}
	}
	status, err := a.status(pods)
	if status == nil {
		return err
	}
	patch, err := json.Marshal([]map[string]any{{"op": "add", "path": "/status", "value": status}})
	if err != nil {
		return err
	}
	options := writing
	options.Subresource = "status"
	_, err = kube.Patch[app](ctx, kind, c.namespace, a.Name, types.JSONPatchType, patch, options)
	return err
}

// census is an App's pods, as they stand to its current template.
type census struct {
	byName map[string]*corev1.Pod
	old    []*corev1.Pod
	// current, ready and crashing count the pods of the current template.
	current, ready, crashing int32
	leaving                  int32
}

func sortOut(pods []*corev1.Pod, revision string) census {
	c := census{byName: map[string]*corev1.Pod{}}
	for _, pod := range pods {
		c.byName[pod.Name] = pod
		switch {
		case pod.DeletionTimestamp != nil:
			c.leaving++
		case pod.Labels[revisionLabel] != revision:
			c.old = append(c.old, pod)
		case isReady(pod):
			c.current++
			c.ready++
		case len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].RestartCount > 0:
			c.current++
			c.crashing++
		default:
			c.current++
		}
	}
	return c
}

func isReady(pod *corev1.Pod) bool {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition.Status == corev1.ConditionTrue
		}
	}
	return false
}
