package drain

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

const (
	parallelEvictions = 16
	evictionTimeout   = 35 * time.Second // an admission webhook may take 30 seconds
	reasonRetrying    = "Retrying"
)

func podID(pod *corev1.Pod) manifest.ID {
	return manifest.ID{Kind: kinds.Pod.Kind, Namespace: pod.Namespace, Name: pod.Name}
}

// evict sends one eviction, which holds only for the pod with this UID.
func (d *drainer) evict(ctx context.Context, pod *corev1.Pod, dryRun bool) error {
	if d.DisableEviction {
		options := kube.DeleteOptions{UID: pod.UID, GracePeriodSeconds: d.GracePeriodSeconds, DryRun: dryRun}
		return kube.Delete[corev1.Pod](ctx, d.cluster, pod.Namespace, pod.Name, options)
	}
	eviction := policyv1.Eviction{
		TypeMeta:   metav1.TypeMeta{APIVersion: "policy/v1", Kind: "Eviction"},
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{
			GracePeriodSeconds: d.GracePeriodSeconds,
			Preconditions:      metav1.NewUIDPreconditions(string(pod.UID)),
		},
	}
	// The drain does its own retries. client-go would wait out the Retry-After of a stale budget ten times.
	request := d.cluster.REST().Post().AbsPath("/api/v1/namespaces", pod.Namespace, "pods", pod.Name, "eviction").MaxRetries(0)
	if dryRun {
		eviction.DeleteOptions.DryRun = []string{metav1.DryRunAll}
		request.Param("dryRun", metav1.DryRunAll) // Admission webhooks see only this parameter.
	}
	body, err := json.Marshal(eviction)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, evictionTimeout)
	defer cancel()
	if err := request.SetHeader("Content-Type", "application/json").Body(body).Do(ctx).Error(); err != nil {
		return &kube.Error{Verb: "evict", Object: podID(pod), Err: err}
	}
	return nil
}

var budgetInCause = regexp.MustCompile(`disruption budget (\S+)`)

// readRefusal says what a failed eviction means for its pod. It returns the error if the caller may not evict.
func readRefusal(err error) (podProgress, error) {
	text := err.Error()
	var request *kube.Error
	if errors.As(err, &request) {
		text = request.Err.Error()
	}
	if cause, found := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); found {
		blocked := podProgress{state: Blocked, reason: reasonBudget, message: strings.Replace(cause.Message, "The disruption", "the", 1)}
		if name := budgetInCause.FindStringSubmatch(cause.Message); name != nil {
			blocked.budgets = name[1:]
		}
		return blocked, nil
	}
	switch {
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return podProgress{state: Pending, reason: "NamespaceTerminating", message: "it goes with its namespace, which is being deleted"}, nil
	case strings.Contains(text, "more than one PodDisruptionBudget"):
		return blockedBySeveral(nil), nil
	// Operators refuse an eviction while they move the pod themselves, so this may pass.
	case strings.Contains(text, "admission webhook"), strings.Contains(text, "ValidatingAdmissionPolicy"):
		return podProgress{state: Blocked, reason: "Admission", message: text}, nil
	case apierrors.IsForbidden(err) && strings.Contains(text, "poddisruptionbudget"):
		return podProgress{state: Blocked, reason: reasonBudget, message: text}, nil
	case errors.Is(err, kube.ErrForbidden), errors.Is(err, kube.ErrInvalid):
		return podProgress{}, err
	default:
		return podProgress{state: Pending, reason: reasonRetrying, message: "its eviction will be tried again: " + text}, nil
	}
}
