package kube

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/landfall-dev/landfall/internal/base/delay"
)

// WatchEventType says what a [WatchEvent] reports.
type WatchEventType int

// A watch starts with a list, and lists again whenever the server no longer has the history that it needs.
const (
	// ListBegan opens a list. It comes again, with no ListEnded between, if the list has to start over.
	ListBegan WatchEventType = iota + 1
	Listed
	// ListEnded closes a complete list: only now is an object that was not listed known to be gone.
	ListEnded
	Added
	Modified
	// Deleted is also sent for an object that stops matching the selector.
	Deleted
	// Bookmark carries only a newer resource version to resume from.
	Bookmark
	// Interrupted reports an error, in Err, that the loop goes on to retry.
	Interrupted
	// Resuming comes when the server answers again, before the watch goes on from an earlier resource version.
	Resuming
)

// WatchEvent is one step of a watch.
type WatchEvent struct {
	Type WatchEventType
	// Object is JSON, with apiVersion and kind. The handler may keep it.
	Object []byte
	// ResourceVersion is where to resume once this event is handled. It is empty during a list.
	ResourceVersion string
	Err             error
}

// WatchOptions choose what to watch. The zero value watches a whole kind in all namespaces.
type WatchOptions struct {
	Namespace string
	Selector  Selector
	// ResourceVersion resumes an earlier watch, without a list if the server still can.
	ResourceVersion string
	// MetadataOnly asks for objects of the kind PartialObjectMetadata.
	MetadataOnly bool
	// Silence is how long a connection may say nothing before it counts as lost: 75s by default, and at least 2s.
	Silence time.Duration
}

// ErrListAgain, returned by a handler, makes [Resource.Watch] drop its position and list.
var ErrListAgain = errors.New("list again")

// Watch lists and then watches, calling handle for each event in order, and rides out lost connections,
// restarts and expired history. It returns when the context ends, when handle returns an error, or when the
// server refuses for good: the caller is forbidden, the selector is bad, or the kind is gone.
func (r *Resource) Watch(ctx context.Context, options WatchOptions, handle func(WatchEvent) error) error {
	options.Silence = max(2*time.Second, cmp.Or(options.Silence, 75*time.Second))
	w := &watcher{resource: r, options: options, handle: handle, version: options.ResourceVersion}
	w.unverified = w.version != ""
	var lastOutage time.Time
	backoff := newBackoff()
	for first := true; ; first = false {
		began := time.Now()
		err := w.run(ctx)
		// A watch that lasted has worked, so the back-off starts over.
		lasted := time.Since(began) > time.Second
		if lasted {
			backoff = newBackoff()
		}
		var stop handlerError
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.As(err, &stop) && !errors.Is(err, ErrListAgain):
			return stop.error
		case errors.Is(err, ErrListAgain), isExpired(err):
			w.version = ""
		case isRefusal(err) && time.Since(lastOutage) > warmUp:
			if apierrors.IsNotFound(err) {
				// The kind is gone or has moved to another version, which the caller's next lookup should see.
				_ = r.cluster.attempt(ctx, safeToRepeat, r.cluster.catalog.refresh)
			}
			return err
		case err != nil:
			if !isRefusal(err) {
				lastOutage = time.Now()
			}
			w.unverified = true
			if err := handle(WatchEvent{Type: Interrupted, Err: err}); errors.Is(err, ErrListAgain) {
				w.version = ""
			} else if err != nil {
				return err
			}
		}
		// A server that keeps ending watches at once, even without an error, is not asked again in a tight loop.
		pause := nextPause(&backoff, err)
		atOnce := err == nil && (first || lasted)
		if !atOnce && !delay.For(ctx, pause) {
			return context.Cause(ctx)
		}
	}
}

func isRefusal(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err) || errors.Is(err, ErrInvalid)
}

type handlerError struct{ error }

func (e handlerError) Unwrap() error { return e.error }

type watcher struct {
	resource *Resource
	options  WatchOptions
	handle   func(WatchEvent) error
	version  string
	// unverified is set while the server may not be the one that gave out version, as after a restore from a backup.
	unverified bool
}

func (w *watcher) emit(event WatchEvent) error {
	if err := w.handle(event); err != nil {
		return handlerError{err}
	}
	w.version = cmp.Or(event.ResourceVersion, w.version)
	return nil
}

func (w *watcher) run(ctx context.Context) error {
	var err error
	if w.version == "" {
		err = w.list(ctx)
	} else if w.unverified {
		err = w.resume(ctx)
	}
	if err != nil {
		return err
	}
	w.unverified = false
	return w.stream(ctx)
}

func (w *watcher) list(ctx context.Context) error {
	if err := w.emit(WatchEvent{Type: ListBegan}); err != nil {
		return err
	}
	version, err := w.resource.list(ctx, w.options.Namespace, w.options.Selector, w.options.MetadataOnly, func(item string) error {
		return w.emit(WatchEvent{Type: Listed, Object: w.resource.withKind([]byte(item))})
	})
	if err != nil {
		return err
	}
	return w.emit(WatchEvent{Type: ListEnded, ResourceVersion: version})
}

// resume checks that the server has reached our position. A restored or rebuilt one has not,
// and would answer the watch with silence.
func (w *watcher) resume(ctx context.Context) error {
	q := listRequest(w.options.Namespace, w.options.Selector, true, 1)
	q.policy = retryPolicy{attempt: w.options.Silence}
	latest, err := w.resource.page(ctx, q)
	if err != nil {
		return err
	}
	ours, oursErr := strconv.ParseUint(w.version, 10, 64)
	theirs, theirsErr := strconv.ParseUint(latest.version, 10, 64)
	if oursErr == nil && theirsErr == nil && theirs < ours {
		return ErrListAgain
	}
	return w.emit(WatchEvent{Type: Resuming})
}
