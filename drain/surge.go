package drain

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/kube"
)

// A surge starts a replacement before a pod is evicted, by taking a label off the pod.
// A pod that loses its pod-template-hash label is released by its ReplicaSet, which starts another. Services and
// budgets still select it, so it serves until it is evicted.
const (
	hashLabel       = appsv1.DefaultDeploymentUniqueLabelKey
	surgeAnnotation = "landfall.dev/surge"
	reasonSurge     = "Surge"
)

// surgeMark is written with the same patch that takes the label off, so a later run can finish the job.
type surgeMark struct {
	Version    int    `json:"version"`
	Deployment string `json:"deployment"`
	ReplicaSet string `json:"replicaSet"`
	Hash       string `json:"hash"`
}

func markOf(pod *corev1.Pod) (mark surgeMark, marked bool) {
	err := json.Unmarshal([]byte(pod.Annotations[surgeAnnotation]), &mark)
	return mark, err == nil && mark.Version == storedVersion && pod.Labels[hashLabel] == ""
}

func isSurging(pod *corev1.Pod) bool {
	_, marked := markOf(pod)
	return marked
}

// planSurge says whether a pod that is to go gets a replacement first.
func (d *drainer) planSurge(ctx context.Context, pod *corev1.Pod) (podProgress, error) {
	surging := podProgress{state: Pending, reason: reasonSurge, message: "it goes once a replacement is ready on another node"}
	if isSurging(pod) {
		return surging, nil
	}
	mark, refusal, err := d.newMark(ctx, pod)
	switch {
	case refusal != "":
		return blockedForGood("SurgeRefused", fmt.Sprintf("deployment/%s cannot surge: %s", mark.Deployment, refusal)), nil
	case mark.Deployment != "":
		return surging, err
	default:
		return podProgress{state: Pending}, err
	}
}

// newMark returns the zero mark for a pod that needs no surge. A pod that is not ready needs none, because it serves nobody.
func (d *drainer) newMark(ctx context.Context, pod *corev1.Pod) (mark surgeMark, refusal string, err error) {
	owner := metav1.GetControllerOf(pod)
	if !d.Surge || !isKind(owner, kinds.ReplicaSet) || readyCondition(pod) == nil {
		return mark, "", nil
	}
	replicaSet, err := lookUp[appsv1.ReplicaSet](ctx, d, pod.Namespace, owner.Name)
	if replicaSet == nil || !isKind(metav1.GetControllerOf(replicaSet), kinds.Deployment) {
		return mark, "", err
	}
	deployment, err := lookUp[appsv1.Deployment](ctx, d, pod.Namespace, metav1.GetControllerOf(replicaSet).Name)
	if deployment == nil || *deployment.Spec.Replicas != 1 {
		return mark, "", err
	}
	mark = surgeMark{Version: storedVersion, Deployment: deployment.Name, ReplicaSet: replicaSet.Name, Hash: pod.Labels[hashLabel]}
	if deployment.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return mark, "its strategy is Recreate, so two of its pods must not run at once", nil
	}
	if replicaSet.Spec.Selector.MatchLabels[hashLabel] == "" {
		return mark, "its ReplicaSet does not select by " + hashLabel, nil
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		claim, err := lookUp[corev1.PersistentVolumeClaim](ctx, d, pod.Namespace, volume.PersistentVolumeClaim.ClaimName)
		if err != nil {
			return mark, "", err
		}
		if claim != nil && !slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteMany) &&
			!slices.Equal(claim.Spec.AccessModes, []corev1.PersistentVolumeAccessMode{corev1.ReadOnlyMany}) {
			return mark, fmt.Sprintf("its claim %s is ReadWriteOnce, so a pod on another node cannot mount it", claim.Name), nil
		}
	}
	return mark, "", nil
}

// surge starts a pod's replacement if it needs one, and returns a state other than the zero one while the pod must wait.
func (d *drainer) surge(ctx context.Context, pod *corev1.Pod) (podProgress, error) {
	mark, marked := markOf(pod)
	if !marked {
		var (
			refusal string
			err     error
		)
		mark, refusal, err = d.newMark(ctx, pod)
		if err != nil || mark.Deployment == "" {
			return podProgress{}, err
		}
		if refusal != "" {
			return d.planSurge(ctx, pod)
		}
		stored, err := json.Marshal(mark)
		if err != nil {
			return podProgress{}, err
		}
		if err := d.relabel(ctx, pod, nil, new(string(stored)), false); errors.Is(err, kube.ErrNotFound) {
			return podProgress{state: Terminating}, nil
		} else if err != nil {
			return podProgress{}, err
		}
	}
	missing, err := d.missingReplacement(ctx, pod, mark)
	if err != nil || missing == "" {
		return podProgress{}, err
	}
	return podProgress{state: Pending, reason: reasonSurge, message: "it waits for its replacement: " + missing}, nil
}

