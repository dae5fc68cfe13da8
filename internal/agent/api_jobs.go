package agent

import (
	"context"
	"net/http"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"github.com/landfall-dev/landfall/internal/agent/job"
)

type submitRequest struct {
	Key  string `header:"Idempotency-Key" doc:"A repeat with the same key and body returns the first job."`
	Body job.Spec
}

type submitAnswer struct {
	Location string `header:"Location"`
	Body     job.Job
}

type jobRequest struct {
	ID string `path:"id"`
}

type jobsRequest struct {
	State     string `query:"state" enum:"queued,running,succeeded,failed,cancelled"`
	Namespace string `query:"namespace"`
	Before    string `query:"before" doc:"The id of the last job of the page before."`
	Limit     int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

type jobList struct {
	Jobs []job.Job `json:"jobs"`
}

type jobEventsRequest struct {
	ID    string `path:"id"`
	After int    `header:"Last-Event-ID" minimum:"0"`
}

func (a *Agent) addJobRoutes(api huma.API) {
	route(api, huma.Operation{
		OperationID: "submit-job", Method: http.MethodPost, Path: "/jobs", Summary: "Submit a job", DefaultStatus: http.StatusAccepted,
	}, func(ctx context.Context, in *submitRequest) (*submitAnswer, error) {
		accepted, err := a.Jobs.Submit(ctx, callerOf(ctx), in.Body, job.Submission{Key: in.Key})
		return &submitAnswer{apiRoot + "/jobs/" + accepted.ID, accepted}, err
	})
	route(api, huma.Operation{
		OperationID: "list-jobs", Method: http.MethodGet, Path: "/jobs", Summary: "List your jobs, newest first",
	}, func(ctx context.Context, in *jobsRequest) (*answer[jobList], error) {
		filter := job.Filter{State: job.State(in.State), Namespace: in.Namespace, Before: in.Before, Limit: in.Limit}
		jobs, err := a.Jobs.List(ctx, callerOf(ctx), filter)
		return &answer[jobList]{jobList{jobs}}, err
	})
	route(api, huma.Operation{
		OperationID: "get-job", Method: http.MethodGet, Path: "/jobs/{id}", Summary: "Read a job, with its result once it has ended",
	}, func(ctx context.Context, in *jobRequest) (*answer[job.Job], error) {
		found, err := a.Jobs.Get(ctx, callerOf(ctx), in.ID)
		return &answer[job.Job]{found}, err
	})
	route(api, huma.Operation{
		OperationID: "cancel-job", Method: http.MethodPost, Path: "/jobs/{id}/cancel", Summary: "Ask a job to stop",
		DefaultStatus: http.StatusAccepted,
	}, func(ctx context.Context, in *jobRequest) (*answer[job.Job], error) {
		found, err := a.Jobs.Cancel(ctx, callerOf(ctx), in.ID)
		return &answer[job.Job]{found}, err
	})
	route(api, huma.Operation{
		OperationID: "follow-job", Method: http.MethodGet, Path: "/jobs/{id}/events", Summary: "Follow a job",
		Responses: streamOf(`Events named "progress", numbered from 1, and then one named "result" whose data is the job.`),
	}, a.followJob)
}

func (a *Agent) followJob(ctx context.Context, in *jobEventsRequest) (*huma.StreamResponse, error) {
	caller := callerOf(ctx)
	if _, err := a.Jobs.Get(ctx, caller, in.ID); err != nil {
		return nil, err
	}
	return stream(func(ctx context.Context, events *eventStream) error {
		ended, err := a.Jobs.Follow(ctx, caller, in.ID, in.After, func(progress job.Progress) error {
			return events.send("progress", strconv.Itoa(progress.Number), progress.Event)
		})
		if err != nil {
			return err
		}
		return events.send("result", "", ended)
	}), nil
}
