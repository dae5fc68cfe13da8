package pipeline

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/landfall-dev/landfall/feed"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
)

// reminder is how often an error that lasts is logged again.
const reminder = time.Minute

// runWatches runs until the context ends or one watch fails, even if there are none.
func (p *pipeline) runWatches(ctx context.Context, run func(context.Context, feed.Options) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var starting atomic.Int64
	started := func() {
		if starting.Add(-1) == 0 && p.Ready != nil {
			p.Ready()
		}
	}
	starting.Store(int64(len(p.Watches)) + 1)
	for _, watch := range p.Watches {
		name := cmp.Or(watch.Name, watch.Kind)
		r := &reporter{
			name: name, kind: watch.Kind, log: p.Log.With("watch", name), metrics: p.Metrics.forWatch(name), started: sync.OnceFunc(started),
		}
		watch.SecretKey, watch.Notify = p.SecretKey, r.notify
		group.Go(func() error { return run(ctx, watch.Options) })
	}
	started()
	group.Go(func() error {
		<-ctx.Done()
		return context.Cause(ctx)
	})
	return group.Wait()
}

func (p *pipeline) eventOf(watch string, change feed.Change) (journal.Event, error) {
	data, err := encodeChange(change)
	return journal.Event{
		ID: change.ID, Type: "dev.landfall.change." + strings.ToLower(string(change.Type)), Time: change.Time, Data: data,
		Source:  strings.TrimSuffix("/landfall/"+p.name+"/"+url.PathEscape(watch), "/"),
		Subject: change.Subject.String(), Object: change.Subject,
		Version: change.Resource.Version, Resource: change.Resource.Resource, Watch: watch,
	}, err
}

// encodeChange is json.Marshal without its pass over the two objects, which the watch has already checked.
func encodeChange(change feed.Change) ([]byte, error) {
	object, old := change.Object, change.OldObject
	if bytes.IndexByte(object, '\n') >= 0 || bytes.IndexByte(old, '\n') >= 0 {
		return json.Marshal(change) // the API server indented the JSON, and an event must fit on one line
	}
	if old == nil {
		old = []byte("null")
	}
	changes, err := json.Marshal(change.Changes)
	return slices.Concat([]byte(`{"type":"`+change.Type+`","object":`), object, []byte(`,"oldObject":`), old, []byte(`,"changes":`), changes,
		fmt.Appendf(nil, `,"inferred":%t,"leftFilter":%t}`, change.Inferred, change.LeftFilter)), err
}

// store is a feed.Store in the journal.
type store struct {
	pipeline *pipeline
	watch    string
	writer   *journal.Writer
}

const storePrefix = "feed/"

func (s store) Load(_ context.Context, prefix string) (map[string][]byte, error) {
	values := map[string][]byte{}
	for key, value := range s.writer.Load(storePrefix + prefix) {
		values[key[len(storePrefix):]] = value
	}
	return values, nil
}

func (s store) Commit(ctx context.Context, change *feed.Change, writes map[string][]byte) error {
	prefixed := make(map[string][]byte, len(writes))
	for key, value := range writes {
		prefixed[storePrefix+key] = value
	}
	if change == nil {
		return s.writer.Commit(ctx, nil, prefixed)
	}
	event, err := s.pipeline.eventOf(s.watch, *change)
	if err != nil {
		return err
	}
	return s.writer.Commit(ctx, &event, prefixed)
}

// reporter turns one watch's notices into log lines and metrics.
type reporter struct {
	name    string
	kind    string
	log     *slog.Logger
	metrics watchMetrics
	started func()

	mu       sync.Mutex
	watching bool
	warnedAt time.Time
}

func (r *reporter) notify(notice feed.Notice) {
	r.metrics.count(notice)
	if notice.Type == feed.Reported || notice.Type == feed.Filtered {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch notice.Type {
	case feed.Waiting:
		r.watching = false
		r.log.Warn(fmt.Sprintf("the cluster does not serve %s; waiting until it does", r.kind), "error", notice.Err)
		r.started()
	case feed.Watching:
		if !r.watching {
			r.log.Info("watching " + r.name)
		}
		r.watching, r.warnedAt = true, time.Time{}
		r.started()
	case feed.Interrupted:
		if time.Since(r.warnedAt) > reminder {
			r.watching, r.warnedAt = false, time.Now()
			r.log.Warn(fmt.Sprintf("%v; trying again", notice.Err))
		}
	case feed.Gap:
		r.log.Warn(fmt.Sprintf("the cluster no longer has the history of %s; reporting net changes, marked as inferred", r.name))
	default:
		r.log.Warn(fmt.Sprintf("%s: %v", r.name, notice.Err))
	}
}
