package mirror

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/landfall-dev/landfall/kube"
)

// Start starts the watches that are not running, those that were refused included, and does not wait.
func (m *Mirror) Start(sources ...Source) { m.start(sources) }

// Watch is Start, and returns once each source has listed or was refused; [Mirror.Err] tells which.
// Its error is the context's, or that of a source that could not reach the cluster at all.
func (m *Mirror) Watch(ctx context.Context, sources ...Source) error {
	return m.await(ctx, m.start(sources)...)
}

// Await is Watch for a source that was started, and does not ask again if it was refused.
func (m *Mirror) Await(ctx context.Context, source Source) error {
	m.mu.RLock()
	w := m.watches[scope{source.Kind, source.Namespace}]
	if w == nil {
		w = m.watches[scope{source.Kind, ""}]
	}
	m.mu.RUnlock()
	if w == nil {
		return context.Cause(m.ctx)
	}
	return m.await(ctx, w)
}

func (m *Mirror) await(ctx context.Context, watches ...*watch) error {
	for _, w := range watches {
		select {
		case <-w.answered:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if err := m.Err(w.Kind, w.Namespace); errors.Is(err, kube.ErrUnreachable) && w.resource.Load() != nil {
			return err
		}
	}
	return nil
}

func (m *Mirror) start(sources []Source) []*watch {
	m.mu.Lock()
	defer m.mu.Unlock()
	var watches []*watch
	for _, source := range sources {
		if m.ctx.Err() != nil || m.closed {
			break
		}
		if len(m.asked) == 0 && m.onChange != nil {
			m.listeners = append(slices.Clip(m.listeners), m)
		}
		w := m.covering(source.Kind, source.Namespace)
		if w == nil || w.ended {
			w = m.startWatch(source)
		}
		w.discovered = time.Time{}
		m.asked[scope{w.Kind, w.Namespace}] = true
		if source.withOwners {
			m.asksOwners = true
			m.seekOwnersIn(source.Namespace)
		}
		watches = append(watches, w)
	}
	return watches
}

// startWatch replaces the watch of a kind and namespace, if there was one. The caller holds the lock.
func (m *store) startWatch(source Source) *watch {
	w := &watch{Source: source, mirror: m, objects: map[name]Object{}, answered: make(chan struct{}), err: ErrNotListed}
	if previous := m.watches[scope{source.Kind, source.Namespace}]; previous != nil {
		w.objects = previous.objects
	}
	m.watches[scope{source.Kind, source.Namespace}] = w
	m.running.Go(w.run)
	return w
}
