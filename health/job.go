package health

import (
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
)

func judgeJob(s Snapshot, job *batchv1.Job) Status {
	if jobCondition(job, batchv1.JobComplete) != nil {
		return Status{State: Healthy, Message: "completed"}
	}
	findings := s.jobPodFindings(job)
	if failure := jobCondition(job, batchv1.JobFailed, batchv1.JobFailureTarget); failure != nil {
		if failure.Reason == batchv1.JobReasonBackoffLimitExceeded {
			findings = append(findings, s.earlierCrashes()...)
		}
		return Status{State: Failed, Message: failure.Message, Findings: []Finding{jobFailure(failure, findings)}}
	}
	if job.Spec.Suspend != nil && *job.Spec.Suspend {
		return Status{State: Suspended, Message: "suspended: it does not run until it is resumed"}
	}
	if refusal := s.refusalEvent(); refusal.why != "" && job.Status.Active == 0 {
		findings = append(findings, s.refused(refusal, len(s.Pods)))
	}
	message := fmt.Sprintf("%d active, %d/%d succeeded", job.Status.Active, job.Status.Succeeded, orOne(job.Spec.Completions))
	if job.Status.Failed > 0 {
		message += fmt.Sprintf(", %d failed", job.Status.Failed)
	}
	return progressing(message, findings...)
}

// jobPodFindings returns the findings of a Job's pods, the newest pod first. A crash is only of the class Waiting,
// because the Job's backoffLimit decides how many are too many.
func (s Snapshot) jobPodFindings(job *batchv1.Job) []Finding {
	pods := slices.Clone(s.Pods)
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	var findings []Finding
	for i, pod := range pods {
		if pod.Status.Phase == corev1.PodSucceeded {
			continue
		}
		superseded := !podspec.IsActive(pod) && (i > 0 || job.Status.Succeeded > 0)
		for _, finding := range s.podFindings(pod) {
			if finding.Class == Crashing || superseded || pod.DeletionTimestamp != nil {
				finding.Class = Waiting
			}
			findings = append(findings, finding)
		}
	}
	return findings
}

// earlierCrashes returns the last crash of each container that is running again. The Job's controller counts restarts, so it
// can give up while a container runs, and a late kubelet makes that run look as if it had outlived the crash.
func (s Snapshot) earlierCrashes() (findings []Finding) {
	for _, pod := range s.Pods {
		for _, c := range s.containers(pod) {
			if crash := c.lastCrash(); crash != nil && c.status.State.Running != nil {
				findings = append(findings, *crash)
			}
		}
	}
	return findings
}

// jobFailure explains the Job's own verdict by the last pod that failed.
func jobFailure(failure *batchv1.JobCondition, ofPods []Finding) Finding {
	finding := newFinding(Certain, failure.Reason, failure.Message, "")
	if failure.Message == "" {
		finding.headline = "the Job failed"
	}
	if len(ofPods) > 0 {
		headline := finding.headline
		finding = ofPods[max(0, slices.IndexFunc(ofPods, func(f Finding) bool { return f.Failures > 0 }))]
		finding.headline = headline + "; " + finding.headline
		finding.Class = Certain
		finding.Reason = failure.Reason
		finding.Key = ""
		finding.Dependent = false
	}
	finding.Final = true
	return finding
}

func jobCondition(job *batchv1.Job, kinds ...batchv1.JobConditionType) *batchv1.JobCondition {
	for i, condition := range job.Status.Conditions {
		if condition.Status == corev1.ConditionTrue && slices.Contains(kinds, condition.Type) {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}

func isFinishedJob(object Object) bool {
	if object.GetObjectKind().GroupVersionKind().GroupKind() != kinds.Job {
		return false
	}
	job, err := as[batchv1.Job](object)
	return err == nil && jobCondition(job, batchv1.JobComplete, batchv1.JobFailed) != nil
}

func judgeCronJob(_ Snapshot, cron *batchv1.CronJob) Status {
	if cron.Spec.Suspend != nil && *cron.Spec.Suspend {
		return Status{State: Suspended, Message: "suspended: it starts no Job until it is resumed"}
	}
	return Status{State: Healthy, Message: "scheduled for " + cron.Spec.Schedule}
}
