package operator

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/kube"
)

func (c *controller) makeChildren(ctx context.Context, a *app, pods census) (err error) {
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{appLabel: a.Name}}
	switch a.Spec.Makes {
	case "nothing":
	case "", "Deployment":
		spec := appsv1.DeploymentSpec{Replicas: new(a.replicas()), Selector: selector, Template: a.template()}
		_, err = kube.Apply(ctx, c.cluster, &appsv1.Deployment{ObjectMeta: a.child(a.Name), Spec: spec}, writing)
	case "StatefulSet":
		spec := appsv1.StatefulSetSpec{Replicas: new(a.replicas()), Selector: selector, Template: a.template()}
		// Only under this policy does a StatefulSet replace a pod that is not ready.
		spec.PodManagementPolicy = appsv1.ParallelPodManagement
		_, err = kube.Apply(ctx, c.cluster, &appsv1.StatefulSet{ObjectMeta: a.child(a.Name), Spec: spec}, writing)
	case "Part":
		part := &app{ObjectMeta: a.child(a.Name), Spec: spec{Template: a.Spec.Template, Replicas: a.Spec.Replicas}}
		_, err = kube.Apply(ctx, c.kinds[1], part, writing)
	case "ReplicaSets":
		err = c.makeReplicaSets(ctx, a, pods)
	case "Pods":
		err = c.makePods(ctx, a, pods)
	default:
		err = fmt.Errorf("%s: spec.makes cannot be %q", a.Name, a.Spec.Makes)
	}
	return err
}

func (a *app) child(name string) metav1.ObjectMeta {
	owner := metav1.NewControllerRef(a, schema.FromAPIVersionAndKind(a.APIVersion, a.Kind))
	return metav1.ObjectMeta{
		Name: name, Namespace: a.Namespace, Labels: map[string]string{appLabel: a.Name}, OwnerReferences: []metav1.OwnerReference{*owner},
	}
}

func (a *app) template() corev1.PodTemplateSpec {
	template := a.Spec.Template
	template.Labels = labels.Merge(template.Labels, labels.Set{appLabel: a.Name, revisionLabel: a.revision()})
	return template
}

// makeReplicaSets keeps the older ReplicaSets running until the new one is ready.
func (c *controller) makeReplicaSets(ctx context.Context, a *app, pods census) error {
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{appLabel: a.Name, revisionLabel: a.revision()}}
	current := &appsv1.ReplicaSet{
		ObjectMeta: a.child(a.Name + "-" + a.revision()),
		Spec:       appsv1.ReplicaSetSpec{Replicas: new(a.replicas()), Selector: selector, Template: a.template()},
	}
	if _, err := kube.Apply(ctx, c.cluster, current, writing); err != nil || pods.ready < a.replicas() {
		return err
	}
	sets, err := kube.List[appsv1.ReplicaSet](ctx, c.cluster, c.namespace, kube.Selector{Labels: appLabel + "=" + a.Name})
	for _, set := range sets {
		if set.Name != current.Name && *set.Spec.Replicas > 0 {
			patch := []byte(`{"spec": {"replicas": 0}}`)
			_, patchErr := kube.Patch[appsv1.ReplicaSet](ctx, c.cluster, c.namespace, set.Name, types.MergePatchType, patch, writing)
			err = errors.Join(err, patchErr)
		}
	}
	return err
}

// makePods creates the pods that are missing, and deletes one old pod whenever all the new ones are ready.
func (c *controller) makePods(ctx context.Context, a *app, pods census) (err error) {
	wanted := map[string]bool{}
	complete := pods.leaving == 0
	for i := range a.replicas() {
		name := fmt.Sprintf("%s-%d", a.Name, i)
		wanted[name] = true
		if pods.byName[name] == nil {
			complete = false
			pod := &corev1.Pod{ObjectMeta: a.child(name), Spec: a.Spec.Template.Spec}
			pod.Labels = a.template().Labels
			_, createErr := kube.Create(ctx, c.cluster, pod, writing)
			err = errors.Join(err, createErr)
		}
	}
	for name, pod := range pods.byName {
		isNext := complete && pods.ready == pods.current && len(pods.old) > 0 && pod == pods.old[0]
		if pod.DeletionTimestamp == nil && (isNext || !wanted[name]) {
			err = errors.Join(err, kube.Delete[corev1.Pod](ctx, c.cluster, c.namespace, name, kube.DeleteOptions{UID: pod.UID}))
		}
	}
	return err
}
