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

	"github.com/landfall-dev/landfall/kube"
)

const (
	// An Event can overtake its object, which comes by another watch.
	subjectPatience = 2 * time.Second
	// Events outlive their object, by an hour in a default cluster.
	subjectMemory = time.Hour
)

func isEvent(resource *kube.Resource) bool {
	return resource.Kind == "Event" && (resource.Group == "" || resource.Group == "events.k8s.io")
}

// subjects knows which objects match Options.About, from one metadata watch for each kind that an Event names.
type subjects struct {
	watch     *watch
	namespace string
	ctx       context.Context
	stop      func()
	running   sync.WaitGroup

	mu      sync.Mutex
	changed chan struct{}
	kinds   map[schema.GroupKind]*subjectKind
}

type subjectKind struct {
	current bool
	// since is when the kind last became current: what the server has to catch up on comes just after.
	since  time.Time
	failed time.Time
	// objects has each object under its UID and under its name, because a kubelet's Events do not give a node's UID.
	objects map[string]subject
	sweptAt time.Time
}

type subject struct {
	matches bool
	goneAt  time.Time
}

func newSubjects(ctx context.Context, w *watch, namespace string) *subjects {
	s := &subjects{watch: w, namespace: namespace, changed: make(chan struct{}), kinds: map[schema.GroupKind]*subjectKind{}}
	var cancel func()
	s.ctx, cancel = context.WithCancel(ctx)
	s.stop = func() {
		cancel()
		s.running.Wait()
	}
	return s
}

// match reports whether an Event is about a matching object. An object that came and went unseen does not match.
func (s *subjects) match(ctx context.Context, event []byte, listed bool) (bool, error) {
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
	old, deadline := s.watch.cluster.Now().Sub(createdAt(event)) > 5*subjectPatience, time.Now()
	if !listed && !old {
		deadline = deadline.Add(subjectPatience)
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
	found.goneAt = time.Now() // until its watch says otherwise
	if name != "" && (!listed || !old) {
		if found.matches, err = s.lookUp(ctx, gk, namespace, name, key); err != nil {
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
func (s *subjects) await(ctx context.Context, gk schema.GroupKind, key string, deadline time.Time) (*subjectKind, error) {
	for {
		s.mu.Lock()
		k, changed := s.kind(gk), s.changed
		_, known := k.objects[key]
		wait := max(time.Until(deadline), time.Until(k.since.Add(subjectPatience)))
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
func (s *subjects) lookUp(ctx context.Context, gk schema.GroupKind, namespace, name, key string) (bool, error) {
	resource, err := s.watch.cluster.Resource(ctx, gk.WithVersion(""))
	var objects []*metav1.PartialObjectMetadata
	if err == nil {
		selector := kube.Selector{Fields: fields.OneTermEqualSelector("metadata.name", name).String()}
		objects, err = kube.List[metav1.PartialObjectMetadata](ctx, resource, cmp.Or(s.namespace, namespace), selector)
	}
	// Anybody can write an Event that names nonsense, and that must not hold up the feed.
	if errors.Is(err, kube.ErrUnknownKind) || errors.Is(err, kube.ErrNotFound) || errors.Is(err, kube.ErrForbidden) || errors.Is(err, kube.ErrInvalid) {
		return false, nil
	}
	return slices.ContainsFunc(objects, func(object *metav1.PartialObjectMetadata) bool {
		return (key == string(object.UID) || key == object.Namespace+"/"+object.Name) && s.watch.about.Matches(labels.Set(object.Labels))
	}), err
}

// kind starts a kind's watch when it is first asked for, and again a while after it has failed.
func (s *subjects) kind(gk schema.GroupKind) *subjectKind {
	k := s.kinds[gk]
	if k == nil || !k.failed.IsZero() && time.Since(k.failed) > 2*mostDelay {
		k = &subjectKind{objects: map[string]subject{}}
		s.kinds[gk] = k
		s.running.Go(func() { s.follow(gk, k) })
	}
	return k
}

func (s *subjects) follow(gk schema.GroupKind, k *subjectKind) {
	resource, err := s.watch.cluster.Resource(s.ctx, gk.WithVersion(""))
	if err == nil {
		options := kube.WatchOptions{Namespace: s.namespace, MetadataOnly: true, Silence: s.watch.Silence}
		err = resource.Watch(s.ctx, options, func(event kube.WatchEvent) error {
			s.update(func() { k.record(event, s.watch.about) })
			return nil
		})
	}
	if s.ctx.Err() == nil {
		s.watch.warnOnce("about "+gk.String(), fmt.Errorf("dropping Events about %s objects, whose labels cannot be read: %w", gk.Kind, err))
		s.update(func() { k.failed = time.Now() })
	}
}

func (s *subjects) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(s.changed)
	s.changed = make(chan struct{})
}

func (k *subjectKind) record(event kube.WatchEvent, selector labels.Selector) {
	now := time.Now()
	switch event.Type {
	case kube.ListBegan:
		k.current = false
		for key, known := range k.objects {
			if known.goneAt.IsZero() {
				k.objects[key] = subject{matches: known.matches, goneAt: now}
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
		id, seen := identify(event.Object), subject{matches: selector.Matches(set)}
		if event.Type == kube.Deleted {
			seen.goneAt = now
		}
		k.objects[strings.Clone(id.uid)], k.objects[id.key()] = seen, seen // the copy lets go of the object
	case kube.Bookmark:
	}
	if k.current && now.Sub(k.sweptAt) > time.Minute {
		k.sweptAt = now
		for key, known := range k.objects {
			if !known.goneAt.IsZero() && now.Sub(known.goneAt) > subjectMemory {
				delete(k.objects, key)
			}
		}
	}
}
