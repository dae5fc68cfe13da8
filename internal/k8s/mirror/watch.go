package mirror

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
)

const (
	// Nothing marks the end of the events that a resumed watch replays, so they are given this long.
	catchUp = time.Second
	// A source that has never listed is given up on after failing for this long.
	firstListLimit = 30 * time.Second
)

var errListedOnce = errors.New("listed once")

type name struct{ namespace, name string }

type watch struct {
	Source
	mirror   *store
	resource atomic.Pointer[kube.Resource]
	// answered is closed once the source has listed, or was refused.
	answered chan struct{}
	answer   sync.Once
	// listed holds the names in the list that is under way.
	listed       map[name]bool
	failingSince time.Time

	// The mirror's lock guards the rest.
	objects map[name]Object
	err     error
	ended   bool
	// discovered is when the mirror started the watch by itself, for an owner. It is zero if someone has asked for the source.
	discovered time.Time
	// outage is the error that last broke the connection, and resumed is when the watch came back after it.
	outage  error
	resumed time.Time
}

func (w *watch) run() {
	ctx := w.mirror.ctx
	defer w.answer.Do(func() { close(w.answered) })
	resource, err := w.mirror.cluster.Resource(ctx, w.Kind.WithVersion(w.Version))
	if err == nil {
		w.resource.Store(resource)
		options := kube.WatchOptions{Namespace: w.Namespace, Selector: w.Selector, MetadataOnly: w.MetadataOnly}
		err = resource.Watch(ctx, options, w.handle)
	}
	if ctx.Err() != nil || errors.Is(err, errListedOnce) {
		return
	}
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("%w: %s", kube.ErrUnknownKind, w.Kind)
		w.dropUnlisted(nil)
	}
	w.setState(func() { w.err, w.ended = err, true })
}

func (w *watch) handle(event kube.WatchEvent) error {
	switch event.Type {
	case kube.ListBegan:
		w.listed = map[name]bool{}
		w.setState(func() {
			if w.err == nil && (w.outage == nil || !w.resumed.IsZero()) {
				w.outage, w.resumed = fmt.Errorf("%w: the watch of %s fell behind", kube.ErrUnreachable, w.Kind), time.Time{}
			}
		})
	case kube.ListEnded:
		w.dropUnlisted(w.listed)
		w.listed = nil
		w.setState(func() { w.err, w.outage = nil, nil })
		w.answer.Do(func() { close(w.answered) })
		if w.mirror.listOnly {
			return errListedOnce
		}
	case kube.Interrupted:
		if w.mirror.listOnly {
			return event.Err
		}
		return w.interrupted(event.Err)
	case kube.Resuming:
		w.setState(func() {
			if w.resumed.IsZero() {
				w.resumed = time.Now()
			}
		})
	case kube.Listed, kube.Added, kube.Modified, kube.Deleted:
		object, err := w.decode(event.Object)
		if err != nil {
			return fmt.Errorf("read a %s: %w", w.Kind.Kind, err)
		}
		if event.Type == kube.Listed {
			w.listed[nameOf(object)] = true
		}
		w.store(object, event.Type == kube.Deleted)
	}
	return nil
}

func (w *watch) interrupted(err error) error {
	if !errors.Is(err, kube.ErrUnreachable) && !errors.Is(err, kube.ErrForbidden) {
		err = fmt.Errorf("%w: %w", kube.ErrUnreachable, err)
	}
	select {
	case <-w.answered:
	default:
		// A list is retried for a while before it is reported, so an error that goes on after that is a lasting one.
		if !w.failingSince.IsZero() && time.Since(w.failingSince) > firstListLimit {
			return err
		}
		if w.failingSince.IsZero() {
			w.failingSince = time.Now()
		}
	}
	w.setState(func() { w.outage, w.resumed = err, time.Time{} })
	return nil
}

func (w *watch) decode(data []byte) (Object, error) {
	var object Object
	switch {
	case w.MetadataOnly:
		object = &metav1.PartialObjectMetadata{}
	case w.Kind == kinds.Pod:
		object = &corev1.Pod{}
	case w.Kind == kinds.Event:
		object = &corev1.Event{}
	case w.Kind == kinds.ReplicaSet:
		object = &appsv1.ReplicaSet{}
	case w.Kind == kinds.ControllerRevision:
		object = &appsv1.ControllerRevision{}
	default:
		object = &unstructured.Unstructured{}
	}
	var target any = object
	if content, ok := object.(*unstructured.Unstructured); ok {
		target = &content.Object
	}
	if err := json.Unmarshal(data, target); err != nil {
		return nil, err
	}
	object.GetObjectKind().SetGroupVersionKind(w.resource.Load().GroupVersionKind)
	if !w.KeepManagedFields {
		object.SetManagedFields(nil)
	}
	return object, nil
}

func nameOf(object Object) name { return name{object.GetNamespace(), object.GetName()} }

func (w *watch) dropUnlisted(listed map[name]bool) {
	// Only this goroutine writes the map, so it may read it without the lock.
	for key, object := range w.objects {
		if !listed[key] {
			w.store(object, true)
		}
	}
}

func (w *watch) store(object Object, deleted bool) {
	m, key := w.mirror, nameOf(object)
	previous := w.objects[key]
	switch {
	case previous == nil || deleted:
	case previous.GetUID() != object.GetUID():
		w.store(previous, true)
		previous = nil
	case previous.GetResourceVersion() == object.GetResourceVersion():
		return
	}
	m.change(Change{Source: w.Source, Object: object, Deleted: deleted}, func() {
		if previous != nil {
			delete(w.objects, key)
			m.unindex(previous)
		}
		if !deleted {
			w.objects[key] = object
			m.index(object)
			m.seekOwners(object)
		}
	})
}

func (w *watch) setState(set func()) { w.mirror.change(Change{Source: w.Source}, set) }

func (m *store) change(change Change, apply func()) {
	m.delivering.Lock()
	defer m.delivering.Unlock()
	m.mu.Lock()
	apply()
	listeners := m.listeners
	m.mu.Unlock()
	for _, listener := range listeners {
		listener.onChange(change)
	}
}
