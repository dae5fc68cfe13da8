package feed

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
)

// tracker follows one kind in one namespace, or in all, and holds the last state of each object.
type tracker struct {
	*watch
	kind      kind
	resource  *kube.Resource // nil in a tracker that only drops objects
	namespace string
	ignored   []pattern
	involved  *involvedObjects // nil without Options.About

	objectPrefix, positionKey string

	// objects holds encoded snapshots by NAMESPACE/NAME.
	objects  map[string][]byte
	position position
	savedAt  time.Time
	// unlisted holds the known objects that the list under way has yet to show.
	unlisted map[string]bool
}

// newTracker loads every stored object of a kind.
func (w *watch) newTracker(ctx context.Context, k kind, positions map[string]position) (*tracker, error) {
	t := &tracker{watch: w, kind: k, objectPrefix: w.prefix("object", k.Group, k.Kind), objects: map[string][]byte{}, ignored: w.ignored}
	if !w.Bookkeeping {
		t.ignored = slices.Concat(t.ignored, bookkeeping)
		if k.groupKind() == kinds.Lease {
			t.ignored = append(t.ignored, leaseHeartbeat)
		}
	}
	for _, p := range positions {
		t.position.Lists += p.Lists
	}
	stored, err := w.load(ctx, t.objectPrefix)
	for key, value := range stored {
		t.objects[strings.TrimPrefix(key, t.objectPrefix)] = value
	}
	return t, err
}

// split moves a namespace's objects to a tracker of their own.
func (t *tracker) split(namespace string) *tracker {
	part := *t
	part.namespace, part.objects = namespace, map[string][]byte{}
	part.positionKey = t.prefix("position", t.kind.Group, t.kind.Kind) + namespace
	for name, value := range t.objects {
		if namespace == "" || strings.HasPrefix(name, namespace+"/") {
			part.objects[name] = value
			delete(t.objects, name)
		}
	}
	return &part
}

func (t *tracker) run(ctx context.Context) error {
	if t.About != "" {
		t.involved = newInvolvedObjects(ctx, t.watch, t.namespace)
		defer t.involved.stop()
	}
	// An error in one namespace, such as a role that was taken away, is retried here so that the others go on.
	for {
		options := kube.WatchOptions{Namespace: t.namespace, Selector: t.Selector, ResourceVersion: t.position.Version, Silence: t.Silence}
		err := t.resource.Watch(ctx, options, func(event kube.WatchEvent) error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return t.handle(ctx, event)
		})
		if ctx.Err() != nil || errors.As(err, &stopError{}) || apierrors.IsNotFound(err) {
			return err
		}
		if _, watched := t.watched.Load(t.namespace); !watched && isRefusal(err) {
			return stopError{err}
		}
		t.notify(Notice{Type: Interrupted, Namespace: t.namespace, Err: err})
		if !delay.For(ctx, longestDelay/2) {
			return context.Cause(ctx)
		}
	}
}

func (t *tracker) handle(ctx context.Context, event kube.WatchEvent) error {
	// Only an event of the watch itself shows that the caller may watch, and not just list.
	if event.ResourceVersion != "" && event.Type != kube.ListEnded {
		t.watched.LoadOrStore(t.namespace, true)
	}
	switch event.Type {
	case kube.ListBegan:
		return t.beginList(ctx)
	case kube.ListEnded:
		return t.endList(ctx, event.ResourceVersion)
	case kube.Listed, kube.Added, kube.Modified, kube.Deleted:
		return t.observe(ctx, event)
	case kube.Bookmark:
		t.position.Version = event.ResourceVersion
		return t.save(ctx, nil, map[string][]byte{})
	case kube.Interrupted:
		t.notify(Notice{Type: Interrupted, Namespace: t.namespace, Err: event.Err})
	case kube.Resuming:
		same, err := t.isSameCluster(ctx)
		if err != nil {
			return err
		}
		if !same {
			return kube.ErrListAgain
		}
		t.announce()
	}
	return nil
}

// beginList clears the stored resource version first. The list writes states that are newer than that version, so a
// run that is cut off during the list must not resume from it.
func (t *tracker) beginList(ctx context.Context) error {
	if t.position.Version != "" {
		t.notify(Notice{Type: Gap, Namespace: t.namespace})
	}
	t.position.Version = ""
	t.unlisted = make(map[string]bool, len(t.objects))
	for name := range t.objects {
		t.unlisted[name] = true
	}
	var err error
	t.position.Cluster, err = t.clusterUID(ctx)
	if err != nil {
		return err
	}
	return t.save(ctx, nil, map[string][]byte{})
}

func (t *tracker) endList(ctx context.Context, version string) error {
	missing := slices.Sorted(maps.Keys(t.unlisted))
	// Before the first complete list of a scope, the stored objects may have been selected in any way.
	exists := func(identity) (bool, error) { return false, nil }
	if t.canLeave() || !t.position.Synced {
		exists = t.existence(ctx, len(missing))
	}
	for _, name := range missing {
		last, err := t.last(name)
		if err != nil {
			return err
		}
		left, err := exists(identify(last.object))
		if err == nil {
			err = t.inferDelete(ctx, name, left)
		}
		if err != nil {
			return err
		}
	}
	t.unlisted = nil
	t.position.Version, t.position.Synced = version, true
	t.position.Lists++
	if err := t.save(ctx, nil, map[string][]byte{}); err != nil {
		return err
	}
	t.announce()
	return nil
}

func (t *tracker) announce() {
	t.started.Store(true)
	t.waiting.Store(false)
	t.notify(Notice{Type: Watching, Namespace: t.namespace})
}

// save commits the position along with the writes, so that it is never ahead of them or behind.
func (t *tracker) save(ctx context.Context, change *Change, writes map[string][]byte) error {
	if t.positionKey != "" {
		writes[t.positionKey] = encodeJSON(t.position)
		t.savedAt = time.Now()
	}
	return t.commit(ctx, change, writes)
}

var errUnknownObject = errors.New("the object is not known")

// last returns an object's last state, redacted even if an earlier run revealed Secrets.
func (t *tracker) last(name string) (snapshot, error) {
	encoded, known := t.objects[name]
	if !known {
		return snapshot{}, errUnknownObject
	}
	last, err := decodeSnapshot(encoded)
	if err != nil {
		return snapshot{}, stopError{err}
	}
	if last.digests == nil {
		return t.snapshot(last.object)
	}
	return last, nil
}

func (t *tracker) snapshot(object []byte) (snapshot, error) {
	if t.kind.groupKind() == kinds.Secret && !t.RevealSecrets {
		return redact(object, t.SecretKey)
	}
	return snapshot{object: object}, nil
}
