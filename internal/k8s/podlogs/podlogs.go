// Package podlogs fetches what a failed container wrote, and makes it safe to show.
package podlogs

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

const (
	logLines = 20
	logBytes = 1 << 20
	// longestLine bounds a log line or an event in a report, in characters.
	longestLine = 1000
	// catchUpLimit bounds the wait for a kubelet to stop serving a run whose log it has removed.
	catchUpLimit = 5 * time.Second
)

var errRemoved = errors.New("the kubelet has removed the container's log")

// Log returns the last lines of the run that a finding is about, still to be redacted.
//
// When the next run ends too, the kubelet removes that log, and for a moment it serves neither. Log then waits for
// the log of the next run.
func Log(ctx context.Context, cluster *kube.Cluster, finding health.Finding) ([]string, error) {
	deadline := time.Now().Add(catchUpLimit)
	backoff := delay.Backoff(50*time.Millisecond, 500*time.Millisecond)
	for {
		lines, err := logOfRun(ctx, cluster, finding)
		awaitsNextRun := errors.Is(err, errRemoved) && podspec.IsActive(finding.Source)
		if !awaitsNextRun || time.Now().After(deadline) || !delay.For(ctx, backoff.Step()) {
			return lines, err
		}
	}
}

func logOfRun(ctx context.Context, cluster *kube.Cluster, finding health.Finding) ([]string, error) {
	lines, err := tail(ctx, cluster, finding, finding.Restarted, nil)
	isWrongRun := len(lines) == 0 && !apierrors.IsForbidden(err) || len(lines) > 0 && hasBecomePrevious(ctx, cluster, finding)
	if isWrongRun && finding.Failures > 0 {
		// The container was restarted in the meantime, or its restart has not quite happened.
		if other, otherErr := tail(ctx, cluster, finding, !finding.Restarted, nil); otherErr == nil || len(lines) > 0 {
			lines, err = other, otherErr
		}
	}
	return lines, err
}

// hasBecomePrevious reports whether the kubelet has restarted a container that the pod's status still shows as ended.
// The current log is then that of the next run, and lacks the reason for the crash.
func hasBecomePrevious(ctx context.Context, cluster *kube.Cluster, finding health.Finding) bool {
	if finding.Restarted || finding.ExitCode == nil || finding.Started.IsZero() {
		return false
	}
	lines, _ := tail(ctx, cluster, finding, true, &finding.Started) // It is an error if there is no previous run.
	return len(lines) > 0
}

func tail(ctx context.Context, cluster *kube.Cluster, finding health.Finding, previous bool, since *time.Time) ([]string, error) {
	request := cluster.REST().Get().AbsPath("/api/v1/namespaces", finding.Source.Namespace, "pods", finding.Source.Name, "log").
		Param("container", finding.Container).Param("previous", strconv.FormatBool(previous)).Param("tailLines", strconv.Itoa(logLines))
	if since != nil {
		request.Param("sinceTime", since.UTC().Format(time.RFC3339))
	}
	body, err := request.Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	data, err := io.ReadAll(io.LimitReader(body, logBytes))
	text := strings.ToValidUTF8(string(data), "\uFFFD")
	if err != nil || len(data) == logBytes {
		text = text[:strings.LastIndexByte(text, '\n')+1] // a cut line could end in half a Secret
	}
	text = strings.TrimRight(strings.ReplaceAll(text, "\r\n", "\n"), " \t\n")
	switch {
	case text == "":
		return nil, err
	case saysRemoved(text, finding.Source):
		return nil, errRemoved
	}
	return strings.Split(text, "\n"), err
}

// saysRemoved recognises the errors that a kubelet sends in place of a log, with the status 200. It removes a run's log
// file first, and then its container. The file's path holds the pod's UID, which tells the error from an app's own.
func saysRemoved(text string, pod *corev1.Pod) bool {
	lacksFile := strings.HasPrefix(text, "failed to try resolving symlinks in path ") || strings.HasPrefix(text, "failed to open log file ")
	return lacksFile && strings.Contains(text, string(pod.UID)) || strings.HasPrefix(text, "unable to retrieve container logs for ")
}

// HasRestarted asks a container's node whether the container has restarted, by requesting zero lines of its previous log.
// The kubelet answers from its own status, which is ahead of the API server's. Any error counts as no.
func HasRestarted(ctx context.Context, cluster *kube.Cluster, namespace string, container health.Container) bool {
	return cluster.REST().Get().AbsPath("/api/v1/namespaces", namespace, "pods", container.Pod, "log").
		Param("container", container.Name).Param("previous", "true").Param("tailLines", "0").MaxRetries(0).Do(ctx).Error() == nil
}

// SecretsOf returns the Secrets that a pod could print.
func SecretsOf(pod *corev1.Pod) []manifest.ID {
	var ids []manifest.ID
	for _, reference := range podspec.References(&pod.Spec) {
		if reference.Kind == kinds.Secret.Kind && reference.Use != podspec.Pull {
			ids = append(ids, manifest.ID{Kind: kinds.Secret.Kind, Namespace: pod.Namespace, Name: reference.Name})
		}
	}
	return ids
}

// Requires reports whether a pod's containers start only if a Secret is there. If that one is missing after they
// have run, it was deleted, and they may still print its values.
func Requires(pod *corev1.Pod, secret manifest.ID) bool {
	return slices.ContainsFunc(podspec.References(&pod.Spec), func(reference podspec.Reference) bool {
		return reference.Kind == kinds.Secret.Kind && reference.Name == secret.Name && reference.Use != podspec.Pull && !reference.Optional
	})
}

// Redact takes what a redactor knows out of a problem.
// The hint is left alone: it is made of names, and a Secret that holds the word "shop" must not spoil "-n shop".
func Redact(redactor *manifest.Redactor, problem health.Problem) health.Problem {
	return RedactWith(redactor.Text, redactor.Text, problem)
}

// RedactWith is [Redact] with one function for the message, and one for each line of the logs and events.
func RedactWith(message, line func(string) string, problem health.Problem) health.Problem {
	problem.Message = message(problem.Message)
	problem.Logs, problem.Events = redactLines(line, problem.Logs), redactLines(line, problem.Events)
	return problem
}

// Lines are cut only after they are redacted, since half a Secret would not be recognised.
func redactLines(redact func(string) string, lines []string) []string {
	var redacted []string
	for _, line := range lines {
		line = redact(line)
		if characters := []rune(line); len(characters) > longestLine {
			line = string(characters[:longestLine]) + "…"
		}
		redacted = append(redacted, line)
	}
	return redacted
}
