package journal

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/landfall-dev/landfall/manifest"
)

// Sequence orders the events of one journal. It grows, with holes, and fits a JavaScript number.
type Sequence uint64

// A sequence is a record's place in the stream, and then the event's place in the record, counted from one.
const indexBits = 10

func sequenceOf(record uint64, index int) Sequence {
	return Sequence(record<<indexBits) + Sequence(index)
}

func (s Sequence) record() uint64 { return uint64(s) >> indexBits }

// Event is a CloudEvent, with what it takes to route and filter it.
type Event struct {
	ID      string    `json:"id"`
	Type    string    `json:"type"`
	Source  string    `json:"source"`
	Subject string    `json:"subject,omitempty"`
	Time    time.Time `json:"time"`
	// Data is compact JSON. For a change it is a feed.Change.
	Data json.RawMessage `json:"-"`

	// Object, Version, Resource and Watch are set only for a change. Version is like "v1", Resource is like "pods",
	// and Watch is the name of the watch that saw the change.
	Object   manifest.ID `json:"object,omitzero"`
	Version  string      `json:"version,omitempty"`
	Resource string      `json:"resource,omitempty"`
	Watch    string      `json:"watch,omitempty"`
	// OnlyFor names the one sink that a dead letter is sent to again.
	OnlyFor string `json:"onlyFor,omitempty"`

	// Omitted names the parts of Data that were left out to fit a sink. It is never stored.
	Omitted string `json:"-"`
	// Sequence is set when the event is read.
	Sequence Sequence `json:"-"`
	// progress is the log's totals up to and including this event, or zero if the Writer did not append it.
	progress totals
}

// IsChange reports whether the event is a change in the cluster, and not one that Append added.
func (e Event) IsChange() bool { return e.Resource != "" }

// Key is the same for events that must stay in order.
func (e Event) Key() string {
	if e.IsChange() {
		return e.Object.String()
	}
	return e.Subject
}

// CloudEvent returns the event in the structured JSON format, on one line.
func (e Event) CloudEvent() []byte {
	head, _ := json.Marshal(struct { // strings and a time always encode
		SpecVersion string    `json:"specversion"`
		ID          string    `json:"id"`
		Source      string    `json:"source"`
		Type        string    `json:"type"`
		Subject     string    `json:"subject,omitempty"`
		Time        time.Time `json:"time"`
		Omitted     string    `json:"omitted,omitempty"`
		ContentType string    `json:"datacontenttype"`
	}{"1.0", e.ID, e.Source, e.Type, e.Subject, e.Time.UTC(), e.Omitted, "application/json"})
	if len(e.Data) == 0 {
		return head
	}
	// Data is spliced in, because the encoder would parse it again. The spare byte is for a caller's newline.
	line := append(make([]byte, 0, len(head)+len(e.Data)+len(`,"data":`)+1), head[:len(head)-1]...)
	return append(append(append(line, `,"data":`...), e.Data...), '}')
}

// Filter selects changes from the log. Its zero value selects all of them.
type Filter struct {
	// Kind is a kind or its plural, in any case, with its group or without: "Deployment" or "deployments.apps".
	Kind      string
	Namespace string
	Name      string
	// Allow, if set, can reject an event that the other fields select.
	Allow func(Event) bool
}

func (f Filter) matches(e Event) bool {
	kind, group, qualified := strings.Cut(f.Kind, ".")
	return e.IsChange() && e.OnlyFor == "" &&
		(kind == "" || strings.EqualFold(kind, e.Object.Kind) || strings.EqualFold(kind, e.Resource)) &&
		(!qualified || group == e.Object.Group) &&
		(f.Namespace == "" || f.Namespace == e.Object.Namespace) &&
		(f.Name == "" || f.Name == e.Object.Name) &&
		(f.Allow == nil || f.Allow(e))
}
