// Package mirror keeps an in-memory view of part of a cluster, from one watch for each kind and namespace.
package mirror

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// Object is a *corev1.Pod, *corev1.Event, *appsv1.ReplicaSet or *appsv1.ControllerRevision, a
// *metav1.PartialObjectMetadata if its source is MetadataOnly, and else an *unstructured.Unstructured.
// Its kind is always set. It is shared, and must not be changed.
type Object = health.Object

// Source is one watch.
type Source struct {
	Kind schema.GroupKind
	// Namespace is empty for all namespaces, and for a kind that has none.
	Namespace string
	// There is one watch for a kind and namespace, so the fields below are those of the first Source to name them.
	Selector          kube.Selector
	MetadataOnly      bool
	KeepManagedFields bool
	// Version is the preferred one if empty.
	Version string
	// withOwners has the mirror seek the owners of the namespace's pods and workloads: see [ChildSources].
	withOwners bool
}

// Change is one step of the view. With a nil Object, it is the state of Source that changed:
// it has listed, or was refused, or lost or regained its connection.
type Change struct {
	Source Source
	// Object is the last known state if Deleted is set.
	Object  Object
	Deleted bool
}

// ErrNotListed is the state of a source that is not watched, or has yet to finish its first list.
var ErrNotListed = errors.New("not listed yet")

// Mirror is safe for concurrent use.
type Mirror struct {
	*store
	onChange func(Change)
	// leave ends this mirror's use of the store.
	leave func()
	// asked holds the watches that this mirror has started or joined, and asksOwners is set by [ChildSources].
	// The store's lock guards these three.
	asked      map[scope]bool
	asksOwners bool
	closed     bool
}

// store holds the watches and their objects. The mirrors of a pool share one.
type store struct {
	cluster *kube.Cluster
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	// listOnly is set if each source is listed once, and not watched.
	listOnly bool

	// delivering is held from a change to the store until its listeners have heard of it.
	delivering sync.Mutex

	mu       sync.RWMutex
	watches  map[scope]*watch
	byUID    map[types.UID]Object
	children index[types.UID] // by owner
	events   index[types.UID] // by the object that they concern
	labeled  labelIndex
	// selectors holds those of the Services, by namespace.
	selectors map[string]map[types.UID]selector
	// seeksOwners holds the namespaces of [ChildSources].
	seeksOwners map[string]bool
	// listeners are the mirrors that have asked for a source. The slice is replaced, never changed, since it is read without the lock.
	listeners []*Mirror
}

type scope struct {
	kind      schema.GroupKind
	namespace string
}

// New returns an empty mirror that lasts until Close, or until the context ends.
// onChange, which may be nil, hears of every change in order, one at a time, after the view has it.
// It may read the mirror and call Start, but not Watch or Close.
func New(ctx context.Context, cluster *kube.Cluster, onChange func(Change)) *Mirror {
	s := newStore(ctx, cluster)
	return s.newMirror(onChange, s.close)
}

// NewStill returns a mirror that lists each source once and watches nothing.
func NewStill(ctx context.Context, cluster *kube.Cluster) *Mirror {
	m := New(ctx, cluster, nil)
	m.listOnly = true
	return m
}

func newStore(ctx context.Context, cluster *kube.Cluster) *store {
	s := &store{
		cluster:     cluster,
		watches:     map[scope]*watch{},
		byUID:       map[types.UID]Object{},
		children:    index[types.UID]{},
		events:      index[types.UID]{},
		seeksOwners: map[string]bool{},
		selectors:   map[string]map[types.UID]selector{},
	}
	s.ctx, s.stop = context.WithCancel(ctx)
	return s
}

func (m *store) newMirror(onChange func(Change), leave func()) *Mirror {
	return &Mirror{store: m, onChange: onChange, leave: sync.OnceFunc(leave), asked: map[scope]bool{}}
}

// Close ends the calls of onChange, and the watches unless another mirror shares them. The view stays readable.
func (m *Mirror) Close() {
	m.leave()
	m.delivering.Lock()
	defer m.delivering.Unlock()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = true
	m.listeners = filter.Keep(m.listeners, func(other *Mirror) bool { return other != m })
}

func (m *store) close() {
	m.mu.Lock()
	m.stop()
	m.mu.Unlock()
	m.running.Wait()
}

// covering returns the watch of a kind in this namespace, or else a running one for all namespaces, or nil.
func (m *store) covering(kind schema.GroupKind, namespace string) *watch {
	if w := m.watches[scope{kind, namespace}]; w != nil {
		return w
	}
	if w := m.watches[scope{kind, ""}]; w != nil && !w.ended {
		return w
	}
	return nil
}

// Err is nil if the view of a kind in a namespace is complete, so that what it lacks is not there. Otherwise it is
// [ErrNotListed], or the refusal: [kube.ErrForbidden], or [kube.ErrUnknownKind] if the cluster has no such kind.
func (m *Mirror) Err(kind schema.GroupKind, namespace string) error {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if w := m.covering(kind, namespace); w != nil {
		return w.err
	}
	return ErrNotListed
}

// Stale returns the error of a watch that has lost its connection, or has only just regained it and may
// still be catching up. While there is one, the view may be behind the cluster.
func (m *Mirror) Stale() error {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for at, w := range m.watches {
		// Nothing rests on an owner's kind that has never listed, or on a watch that only another mirror needs.
		unused := !m.asked[at] && (!m.asksOwners || w.err != nil)
		if !w.ended && !unused && w.outage != nil && (w.resumed.IsZero() || time.Since(w.resumed) < catchUp) {
			return w.outage
		}
	}
	return nil
}

// Resource returns the kind that a watch has found, or nil.
func (m *Mirror) Resource(kind schema.GroupKind, namespace string) *kube.Resource {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if w := m.covering(kind, namespace); w != nil {
		return w.resource.Load()
	}
	return nil
}

// Get returns an object, or nil if it is not there, or the error of [Mirror.Err] if that cannot be told.
func (m *Mirror) Get(id manifest.ID) (Object, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	w := m.covering(id.GroupKind(), id.Namespace)
	if w == nil {
		return nil, ErrNotListed
	}
	if w.err != nil {
		return nil, w.err
	}
	return w.objects[name{id.Namespace, id.Name}], nil
}
