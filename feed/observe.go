package feed

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

type identity struct{ namespace, name, uid, version string }

func identify(object []byte) (id identity) {
	gjson.GetBytes(object, "metadata").ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "namespace":
			id.namespace = value.Str
		case "name":
			id.name = value.Str
		case "uid":
			id.uid = value.Str
		case "resourceVersion":
			id.version = value.Str
		}
		return true
	})
	return id
}

func (id identity) key() string { return id.namespace + "/" + id.name }

// step is a change, and the state that it leaves behind.
type step struct {
	Change
	id    identity
	state []byte // nil for a Delete
	quiet bool   // recorded, but not reported
}

// observe handles one object from a list or a watch.
func (t *tracker) observe(ctx context.Context, event kube.WatchEvent) error {
	began := time.Now()
	next, err := t.interpret(ctx, event)
	if err != nil {
		return err
	}
	t.position.Version = event.ResourceVersion
	if next != nil {
		return t.apply(ctx, *next, began)
	}
	t.notify(Notice{Type: Filtered, Namespace: t.namespace, Took: time.Since(began)})
	// To see such an event again after a restart does no harm, so it is not worth a write of its own.
	if time.Since(t.savedAt) > time.Second {
		return t.save(ctx, nil, map[string][]byte{})
	}
	return nil
}

// interpret returns nil for an event that leaves the last state as it is.
func (t *tracker) interpret(ctx context.Context, event kube.WatchEvent) (*step, error) {
	id, listed := identify(event.Object), event.Type == kube.Listed
	if !strings.HasPrefix(id.name, t.Prefix) {
		return nil, nil
	}
	last, err := t.last(id.key())
	known := !errors.Is(err, errUnknownObject)
	if known && err != nil {
		return nil, err
	}
	lastID := identify(last.object)
	if known && lastID.uid != id.uid {
		if err := t.inferDelete(ctx, id.key(), false); err != nil {
			return nil, err
		}
		known = false
	}
	delete(t.unlisted, id.key())
	unchanged := known && listed && lastID.version == id.version
	neverReported := !known && event.Type == kube.Deleted
	if unchanged || neverReported {
		return nil, nil
	}
	if !known && t.involved != nil {
		if matches, err := t.involved.match(ctx, event.Object, listed); err != nil || !matches {
			return nil, err
		}
	}
	now, err := t.snapshot(event.Object)
	if err != nil {
		return nil, err
	}
	next := &step{id: id, Change: Change{Object: now.object}}
	switch {
	case event.Type == kube.Deleted:
		next.Type = Delete
		if t.canLeave() {
			next.LeftFilter, err = t.existence(ctx, 1)(id)
		}
		return next, err
	case known:
		next.Type, next.OldObject, next.Inferred = Update, last.object, listed
		next.Changes = compare(last, now, t.ignored)
		if len(next.Changes) == 0 {
			return nil, nil
		}
	default:
		next.Type, next.Inferred = Add, listed && t.position.Lists > 0
		next.quiet = t.AfterStart && listed && !t.position.Synced && !createdAt(now.object).After(t.position.Since)
	}
	next.state = now.encode()
	return next, nil
}

func (t *tracker) inferDelete(ctx context.Context, name string, leftFilter bool) error {
	began := time.Now()
	last, err := t.last(name)
	if err != nil {
		return err
	}
	change := Change{Type: Delete, Object: last.object, Inferred: true, LeftFilter: leftFilter}
	return t.apply(ctx, step{Change: change, id: identify(last.object)}, began)
}

func (t *tracker) apply(ctx context.Context, s step, began time.Time) error {
	// Lists can show one version of an object as added, deleted and added again, when the selection changes.
	// The number of the list keeps the ids of those changes apart.
	lists := ""
	if s.Inferred || t.unlisted != nil {
		lists = strconv.Itoa(t.position.Lists) + t.position.Scope
	}
	s.ID = hash(t.Name, t.kind.Group, string(s.Type), s.id.key(), s.id.uid, s.id.version, lists)
	s.Subject = manifest.ID{Group: t.kind.Group, Kind: t.kind.Kind, Namespace: s.id.namespace, Name: s.id.name}
	s.Resource = schema.GroupVersionResource{Group: t.kind.Group, Version: t.kind.Version, Resource: t.kind.Plural}
	s.Time = began
	if s.Changes == nil {
		s.Changes = []FieldChange{} // scripts iterate over it
	}
	change, outcome := &s.Change, Reported
	if s.quiet || !t.wants(s.Change) {
		change, outcome = nil, Filtered
	}
	t.notify(Notice{Type: outcome, Namespace: t.namespace, Took: time.Since(began)})

	// The name is a slice of the store's key, so that the two share their memory.
	key := t.objectPrefix + s.id.key()
	if name := key[len(t.objectPrefix):]; s.state == nil {
		delete(t.objects, name)
	} else {
		t.objects[name] = s.state
	}
	return t.save(ctx, change, map[string][]byte{key: s.state})
}
