package console

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/rollout"
)

const (
	pageSize = 50
	// journalEvery is how often the journal is polled. It can be short, since that puts no load on the API server.
	journalEvery = time.Second
)

type jobsView struct {
	Jobs     []jobView
	OlderURL string
}

type jobView struct {
	job.Job
	CSRF, TargetURL, ErrorText string
	// ConfirmURL leads from a rollback that was refused to its new plan.
	ConfirmURL  string
	Timeline    timelineView
	Outcome     *rollout.Result
	ProblemList problemsView
	Drain       *drain.Result
}

// Took is empty until the job has ended.
func (j jobView) Took() string {
	if j.Started.IsZero() || j.Ended.IsZero() {
		return ""
	}
	return seconds(j.Ended.Sub(j.Started))
}

// Title says what the job does, as in "Roll back release/shop to revision 3".
func (j jobView) Title() string {
	title := verbOf(j.Type) + " " + j.Target
	switch counts := j.Replicas; {
	case j.Revision != 0:
		return fmt.Sprintf("%s to revision %d", title, j.Revision)
	case counts != nil && counts.From != nil:
		return fmt.Sprintf("%s from %d to %d", title, *counts.From, counts.To)
	case counts != nil:
		return fmt.Sprintf("%s to %d", title, counts.To)
	}
	return title
}

func verbOf(t job.Type) string {
	switch t {
	case job.Rollback:
		return "Roll back"
	case job.SetImage:
		return "Set the images of"
	}
	return sentence(string(t))
}

func seconds(duration time.Duration) string {
	if duration >= time.Minute {
		return duration.Round(time.Second).String()
	}
	return fmt.Sprintf("%.1fs", max(0, duration.Seconds()))
}

func jobsPage(v *visit) (*page, error) {
	service := v.agent.Jobs
	filter := job.Filter{Before: v.query.Get("before"), Limit: pageSize}
	jobs, err := observe(v, "jobs "+filter.Before, poll(journalEvery, func(ctx context.Context, caller *access.Caller) ([]job.Job, error) {
		return service.List(ctx, caller, filter)
	}))
	var view jobsView
	for _, listed := range jobs {
		view.Jobs = append(view.Jobs, jobView{Job: listed})
	}
	if len(jobs) == pageSize {
		view.OlderURL = v.here("before", jobs[pageSize-1].ID)
	}
	return &page{Title: "Jobs", Section: "jobs", template: "jobs", view: view}, err
}

func jobPage(v *visit) (*page, error) {
	service := v.agent.Jobs
	id := v.request.PathValue("id")
	found, err := service.Get(v.ctx, v.caller, id)
	if err != nil {
		return nil, err
	}
	progress, err := observe(v, "progress "+id, followJob(service, found))
	if err != nil {
		return nil, err
	}
	if !found.State.IsFinal() {
		// What a job waits for changes without an event of its own. The value only makes the page load again.
		_, _ = observe(v, "job "+id, poll(journalEvery, func(ctx context.Context, caller *access.Caller) (job.Job, error) {
			return service.Get(ctx, caller, id)
		}))
	}
	view := jobView{Job: found, CSRF: v.session.ID, Outcome: found.Rollout(), Drain: found.Drained()}
	view.Timeline = v.showTimeline(found, progress)
	if name, isRelease := strings.CutPrefix(found.Target, "release/"); isRelease {
		view.TargetURL = releaseURL(graph.Ref{Namespace: found.Namespace, Name: name, Tool: graph.Landfall}, "")
		if found.Error != nil && op.PlanChanged.Matches(found.Error) {
			view.ConfirmURL = rollbackURL(found, name)
		}
	} else if name, isNode := strings.CutPrefix(found.Target, "node/"); isNode {
		view.TargetURL = nodeURL(name)
	} else if view.Outcome != nil && len(view.Outcome.Objects) == 1 {
		view.TargetURL = objectURL(view.Outcome.Objects[0].ID)
	}
	if found.Error != nil {
		view.ErrorText = v.concealStored(found.Namespace, found.Error.Message)
	}
	if view.Outcome != nil {
		for i, object := range view.Outcome.Objects {
			message := v.concealMessage(object.ID, found.Namespace, object.Message)
			if object.Health == health.Failed {
				message = v.concealStored(found.Namespace, message)
			}
			view.Outcome.Objects[i].Message = message
		}
		for i, warning := range view.Outcome.Warnings {
			view.Outcome.Warnings[i] = v.concealStored(found.Namespace, warning)
		}
		problems := view.Outcome.Problems
		if back := view.Outcome.Rollback; back != nil {
			problems = append(problems, back.Problems...)
		}
		view.ProblemList = v.showProblems(problems, found.Namespace, objectURL)
	}
	return &page{Title: view.Title(), Section: "jobs", template: "job", view: view}, nil
}

// followJob publishes a job's progress. For a job that has ended it publishes once, at the end, so that the first
// rendering of the page is complete.
func followJob(service *job.Service, found job.Job) source[[]job.Progress] {
	return func(ctx context.Context, caller *access.Caller, publish func([]job.Progress)) error {
		var seen []job.Progress
		live := !found.State.IsFinal()
		if live {
			publish(seen)
		}
		_, err := service.Follow(ctx, caller, found.ID, 0, func(p job.Progress) error {
			seen = append(seen, p)
			if live {
				publish(seen)
			}
			return nil
		})
		if err == nil {
			publish(seen) // this reloads the page, which now finds the job's result
		}
		return err
	}
}

func cancelJob(v *visit) (*page, error) {
	cancelled, err := v.agent.Jobs.Cancel(v.ctx, v.caller, v.request.PathValue("id"))
	return &page{redirect: "/jobs/" + cancelled.ID}, err
}
