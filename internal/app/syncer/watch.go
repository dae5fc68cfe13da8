package syncer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/kube"
)

// everywhere stands for the whole cluster in place of a namespace.
const everywhere = ""

// scope is a namespace, or the whole cluster, whose states and heads are watched.
type scope struct {
	// isListed is set once both have been listed. err says why the server refuses that.
	isListed bool
	err      error
}

// scopeOf starts the watches of a namespace, unless those of the whole cluster cover it.
func (l *loop) scopeOf(namespace string) *scope {
	if all := l.scopes[everywhere]; all != nil {
		return all
	}
	if l.scopes[namespace] == nil {
		l.watch(namespace)
	}
	return l.scopes[namespace]
}

func (l *loop) watch(namespace string) {
	s := &scope{}
	l.scopes[namespace] = s
	l.helpers.Go(func() {
		backoff := delay.Backoff(l.pace.firstRetry, l.pace.lastRetry)
		for {
			err := l.watchScope(namespace, func() { l.post(func() { *s = scope{isListed: true} }) })
			if l.helping.Err() != nil {
				return
			}
			if namespace == everywhere && errors.Is(err, kube.ErrForbidden) {
				l.post(l.watchEachNamespace)
				return
			}
			l.post(func() { *s = scope{err: fmt.Errorf("its state cannot be read: %w", err)} })
			if !delay.For(l.helping, backoff.Step()) {
				return
			}
		}
	})
}

// watchEachNamespace starts with those that the status has stored, since the source may be down or no longer name them.
func (l *loop) watchEachNamespace() {
	delete(l.scopes, everywhere)
	for _, namespace := range l.status.Namespaces {
		l.scopeOf(namespace)
	}
}

// watchScope returns when the server refuses one of its two watches.
func (l *loop) watchScope(namespace string, listed func()) error {
	ctx, cancel := context.WithCancelCause(l.helping)
	defer cancel(nil)
	var unlisted atomic.Int32
	unlisted.Store(2)
	var watches sync.WaitGroup
	for selector, see := range map[string]func(*metav1.ObjectMeta, bool){syncstate.Selector: l.seeState, record.AllHeads: l.seeHead} {
		w := secretWatch{see: see, known: map[types.UID]*metav1.ObjectMeta{}}
		w.listed = sync.OnceFunc(func() {
			if unlisted.Add(-1) == 0 {
				listed()
			}
		})
		watches.Go(func() { cancel(w.run(ctx, l.cluster, namespace, selector)) })
	}
	watches.Wait()
	return context.Cause(ctx)
}

// secretWatch turns a watch of Secrets' metadata into changes, among them the deletions that a new list shows.
type secretWatch struct {
	see    func(meta *metav1.ObjectMeta, isDeleted bool)
	listed func()
	// known has the names and labels of the Secrets that were seen, and unseen those that the list under way has yet to show.
	known, unseen map[types.UID]*metav1.ObjectMeta
}

func (w *secretWatch) run(ctx context.Context, cluster *kube.Cluster, namespace, selector string) error {
	secrets, err := cluster.Resource(ctx, corev1.SchemeGroupVersion.WithKind("Secret"))
	if err != nil {
		return err
	}
	options := kube.WatchOptions{Namespace: namespace, Selector: kube.Selector{Labels: selector}, MetadataOnly: true}
	return secrets.Watch(ctx, options, w.handle)
}

func (w *secretWatch) handle(event kube.WatchEvent) error {
	switch event.Type {
	case kube.ListBegan:
		w.unseen = maps.Clone(w.known)
	case kube.ListEnded:
		for uid, meta := range w.unseen {
			delete(w.known, uid)
			w.see(meta, true)
		}
		w.unseen = nil
		w.listed()
	case kube.Listed, kube.Added, kube.Modified, kube.Deleted:
		var secret metav1.PartialObjectMetadata
		if err := json.Unmarshal(event.Object, &secret); err != nil {
			return err
		}
		meta := &secret.ObjectMeta
		delete(w.unseen, meta.UID)
		w.known[meta.UID] = &metav1.ObjectMeta{Namespace: meta.Namespace, Name: meta.Name, UID: meta.UID, Labels: meta.Labels}
		if event.Type == kube.Deleted {
			delete(w.known, meta.UID)
		}
		w.see(meta, event.Type == kube.Deleted)
	}
	return nil
}

func (l *loop) seeState(meta *metav1.ObjectMeta, isDeleted bool) {
	watched := syncstate.Watch(*meta)
	l.postQuietly(func() bool {
		e := l.entry(key{watched.Namespace, watched.Release})
		before := e.watched.Version()
		if !isDeleted {
			l.observe(e, watched)
		} else if e.watched.UID() == meta.UID {
			l.setState(e, syncstate.Watched{Namespace: watched.Namespace, Release: watched.Release})
		}
		return e.watched.Version() != before
	})
}

func (l *loop) seeHead(meta *metav1.ObjectMeta, isDeleted bool) {
	head := record.WatchedHead(meta)
	l.postQuietly(func() bool {
		e := l.entry(key{head.Namespace, head.Release})
		e.heads.see(head, isDeleted)
		return e.task == nil
	})
}
