package rollout

import (
	"fmt"

	"github.com/landfall-dev/landfall/health"
)

// maxEventsPerReason bounds the progress lines of a problem whose text keeps changing.
const maxEventsPerReason = 5

// reportedProgress is what has been reported about one object, so that nothing is reported twice.
type reportedProgress struct {
	state    health.State
	message  string
	causes   map[string]bool
	byReason map[string]int
	// behind is set while the object may have findings that are not reported yet.
	behind bool
}

func (r *reportedProgress) covers(finding health.Finding) bool {
	return r.causes[finding.Cause] || r.byReason[finding.Reason] >= maxEventsPerReason
}

func (r *reportedProgress) add(finding health.Finding) {
	if r.causes == nil {
		r.causes = map[string]bool{}
		r.byReason = map[string]int{}
	}
	r.causes[finding.Cause] = true
	r.byReason[finding.Reason]++
}

// newEvents returns what has not been reported yet about an object.
func (t *tracker) newEvents(o *trackedObject) []Event {
	if !o.followed || o.concluded {
		return nil
	}
	events := o.warnings
	o.warnings = nil
	if state, message := t.shownHealth(o); o.observed && (state != o.reported.state || message != o.reported.message) {
		o.reported.state, o.reported.message = state, message
		events = append(events, Event{Type: EventHealth, Object: o.ID, Health: state, Message: message})
		if state == health.Suspended {
			events = append(events, Event{Type: EventWarning, Object: o.ID, Message: message})
		}
	}
	if !o.reported.behind {
		return events
	}
	o.reported.behind = false
	for _, finding := range health.Group(o.status.Findings) {
		hasEvidence := t.evidence.gather(finding)
		switch {
		case o.reported.covers(finding):
		case !hasEvidence:
			o.reported.behind = true
		case finding.Severity == health.SeverityWarning:
			o.reported.add(finding)
			events = append(events, Event{Type: EventWarning, Object: o.ID, Message: t.evidence.attach(finding).Message})
		default:
			o.reported.add(finding)
			events = append(events, Event{Type: EventProblem, Object: o.ID, Problem: new(t.evidence.attach(finding))})
		}
	}
	return events
}

// shownHealth is an object's health as events and results give it. It differs from the judgement of one snapshot:
// an object whose problem may still pass is not yet failed, and one that has yet to settle is not yet healthy.
func (t *tracker) shownHealth(o *trackedObject) (health.State, string) {
	state, message := o.status.State, o.status.Message
	switch {
	case !o.followed:
	case t.goal.condition == ForDeleted && o.verdict == Healthy:
		state = health.Missing
	case o.verdict == Failed && state != health.Missing:
		state = health.Failed
	case o.verdict == Healthy:
	case o.statusMayBeStale && health.IsCustom(o.ID.GroupKind()) && !o.children.reacted:
		state, message = health.Progressing, "waiting for its controller"
	case state == health.Healthy:
		state, message = health.Progressing, message+", settling"
	case state == health.Failed:
		state = health.Progressing
	}
	return state, message
}

// warnf reports a warning about the run as a whole.
func warnf(to reporter, format string, args ...any) {
	to.report(Event{Type: EventWarning, Message: fmt.Sprintf(format, args...)})
}
