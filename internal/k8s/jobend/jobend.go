// Package jobend is the one rule for a Job that is gone: how did it end?
//
// A TTL removes failed Jobs as well as completed ones, so a missing Job proves nothing. Only its events tell,
// and the cluster keeps those for about an hour.
package jobend

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

// End is how a Job ended.
type End int

// The ends of a Job.
const (
	// Unknown means that the events have expired, cannot be read, or may have been dropped.
	Unknown End = iota
	Completed
	Failed
	// Unfinished means that the Job started and has no final event. Someone deleted it as it ran, or the event is
	// still on its way: the controller sends it after the Job has ended, and a TTL of 0 can remove the Job first.
	Unfinished
)

// eventBurst is how many events about one object a controller may send before it starts to drop them.
const eventBurst = 25

var failureReasons = []string{
	batchv1.JobReasonBackoffLimitExceeded,
	batchv1.JobReasonDeadlineExceeded,
	batchv1.JobReasonFailedIndexes,
	batchv1.JobReasonMaxFailedIndexesExceeded,
	batchv1.JobReasonPodFailurePolicy,
}

// FromEvents takes the events of one Job, that is, of one UID. With Completed or Failed it returns the event that says so.
func FromEvents(events []*corev1.Event) (End, *corev1.Event) {
	var sent int32
	for _, event := range events {
		switch {
		case event.Reason == "Completed":
			return Completed, event
		case slices.Contains(failureReasons, event.Reason):
			return Failed, event
		}
		sent += max(event.Count, 1)
	}
	if sent > 0 && sent < eventBurst {
		return Unfinished, nil
	}
	return Unknown, nil
}
