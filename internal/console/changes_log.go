package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/landfall-dev/landfall/feed"
	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
)

// storedChange is a [feed.Change] with its objects decoded.
type storedChange struct {
	feed.Change
	Object, OldObject *unstructured.Unstructured
}

// loggedChange is a change without the whole objects, which the timeline does not show.
type loggedChange struct {
	journal.Event
	Type                 feed.Type
	Changes              []feed.FieldChange
	Inferred, LeftFilter bool

	// state is the object's metadata after the change. pod is set for a Pod, and says which Secrets its output may hold.
	state         *metav1.ObjectMeta
	pod           *corev1.Pod
	authors       []author
	usersAreFinal bool
}

func readChange(event journal.Event) (loggedChange, error) {
	var stored storedChange
	if err := json.Unmarshal(event.Data, &stored.Change); err != nil {
		return loggedChange{}, fmt.Errorf("read change %d: %w", event.Sequence, err)
	}
	stored.Object, stored.OldObject = decodeObject(stored.Change.Object), decodeObject(stored.Change.OldObject)
	event.Data = nil
	change := loggedChange{
		Event: event, Type: stored.Type, Changes: stored.Changes, Inferred: stored.Inferred, LeftFilter: stored.LeftFilter,
		state: &metav1.ObjectMeta{}, authors: authorsOf(stored),
	}
	if object := stored.Object; object != nil {
		change.state = &metav1.ObjectMeta{
			UID: object.GetUID(), ResourceVersion: object.GetResourceVersion(), Generation: object.GetGeneration(),
			Annotations: object.GetAnnotations(), ManagedFields: object.GetManagedFields(),
		}
		if pod := (&corev1.Pod{}); isPod(event.Object) && runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, pod) == nil {
			change.pod = pod
		}
	}
	return change, nil
}

// decodeObject returns nil for an object that is absent or cannot be read. The change is then shown without its author.
func decodeObject(stored json.RawMessage) *unstructured.Unstructured {
	var object unstructured.Unstructured
	if utiljson.Unmarshal(stored, &object.Object) != nil || object.Object == nil {
		return nil
	}
	return &object
}

// recentChanges reads the log again when it has grown, and when the user's rights may have changed.
func (c *Console) recentChanges(filter changeFilter, before journal.Sequence) source[[]loggedChange] {
	var (
		search  *changeSearch
		changes []loggedChange
		readTo  journal.Sequence
		readAt  time.Time
	)
	return poll(journalEvery, func(ctx context.Context, caller *access.Caller) ([]loggedChange, error) {
		isStale := time.Since(readAt) >= access.Freshness
		if search == nil || isStale && search.resource == nil {
			found, err := filter.lookUp(ctx, caller.Cluster)
			if errors.Is(err, errTwoKinds) {
				return nil, nil
			} else if err != nil {
				return nil, err
			}
			search = &found
		}
		end, err := c.agent.ChangesEnd(ctx)
		if err != nil {
			return nil, err
		}
		if isStale || end != readTo && before == 0 {
			events, err := c.agent.Changes(ctx, caller, before, search.filter(), pageSize)
			if err != nil {
				return nil, err
			}
			changes, err = readChanges(events, changes)
			if err != nil {
				return nil, err
			}
			readTo, readAt = end, time.Now()
		}
		changes = c.withUsers(ctx, caller, changes)
		return changes, nil
	})
}

// readChanges decodes the events that are not among those which were read before.
func readChanges(events []journal.Event, earlier []loggedChange) (changes []loggedChange, err error) {
	changes = make([]loggedChange, len(events))
	for i, event := range events {
		if at := slices.IndexFunc(earlier, func(change loggedChange) bool { return change.Sequence == event.Sequence }); at >= 0 {
			changes[i] = earlier[at]
			continue
		}
		changes[i], err = readChange(event)
		if err != nil {
			return nil, err
		}
	}
	return changes, nil
}
