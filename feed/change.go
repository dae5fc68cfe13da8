package feed

import (
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/manifest"
)

// Type says what happened to an object.
type Type string

// An object that takes the name of another, with a new UID, is a Delete and then an Add.
const (
	Add    Type = "ADD"
	Update Type = "UPDATE"
	Delete Type = "DELETE"
)

// Change is one thing that happened to one object. As JSON it is the data of a change event.
type Change struct {
	// ID is the same whenever the same change is reported by a watch of the same name.
	ID string `json:"-"`
	// Subject is the object that changed, and Resource how the API server names its kind.
	Subject  manifest.ID                 `json:"-"`
	Resource schema.GroupVersionResource `json:"-"`
	// Time is when the change was seen.
	Time time.Time `json:"-"`

	Type Type `json:"type"`
	// Object is the new state, or for a Delete the last one known.
	Object json.RawMessage `json:"object"`
	// OldObject and Changes are set for an Update only.
	OldObject json.RawMessage `json:"oldObject"`
	Changes   []FieldChange   `json:"changes"`
	// Inferred is set for a change found by comparison after a gap. It may stand for several.
	Inferred bool `json:"inferred"`
	// LeftFilter is set for a Delete whose object still exists, but is no longer selected.
	LeftFilter bool `json:"leftFilter"`
}

// FieldChange is one value that differs. Old is empty for an added value, and New for a removed one.
type FieldChange struct {
	Path string          `json:"path"` // a JSON Pointer
	Old  json.RawMessage `json:"old,omitempty"`
	New  json.RawMessage `json:"new,omitempty"`
}

// NoticeType says what a [Notice] reports.
type NoticeType int

// More types may be added.
const (
	// Waiting says that the cluster does not serve the kind. The watch starts by itself once it does.
	Waiting NoticeType = iota + 1
	// Watching says that a namespace's list is complete, or that its watch goes on from where it was.
	Watching
	// Interrupted reports an error that the watch goes on to retry.
	Interrupted
	// Gap says that the history is lost, so that changes are now inferred from a new list.
	Gap
	// Warning reports a filter that could not be applied, once for each cause.
	Warning
	// Reported and Filtered each count one object or event from the server, which did or did not give a change.
	Reported
	Filtered
)

// Notice tells how a watch is doing, for logs and metrics.
type Notice struct {
	Type      NoticeType
	Namespace string        // empty for all
	Err       error         // for Waiting, Interrupted and Warning
	Took      time.Duration // for Reported and Filtered, without the time in the handler or the store
}
