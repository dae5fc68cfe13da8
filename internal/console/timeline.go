package console

import (
	"cmp"
	"time"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/internal/engine/timeline"
	"github.com/landfall-dev/landfall/rollout"
)

const mostSteps = 1000

// timelineView is a run's phases. A job's have every step, and a revision's only what its record keeps.
type timelineView struct {
	// Key tells the elements of a page's timelines apart.
	Key    string
	Phases []phaseView
	// Earlier counts the steps that are left out.
	Earlier int
	Ended   bool
}

type phaseView struct {
	timeline.Phase
	Offset, Took string
	State, Tone  string
	Plots        []canaryPlot
	Steps        []step
}

type step struct {
	Number             int
	Offset, Text, Tone string
}

// showPhases counts time from the run's beginning. A phase that is open although the run has ended was cut off.
func showPhases(key string, phases []timeline.Phase, began time.Time, ended bool) timelineView {
	view := timelineView{Key: key, Ended: ended}
	scale := worstRate(phases)
	for _, phase := range phases {
		shown := phaseView{Phase: phase, Offset: seconds(phase.Began.Sub(began)), Plots: plotCanary(phase.Canary, scale)}
		if !phase.Ended.IsZero() {
			shown.Took = seconds(phase.Ended.Sub(phase.Began))
		} else if ended {
			phase.Verdict = rollout.Unknown
		}
		shown.Tone = tone(phase.Verdict)
		shown.State = cmp.Or(map[rollout.Verdict]string{
			rollout.Healthy: "done", rollout.Progressing: "under way", rollout.Failed: "failed", rollout.Timeout: "timed out",
		}[phase.Verdict], "no verdict")
		view.Phases = append(view.Phases, shown)
	}
	return view
}

func (v *visit) showTimeline(found job.Job, progress []job.Progress) timelineView {
	var run timeline.Timeline
	steps := map[int][]step{}
	earlier := max(0, len(progress)-mostSteps)
	for i, p := range progress {
		run.Add(p.Event)
		if phase := len(run.Phases) - 1; i >= earlier {
			steps[phase] = append(steps[phase], v.showStep(found, p))
		}
	}
	// An error may have come from a phase that had no event yet, so it is not blamed on the last one that had.
	if result := found.Rollout(); result != nil && result.Rollback != nil {
		run.End(found.Ended, result.Rollback.Verdict)
	} else if found.State.IsFinal() && found.Error == nil {
		run.End(found.Ended, found.Verdict)
	}
	view := showPhases("job", run.Phases, found.Accepted, found.State.IsFinal())
	view.Earlier = earlier
	for i := range view.Phases {
		phase := &view.Phases[i]
		phase.Steps = steps[i]
		phase.Hooks, phase.Notes = nil, nil // The steps say all that these do.
	}
	return view
}

func (v *visit) showStep(found job.Job, p job.Progress) step {
	event := p.Event
	event.Message = v.concealMessage(event.Object, found.Namespace, event.Message)
	if event.Type != rollout.EventHealth || event.Health == health.Failed {
		event.Message = v.concealStored(found.Namespace, event.Message)
	}
	if event.Problem != nil {
		event.Problem = new(v.concealProblem(*event.Problem, found.Namespace))
	}
	return step{p.Number, seconds(event.Time.Sub(found.Accepted)), event.String(), toneOfEvent(event)}
}

func toneOfEvent(event rollout.Event) string {
	switch {
	case event.Problem != nil && event.Problem.Severity == health.SeverityError:
		return "bad"
	case event.Problem != nil, event.Type == rollout.EventWarning, event.Type == rollout.EventRollback:
		return "warn"
	case event.Type == rollout.EventAction && event.Health == health.Missing:
		return "good" // The run itself removed the object.
	case event.Health != "":
		return tone(event.Health)
	}
	return "dot"
}