func (d *drainer) relabel(ctx context.Context, pod *corev1.Pod, hash, mark *string, dryRun bool) error {
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{
		"uid":         pod.UID,
		"labels":      map[string]*string{hashLabel: hash},
		"annotations": map[string]*string{surgeAnnotation: mark},
	}})
	if err != nil {
		return err
	}
	options := kube.WriteOptions{FieldManager: fieldManager, DryRun: dryRun}
	_, err = kube.Patch[corev1.Pod](ctx, d.cluster, pod.Namespace, pod.Name, types.MergePatchType, patch, options)
	return err
}

// missingReplacement says why the pod must stay, or nothing if it may go.
func (d *drainer) missingReplacement(ctx context.Context, pod *corev1.Pod, mark surgeMark) (string, error) {
	deployment, err := kube.Get[appsv1.Deployment](ctx, d.cluster, pod.Namespace, mark.Deployment)
	if errors.Is(err, kube.ErrNotFound) || err == nil && *deployment.Spec.Replicas == 0 {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	selector := kube.Selector{Labels: metav1.FormatLabelSelector(deployment.Spec.Selector)}
	siblings, err := kube.List[corev1.Pod](ctx, d.cluster, pod.Namespace, selector)
	if err != nil {
		return "", err
	}
	missing := "none has been created"
	minReady := time.Duration(deployment.Spec.MinReadySeconds) * time.Second
	for _, other := range siblings {
		owner, ready := metav1.GetControllerOf(other), readyCondition(other)
		switch {
		case !isKind(owner, kinds.ReplicaSet) || owner.Name != deployment.Name+"-"+other.Labels[hashLabel]:
		case other.DeletionTimestamp != nil || podspec.IsFinished(other):
		case d.drains(other.Spec.NodeName):
			missing = other.Name + " is on a node that is being drained"
		case ready != nil && (minReady == 0 || d.cluster.Now().Sub(ready.LastTransitionTime.Time) >= minReady):
			return "", nil
		default:
			missing = other.Name + ": " + whyNotReady(other)
		}
	}
	return missing, nil
}

// abandonSurges gives the pods that are still there back to their ReplicaSets, which then delete the unready replacements.
func (n *nodeDrain) abandonSurges(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	var given []*corev1.Pod
	for _, tracked := range n.pods {
		if !tracked.holdsUp() || !n.Surge && !isSurging(tracked.pod) {
			continue
		}
		switch relabelled, err := n.undoSurge(ctx, tracked.pod); {
		case relabelled:
			given = append(given, tracked.pod)
		case err != nil && !errors.Is(err, kube.ErrNotFound):
			n.warn(fmt.Sprintf("pod %s/%s may be left without an owner until the next drain: %v", tracked.pod.Namespace, tracked.pod.Name, err))
		}
	}
	// Until its ReplicaSet adopts it, another drain would refuse a pod for having no owner.
	for _, pod := range given {
		adopted := func(now *corev1.Pod) bool { return now == nil || metav1.GetControllerOf(now) != nil }
		if _, err := kube.Wait(ctx, n.cluster, pod.Namespace, pod.Name, adopted); err != nil {
			n.warn(fmt.Sprintf("pod %s/%s was given back, but its ReplicaSet was not seen to adopt it: %v", pod.Namespace, pod.Name, err))
		}
	}
}

// undoSurge puts a pod's label back, so that its ReplicaSet adopts it again.
func (d *drainer) undoSurge(ctx context.Context, known *corev1.Pod) (relabelled bool, err error) {
	pod, err := kube.Get[corev1.Pod](ctx, d.cluster, known.Namespace, known.Name)
	if err != nil {
		return false, err
	}
	mark, marked := markOf(pod)
	if !marked || pod.DeletionTimestamp != nil {
		return false, nil
	}
	replicaSet, err := kube.Get[appsv1.ReplicaSet](ctx, d.cluster, pod.Namespace, mark.ReplicaSet)
	if errors.Is(err, kube.ErrNotFound) || err == nil && *replicaSet.Spec.Replicas == 0 {
		// A ReplicaSet that is scaled to zero would delete the pod, which may be the only one that serves.
		return false, errors.New("its Deployment has moved on to another revision")
	}
	if err == nil {
		err = d.relabel(ctx, pod, &mark.Hash, nil, false)
	}
	return err == nil, err
}
