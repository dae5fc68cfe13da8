package health

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const mostEvents = 5

// noise holds the reasons of warnings that are no evidence: healthy pods get them too, or they only repeat a container's state.
var noise = []string{"MissingClusterDNS", "DNSConfigForming", "BackOff"}

type events []*corev1.Event

// lastSeen returns when an event last happened. The core API and events.k8s.io record that in different fields.
func lastSeen(event *corev1.Event) time.Time {
	switch {
	case event.Series != nil:
		return event.Series.LastObservedTime.Time
	case !event.LastTimestamp.IsZero():
		return event.LastTimestamp.Time
	case !event.EventTime.IsZero():
		return event.EventTime.Time
	}
	return event.CreationTimestamp.Time
}

func (list events) where(keep func(*corev1.Event) bool) events {
	var kept events
	for _, event := range list {
		if keep(event) {
			kept = append(kept, event)
		}
	}
	return kept
}

func (list events) withReason(reasons ...string) events {
	return list.where(func(e *corev1.Event) bool { return slices.Contains(reasons, e.Reason) })
}

func (list events) saying(text string) events {
	return list.where(func(e *corev1.Event) bool { return strings.Contains(e.Message, text) })
}

func (list events) since(start time.Time) events {
	return list.where(func(e *corev1.Event) bool { return !lastSeen(e).Before(start) })
}

func (list events) ofContainer(name string) events {
	return list.where(func(e *corev1.Event) bool { return strings.HasSuffix(e.InvolvedObject.FieldPath, "{"+name+"}") })
}

func (list events) latest() *corev1.Event {
	if len(list) == 0 {
		return nil
	}
	return slices.MaxFunc(list, byTime)
}

// byTime orders events. Their timestamps are truncated to the second, so the resource version breaks a tie.
func byTime(a, b *corev1.Event) int {
	if order := lastSeen(a).Compare(lastSeen(b)); order != 0 {
		return order
	}
	if order := len(a.ResourceVersion) - len(b.ResourceVersion); order != 0 {
		return order
	}
	return strings.Compare(a.ResourceVersion, b.ResourceVersion)
}

// evidence returns the warnings that add something to a finding, oldest first.
func (list events) evidence(f Finding) []string {
	relevant := list.where(func(e *corev1.Event) bool {
		repeats := f.explanation != "" && strings.Contains(e.Message, f.explanation) ||
			strings.HasPrefix(e.Message, "Error: ") && e.Reason == "Failed"
		return e.Type == corev1.EventTypeWarning && !slices.Contains(noise, e.Reason) && !repeats
	})
	slices.SortFunc(relevant, byTime)
	var lines []string
	for _, event := range relevant[max(0, len(relevant)-mostEvents):] {
		line := event.Reason + ": " + strings.TrimSpace(event.Message)
		if event.Count > 1 {
			line += fmt.Sprintf(" (%d times)", event.Count)
		}
		lines = append(lines, line)
	}
	return lines
}
