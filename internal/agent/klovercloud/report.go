package klovercloud

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/app/events/sink"
)

type call struct {
	path string
	body any
}

type logLine struct {
	Process  string    `json:"process_id"`
	Log      string    `json:"log"`
	Step     string    `json:"step"`
	Footmark string    `json:"footmark"`
	Created  time.Time `json:"created_at"`
	Claim    int       `json:"claim"`
}

type processEvent struct {
	Process string            `json:"process_id"`
	Company string            `json:"company_id"`
	Data    map[string]string `json:"data"`
}

type lifeCycleEvent struct {
	Process string    `json:"process_id"`
	Step    string    `json:"step"`
	Status  string    `json:"status"`
	Next    []string  `json:"next"`
	Agent   string    `json:"agent"`
	Created time.Time `json:"created_at"`
}

// reporter is the sink that tells KloverCloud of its jobs. The pipeline gives it one event at a time.
type reporter struct {
	*Bridge
	// One event takes several calls. These fields say how far the last event got, so that a retry repeats none of them.
	event    string
	done     int
	refusals []error
}

func (r *reporter) Send(ctx context.Context, event journal.Event) error {
	if r.event != event.ID {
		r.event = event.ID
		r.done = 0
		r.refusals = nil
	}
	calls := r.callsFor(event)
	for ; r.done < len(calls); r.done++ {
		// The calls go on after a refusal, because a refused log line must not block the call that lets KloverCloud's
		// pipeline proceed.
		if err := r.service.post(ctx, calls[r.done].path, calls[r.done].body); errors.Is(err, sink.ErrRefused) {
			r.refusals = append(r.refusals, err)
		} else if err != nil {
			return err
		}
	}
	r.event = ""
	return errors.Join(r.refusals...)
}

func (r *reporter) callsFor(event journal.Event) []call {
	var (
		notice job.Notice
		ended  job.Job
	)
	switch {
	case event.Type == job.EventProgress && json.Unmarshal(event.Data, &notice) == nil && notice.Job.Type == jobType:
		if notice.Number == 1 {
			return stepCalls(notice.Job, event.Time, "init_agent_job", "INITIALIZING", notice.Event.String())
		}
		return stepCalls(notice.Job, event.Time, "update_resource", "PROCESSING", notice.Event.String())
	case event.Type == job.EventEnded && json.Unmarshal(event.Data, &ended) == nil && ended.Type == jobType:
		status := "FAILED"
		if ended.State == job.Succeeded {
			status = "SUCCESSFUL"
		}
		return append(stepCalls(ended, event.Time, "post_agent_job", status, summaryOf(ended)), r.lifeCycleCall(ended))
	}
	return nil
}

func stepCalls(j job.Job, at time.Time, footmark, status, text string) []call {
	ref := j.Reference
	reason := ""
	claim, _ := strconv.Atoi(ref[refClaim]) // it was written from a number
	if status == "FAILED" {
		reason, _, _ = strings.Cut(text, "\n")
	}
	return []call{
		{"/logs", logLine{ref[refProcess], text, ref[refStep], footmark, at.UTC(), claim}},
		{"/processes_events", processEvent{ref[refProcess], ref[refCompany], map[string]string{
			"step": ref[refStep], "process_id": ref[refProcess], "company_id": ref[refCompany], "footmark": footmark,
			"status": status, "claim": ref[refClaim], "log": text, "reason": reason, "type": ref[refType],
		}}},
	}
}

func (r *reporter) lifeCycleCall(ended job.Job) call {
	own := lifeCycleEvent{
		Process: ended.Reference[refProcess], Step: ended.Reference[refStep], Status: "failed", Agent: r.name, Created: ended.Ended,
	}
	_ = json.Unmarshal([]byte(ended.Reference[refNext]), &own.Next) // it was written from a list
	events := []lifeCycleEvent{own}
	if ended.State == job.Succeeded {
		events[0].Status = "completed"
		for _, step := range own.Next {
			events = append(events, lifeCycleEvent{Process: own.Process, Step: step, Status: "queued", Agent: r.name, Created: ended.Ended})
		}
	}
	return call{"/process_life_cycle_events", map[string][]lifeCycleEvent{"events": events}}
}

func summaryOf(ended job.Job) string {
	result := ended.Rollout()
	switch {
	case ended.Error != nil:
		return ended.Error.Message
	case ended.State == job.Succeeded:
		return ended.Target + ": healthy"
	case result == nil:
		return ended.Target + ": " + string(ended.State)
	}
	var lines []string
	for _, problem := range result.Problems {
		if problem.Severity == health.SeverityError {
			lines = append(append(lines, problem.Object.Short()+": "+problem.Message), problem.Logs...)
		}
	}
	return strings.Join(append(lines, "verdict: "+string(result.Verdict)), "\n")
}
