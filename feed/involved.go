package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
)

const (
	// objectWait is how long an Event waits for its object, which comes by another watch and can be later.
	objectWait = 2 * time.Second
	// deletedRetention is how long a deleted object is remembered. Its Events outlive it, by an hour in a default cluster.
	deletedRetention = time.Hour
)

func isEvent(resource *kube.Resource) bool {
	return resource.Kind == kinds.Event.Kind && (resource.Group == "" || resource.Group == "events.k8s.io")
}

// involvedObjects knows which objects match Options.About, from one metadata watch for each kind that an Event names.
type involvedObjects struct {
	watch     *watch
	namespace string
	ctx       context.Context
	stop      func()
	running   sync.WaitGroup

	mu      sync.Mutex
	changed chan struct{}
	kinds   map[schema.GroupKind]*involvedKind
}

// involvedKind is the state of one kind's watch.
type involvedKind struct {
	// current is set while the watch is connected and its list is complete.
	current bool
	// since is when the watch last resumed. The changes that it missed arrive just after that.
	since time.Time
	// failed is when the watch ended with an error, or zero.
	failed time.Time
	// objects has each object under its UID and under its name, because a kubelet's Events do not give a node's UID.
	objects map[string]involvedObject
	sweptAt time.Time
}

type involvedObject struct {
	matches bool
	goneAt  time.Time
}

func newInvolvedObjects(ctx context.Context, w *watch, namespace string) *involvedObjects {
	s := &involvedObjects{watch: w, namespace: namespace, changed: make(chan struct{}), kinds: map[schema.GroupKind]*involvedKind{}}
	var cancel func()
	s.ctx, cancel = context.WithCancel(ctx)
	s.stop = func() {
		cancel()
		s.running.Wait()
	}
	return s
}

