package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/kube"
)

// ChangeQuery is exported only because huma skips the fields of an unexported embedded type.
type ChangeQuery struct {
	Kind      string `query:"kind" doc:"A kind or its plural, as in Deployment or deployments.apps."`
	Namespace string `query:"namespace"`
	Name      string `query:"name"`
}

func (q ChangeQuery) filter() journal.Filter {
	return journal.Filter{Kind: q.Kind, Namespace: q.Namespace, Name: q.Name}
}

type changesRequest struct {
	ChangeQuery
	Before uint64 `query:"before" doc:"The sequence of the last change of the page before."`
	Limit  int    `query:"limit" default:"100" minimum:"1" maximum:"500"`
}

type changeList struct {
	Changes []loggedChange `json:"changes"`
}

type loggedChange struct {
	Sequence uint64          `json:"sequence"`
	Event    json.RawMessage `json:"event" doc:"The CloudEvent that landfall watch prints."`
}

// changeGap is the data of an event named gap.
type changeGap struct {
	Reason string `json:"reason"`
	Detail string `json:"detail"`
}

type changeEventsRequest struct {
	ChangeQuery
	After string `query:"after" pattern:"^[0-9]+$" doc:"A sequence, or 0 for the oldest change that is kept. By default, now."`
	Last  string `header:"Last-Event-ID" pattern:"^[0-9]+$"`
}

func (a *Agent) addChangeRoutes(api huma.API) {
	route(api, huma.Operation{
		OperationID: "list-changes", Method: http.MethodGet, Path: "/changes", Summary: "Read the change log, newest first",
	}, func(ctx context.Context, in *changesRequest) (*answer[changeList], error) {
		events, err := a.Changes(ctx, callerOf(ctx), journal.Sequence(in.Before), in.filter(), in.Limit)
		changes := make([]loggedChange, len(events))
		for i, event := range events {
			changes[i] = loggedChange{uint64(event.Sequence), event.CloudEvent()}
		}
		return &answer[changeList]{changeList{changes}}, err
	})
	route(api, huma.Operation{
		OperationID: "follow-changes", Method: http.MethodGet, Path: "/changes/events", Summary: "Follow the change log",
		Responses: streamOf(`Events named "change", whose id is a sequence and whose data is a CloudEvent.` +
			` An event named "gap" says that changes may be missing there, with the reason trimmed, damaged or unknown.`),
	}, a.followChanges)
}

func (a *Agent) followChanges(ctx context.Context, in *changeEventsRequest) (*huma.StreamResponse, error) {
	after, err := a.ChangesEnd(ctx)
	if err != nil {
		return nil, err
	}
	for _, text := range []string{in.After, in.Last} {
		if number, err := strconv.ParseUint(text, 10, 64); err == nil {
			after = journal.Sequence(number)
		} else if text != "" {
			return nil, fmt.Errorf("%w: %s is not a sequence", kube.ErrInvalid, text)
		}
	}
	caller := callerOf(ctx)
	id := func(s journal.Sequence) string { return strconv.FormatUint(uint64(s), 10) }
	return stream(func(ctx context.Context, events *eventStream) error {
		// Send the starting id at once, so that a client which is cut off before the first change knows where to resume.
		if err := events.write("id: " + id(after) + "\n\n"); err != nil {
			return err
		}
		return a.eachChange(ctx, caller, after, in.filter(), func(event journal.Event) error {
			return events.send("change", id(event.Sequence), json.RawMessage(event.CloudEvent()))
		}, func(gap *journal.GapError) error {
			return events.send("gap", id(gap.Resume), changeGap{Reason: gap.Reason, Detail: gap.Error()})
		})
	}), nil
}
