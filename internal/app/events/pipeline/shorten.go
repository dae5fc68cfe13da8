package pipeline

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/feed"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/app/events/sink"
)

// shortener leaves out more of a change than the one before it.
type shortener struct {
	omitted string
	cut     func(*feed.Change) error
}

var shorteners = []shortener{
	{"oldObject,values", func(change *feed.Change) error {
		change.OldObject = nil
		for i := range change.Changes {
			change.Changes[i].Old, change.Changes[i].New = nil, nil
		}
		return nil
	}},
	{"oldObject,values,object", func(change *feed.Change) error {
		var stub metav1.PartialObjectMetadata
		err := json.Unmarshal(change.Object, &stub)
		if err == nil {
			stub.Annotations, stub.ManagedFields = nil, nil
			change.Object, err = json.Marshal(stub)
		}
		return err
	}},
}

func (s shortener) apply(event journal.Event) (journal.Event, error) {
	var change feed.Change
	err := json.Unmarshal(event.Data, &change)
	if err == nil {
		err = s.cut(&change)
	}
	if err == nil {
		event.Omitted = s.omitted
		event.Data, err = json.Marshal(change)
	}
	if err != nil {
		return event, sink.Refused(err)
	}
	return event, nil
}
