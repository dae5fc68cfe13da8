package jobend

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestWhatEventsSayOfAGoneJob(t *testing.T) {
	for reasons, want := range map[string]End{
		"SuccessfulCreate Completed":            Completed,
		"Completed":                             Completed,
		"SuccessfulCreate BackoffLimitExceeded": Failed,
		"DeadlineExceeded":                      Failed,
		"SuccessfulCreate":                      Unfinished,
		strings.Repeat("SuccessfulCreate ", 25): Unknown,
		"":                                      Unknown,
	} {
		var events []*corev1.Event
		for reason := range strings.FieldsSeq(reasons) {
			events = append(events, &corev1.Event{Reason: reason})
		}
		if got, _ := FromEvents(events); got != want {
			t.Errorf("%q: %d, want %d", reasons, got, want)
		}
	}
}
