package repair

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

var markPath = "annotations." + gjson.Escape(ownership.MarkAnnotation)

// handle takes one event of a watch. It returns an error once the watch has been stopped.
func (k *Keeper) handle(ctx context.Context, w *watch, resource *kube.Resource, event kube.WatchEvent) error {
	metadata := gjson.GetBytes(event.Object, "metadata")
	// The names are cloned because each would otherwise keep the text of all the metadata in memory.
	id := resource.ID(strings.Clone(metadata.Get("namespace").Str), strings.Clone(metadata.Get("name").Str))
	var seen *sighting
	if event.Object != nil && event.Type != kube.Deleted && (metadata.Get(markPath).Exists() || k.tracks(id)) {
		var live plan.Live
		if err := json.Unmarshal([]byte(metadata.Raw), &live.ObjectMeta); err != nil {
			return fmt.Errorf("read the metadata of %s: %w", id.Short(), err)
		}
		seen = newSighting(resource, &live)
	}

	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case event.Type == kube.ListBegan:
		for _, earlier := range w.seen {
			earlier.listed = false
		}
	case event.Type == kube.ListEnded:
		k.endList(w)
	case event.Type == kube.Interrupted && w.state == listing:
		k.poll(w, event.Err)
	case event.Object != nil:
		k.noteSighting(w, id, seen, event)
	}
	return nil
}

func (k *Keeper) tracks(id manifest.ID) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return len(k.objects[id]) > 0
}

// noteSighting takes nil for an object that is gone, or is no release's.
func (k *Keeper) noteSighting(w *watch, id manifest.ID, seen *sighting, event kube.WatchEvent) {
	earlier := w.seen[keyOf(id)]
	if seen == nil {
		delete(w.seen, keyOf(id))
	} else {
		w.seen[keyOf(id)] = seen
	}
	if seen != nil && seen.follows(earlier, event.Type == kube.Modified) {
		seen.touched, seen.touchedFingerprint = earlier.touched, earlier.touchedFingerprint
		return
	}
	for _, o := range k.objects[id] {
		switch event.Type {
		case kube.Listed:
			o.inspected = 0 // After a restore from a backup, the versions start lower.
		case kube.Deleted:
			o.retry = retry{} // To delete the object is the usual way out of a write that is refused.
		}
		o.noteTouch(parseVersion(event.ResourceVersion))
		k.schedule(o.release)
	}
	k.changed.Broadcast() // The event may have cleared the suspect that Settle waits for.
}

// endList suspects the objects that the list lacked. After the first list, it compares the others with the record too,
// since they may have been listed before they were tracked.
func (k *Keeper) endList(w *watch) {
	for key, seen := range w.seen {
		if !seen.listed {
			delete(w.seen, key)
		}
	}
	before := w.state
	w.state = watching
	for o := range w.objects {
		switch {
		case before == listing:
			o.compareWithWatch()
		case w.seen[keyOf(o.id)] == nil:
			o.retry = retry{} // Its kind may just have come back.
			o.suspect(0)
		default:
			continue
		}
		k.schedule(o.release)
	}
	k.changed.Broadcast()
}
