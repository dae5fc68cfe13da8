package argo

import (
	"cmp"
	"encoding/json"

	"github.com/landfall-dev/landfall/feed"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
)

// Origin names the EventSource entry that an event came from. Its zero value serves a watch of Landfall's own.
type Origin struct {
	Source, EventName string
	Metadata          map[string]string
}

type data struct {
	Type     feed.Type         `json:"type"`
	Body     json.RawMessage   `json:"body"`
	OldBody  json.RawMessage   `json:"oldBody"`
	Group    string            `json:"group"`
	Version  string            `json:"version"`
	Resource string            `json:"resource"`
	Metadata map[string]string `json:"metadata"`
}

// Convert returns a change in Argo Events' format, and any other event as it is.
func (o Origin) Convert(event journal.Event) (journal.Event, error) {
	if !event.IsChange() {
		return event, nil
	}
	var change feed.Change
	err := json.Unmarshal(event.Data, &change)
	if err != nil {
		return event, err
	}
	event.Type = "resource"
	event.Source = cmp.Or(o.Source, "landfall")
	event.Subject = cmp.Or(o.EventName, event.Watch, event.Resource)
	event.Data, err = json.Marshal(data{
		change.Type, change.Object, change.OldObject, event.Object.Group, event.Version, event.Resource, o.Metadata,
	})
	return event, err
}
