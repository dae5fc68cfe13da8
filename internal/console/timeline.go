package console

import (
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/rollout"
)

const mostSteps = 1000

type timeline struct {
	Steps []step
	// Earlier counts the steps that are left out.
	Earlier int
	Ended   bool
}

func (v *visit) showTimeline(found job.Job, progress []job.Progress) timeline {
	view := timeline{Earlier: max(0, len(progress)-mostSteps), Ended: found.State.IsFinal()}
	for _, p := range progress[view.Earlier:] {
		event := p.Event
		event.Message = v.concealMessage(event.Object, found.Namespace, event.Message)
		if event.Problem != nil {
			event.Problem = new(v.concealProblem(*event.Problem, found.Namespace))
		}
		view.Steps = append(view.Steps, step{p.Number, seconds(event.Time.Sub(found.Accepted)), event.String(), toneOfEvent(event)})
	}
	return view
}

type step struct {
	Number             int
	Offset, Text, Tone string
}

func toneOfEvent(event rollout.Event) string {
	switch {
	case event.Problem != nil && event.Problem.Severity == health.SeverityError:
		return "bad"
	case event.Problem != nil, event.Type == rollout.EventWarning, event.Type == rollout.EventRollback:
		return "warn"
	case event.Health != "":
		return tone(event.Health)
	}
	return "dot"
}