// match reports whether an Event is about a matching object. An object that came and went unseen does not match.
func (s *involvedObjects) match(ctx context.Context, event []byte, listed bool) (bool, error) {
	reference := gjson.GetBytes(event, "involvedObject")
	if !reference.Exists() {
		reference = gjson.GetBytes(event, "regarding")
	}
	gk := schema.FromAPIVersionAndKind(reference.Get("apiVersion").Str, reference.Get("kind").Str).GroupKind()
	key, namespace, name := reference.Get("uid").Str, reference.Get("namespace").Str, reference.Get("name").Str
	if key == "" || key == name {
		key = namespace + "/" + name
	}
	// An old Event is not waited for, or a backlog about objects long gone would take two seconds apiece.
	old := s.watch.cluster.Now().Sub(createdAt(event)) > 5*objectWait
	deadline := time.Now()
	if !listed && !old {
		deadline = deadline.Add(objectWait)
	}
	k, err := s.await(ctx, gk, key, deadline)
	if err != nil {
		return false, err
	}
	s.mu.Lock()
	found, known := k.objects[key]
	failed := !k.failed.IsZero()
	s.mu.Unlock()
	if known || failed {
		return found.matches, nil
	}
	found.goneAt = time.Now() // The object counts as deleted until its watch brings it.
	if name != "" && (!listed || !old) {
		found.matches, err = s.lookUp(ctx, gk, namespace, name, key)
		if err != nil {
			return false, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := k.objects[key]; !known {
		k.objects[key] = found
	}
	return k.objects[key].matches, nil
}

// await returns a kind once its watch has brought an object, has failed, or is current past the deadline.
func (s *involvedObjects) await(ctx context.Context, gk schema.GroupKind, key string, deadline time.Time) (*involvedKind, error) {
	for {
		s.mu.Lock()
		k, changed := s.kind(gk), s.changed
		_, known := k.objects[key]
		wait := max(time.Until(deadline), time.Until(k.since.Add(objectWait)))
		settled := known || !k.failed.IsZero() || k.current && wait <= 0
		s.mu.Unlock()
		if settled {
			return k, nil
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-changed:
		case <-time.After(max(wait, 100*time.Millisecond)):
		}
	}
}

// lookUp asks the server whether an object matches, since a watch that is behind looks just like a quiet one.
// It asks with a list, to need no further permission.
func (s *involvedObjects) lookUp(ctx context.Context, gk schema.GroupKind, namespace, name, key string) (bool, error) {
	resource, err := s.watch.cluster.Resource(ctx, gk.WithVersion(""))
	var objects []*metav1.PartialObjectMetadata
	if err == nil {
		selector := kube.Selector{Fields: fields.OneTermEqualSelector("metadata.name", name).String()}
		objects, err = kube.List[metav1.PartialObjectMetadata](ctx, resource, cmp.Or(s.namespace, namespace), selector)
	}
	// Anybody can write an Event that names nonsense, and that must not hold up the feed.
	if errors.Is(err, kube.ErrUnknownKind) || errors.Is(err, kube.ErrNotFound) || isRefusal(err) {
		return false, nil
	}
	return slices.ContainsFunc(objects, func(object *metav1.PartialObjectMetadata) bool {
		isMeant := key == string(object.UID) || key == object.Namespace+"/"+object.Name
		return isMeant && s.watch.about.Matches(labels.Set(object.Labels))
	}), err
}

// kind starts a kind's watch when it is first asked for, and again a while after it has failed.
func (s *involvedObjects) kind(gk schema.GroupKind) *involvedKind {
	k := s.kinds[gk]
	if k == nil || !k.failed.IsZero() && time.Since(k.failed) > 2*longestDelay {
		k = &involvedKind{objects: map[string]involvedObject{}}
		s.kinds[gk] = k
		s.running.Go(func() { s.follow(gk, k) })
	}
	return k
}

func (s *involvedObjects) follow(gk schema.GroupKind, k *involvedKind) {
	resource, err := s.watch.cluster.Resource(s.ctx, gk.WithVersion(""))
	if err == nil {
		options := kube.WatchOptions{Namespace: s.namespace, MetadataOnly: true, Silence: s.watch.Silence}
		err = resource.Watch(s.ctx, options, func(event kube.WatchEvent) error {
			s.update(func() { k.record(event, s.watch.about) })
			return nil
		})
	}
	if s.ctx.Err() == nil {
		warning := fmt.Errorf("dropping Events about %s objects, whose labels cannot be read: %w", gk.Kind, err)
		s.watch.warnOnce("about "+gk.String(), warning)
		s.update(func() { k.failed = time.Now() })
	}
}

func (s *involvedObjects) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(s.changed)
	s.changed = make(chan struct{})
}

func (k *involvedKind) record(event kube.WatchEvent, selector labels.Selector) {
	now := time.Now()
	switch event.Type {
	case kube.ListBegan:
		k.current = false
		for key, known := range k.objects {
			if known.goneAt.IsZero() {
				k.objects[key] = involvedObject{matches: known.matches, goneAt: now}
			}
		}
	case kube.Interrupted:
		k.current = false
	case kube.ListEnded:
		k.current = true
	case kube.Resuming:
		k.current, k.since = true, now
	case kube.Listed, kube.Added, kube.Modified, kube.Deleted:
		set := labels.Set{}
		for key, value := range gjson.GetBytes(event.Object, "metadata.labels").Map() {
			set[key] = value.Str
		}
		id, seen := identify(event.Object), involvedObject{matches: selector.Matches(set)}
		if event.Type == kube.Deleted {
			seen.goneAt = now
		}
		k.objects[strings.Clone(id.uid)] = seen // Without the copy, the key would keep the whole object in memory.
		k.objects[id.key()] = seen
	case kube.Bookmark:
	}
	if k.current && now.Sub(k.sweptAt) > time.Minute {
		k.sweptAt = now
		for key, known := range k.objects {
			if !known.goneAt.IsZero() && now.Sub(known.goneAt) > deletedRetention {
				delete(k.objects, key)
			}
		}
	}
}
