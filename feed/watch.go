package feed

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/kube"
)

// Watch calls handle for each change, one at a time, until the context ends or handle returns an error. The objects
// that exist at the start come first, as Adds. It rides out outages, and waits for a kind that is not installed.
// It fails if the options are bad, or if the caller is forbidden from the start.
func Watch(ctx context.Context, cluster *kube.Cluster, options Options, handle func(Change) error) error {
	return Resume(ctx, cluster, options, memoryStore{values: map[string][]byte{}, handle: handle})
}

// Resume is [Watch] with a store that outlives it, and that takes the changes. It reports what has happened since
// the store's last commit. If the options now select other objects, those give inferred Adds and Deletes.
func Resume(ctx context.Context, cluster *kube.Cluster, options Options, store Store) error {
	rules, err := options.compile()
	if err != nil {
		return err
	}
	if len(rules.SecretKey) == 0 {
		rules.SecretKey = []byte(rand.Text())
	}
	w := &watch{rules: rules, cluster: cluster, store: store, since: cluster.Now()}
	if awaited, err := store.Load(ctx, w.awaitedKey()); err != nil {
		return err
	} else if len(awaited) > 0 {
		w.since = time.Time{}
	}
	backoff := delay.Backoff(firstDelay, longestDelay)
	for {
		began := time.Now()
		err := w.attempt(ctx)
		var stop stopError
		switch {
		case errors.As(err, &stop) && ctx.Err() == nil:
			return stop.error
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, kube.ErrUnknownKind), apierrors.IsNotFound(err):
			if err := w.await(ctx, err); err != nil {
				return err
			}
		case !w.started.Load() && isRefusal(err):
			return err
		default:
			w.notify(Notice{Type: Interrupted, Err: err})
		}
		if time.Since(began) > longestDelay { // The attempt worked for a while, so the back-off starts over.
			backoff = delay.Backoff(firstDelay, longestDelay)
		}
		if !delay.For(ctx, backoff.Step()) {
			return context.Cause(ctx)
		}
	}
}

func isRefusal(err error) bool {
	return errors.Is(err, kube.ErrForbidden) || errors.Is(err, kube.ErrInvalid)
}

// The bounds of the wait between two attempts.
const (
	firstDelay   = 200 * time.Millisecond
	longestDelay = 5 * time.Second
)

// stopError is an error that is never retried, such as the store's or the handler's.
type stopError struct{ error }

// watch is one call of Resume.
type watch struct {
	*rules
	cluster *kube.Cluster
	since   time.Time

	started, waiting atomic.Bool
	// watched holds the namespaces whose watch has worked, and warned the causes of warnings.
	watched, warned sync.Map

	storeMu sync.Mutex
	store   Store
}

// attempt follows the kind for as long as the cluster serves it in one version.
func (w *watch) attempt(ctx context.Context) error {
	resource, err := w.cluster.ResourceNamed(ctx, w.Kind)
	if errors.Is(err, kube.ErrUnknownKind) {
		if err := w.reportUninstalledKind(ctx); err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	if !resource.Supports("list") || !resource.Supports("watch") {
		return fmt.Errorf("%w: the cluster does not let %s be watched", kube.ErrInvalid, resource.Plural)
	}
	if w.About != "" && !isEvent(resource) {
		return &OptionError{"about", errNotEvents}
	}
	return w.follow(ctx, resource)
}

func (w *watch) awaitedKey() string { return w.prefix("awaited", w.Kind) }

// await notes that the kind is not served. Every object that appears with the kind then counts as created after the
// start, for Options.AfterStart. The note is stored, so that this holds for a later run too.
func (w *watch) await(ctx context.Context, cause error) error {
	if w.waiting.Swap(true) {
		return nil
	}
	w.since = time.Time{}
	// No tracker is running, so the store needs no lock.
	if err := w.store.Commit(ctx, nil, map[string][]byte{w.awaitedKey(): encodeJSON(true)}); err != nil {
		return err
	}
	w.notify(Notice{Type: Waiting, Err: cause})
	return nil
}

func (w *watch) load(ctx context.Context, prefix string) (map[string][]byte, error) {
	w.storeMu.Lock()
	defer w.storeMu.Unlock()
	values, err := w.store.Load(ctx, prefix)
	if err != nil {
		return nil, stopError{err}
	}
	return values, nil
}

func (w *watch) commit(ctx context.Context, change *Change, writes map[string][]byte) error {
	w.storeMu.Lock()
	defer w.storeMu.Unlock()
	if err := w.store.Commit(ctx, change, writes); err != nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return stopError{err}
	}
	return nil
}

func (w *watch) notify(notice Notice) {
	if w.Notify != nil {
		w.Notify(notice)
	}
}

func (w *watch) warnOnce(cause string, err error) {
	if _, warned := w.warned.LoadOrStore(cause, true); !warned {
		w.notify(Notice{Type: Warning, Err: err})
	}
}
