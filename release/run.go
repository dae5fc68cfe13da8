package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/landfall-dev/landfall/internal/engine/lease"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// run is one apply, rollback or deletion.
type run struct {
	cluster  *kube.Cluster
	options  Options
	owner    ownership.Owner // zero without a release
	follower *rollout.Follower
	lock     *lease.Lock // nil without a release, and in a dry run
	ledger   *ledger     // nil without a release

	items []*item
	byID  map[manifest.ID]*item
	// leftovers are tracked by the release and are not among the items.
	leftovers []*leftover
	// undo is set in a rollback, and failed in an automatic one, which restores what it can and has nobody to ask.
	undo     *undo
	failed   *failure
	deleting bool
	// previews makes a dry run keep each object as it would be.
	previews bool
	wrote    atomic.Bool
	began    time.Time // by the cluster's clock
}

func newRun(ctx context.Context, cluster *kube.Cluster, options Options) (*run, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	options.Concurrency = cmp.Or(options.Concurrency, DefaultConcurrency)
	options.Policy.NoWait = options.Policy.NoWait || options.DryRun
	follower, err := rollout.NewFollower(ctx, cluster, rollout.Options{Policy: options.Policy, Progress: options.Progress})
	if err != nil {
		return nil, err
	}
	r := &run{cluster: cluster, options: options, follower: follower, byID: map[manifest.ID]*item{}, began: cluster.Now()}
	if options.Name != "" {
		r.owner = ownership.Owner{Namespace: cluster.Namespace(), Name: options.Name}
	}
	return r, nil
}

func (o Options) check() error {
	switch {
	case o.Name != "":
		if err := checkName(o.Name); err != nil {
			return err
		}
	case o.RollbackOnFailure:
		return fmt.Errorf("%w: only a named release can be rolled back", kube.ErrInvalid)
	}
	if o.Concurrency < 0 || o.History < 0 {
		return fmt.Errorf("%w: the concurrency and the length of the history cannot be negative", kube.ErrInvalid)
	}
	return nil
}

func checkName(name string) error {
	if len(name) > validation.DNS1123LabelMaxLength || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Errorf("%w: %q cannot name a release: use at most 63 lower-case letters, digits, '-' and '.', with a letter or digit at each end",
			kube.ErrInvalid, name)
	}
	return nil
}

func (r *run) close() {
	r.follower.Close()
	if r.lock != nil {
		r.lock.Release(time.Until(r.follower.Deadline()))
	}
}

// write makes one change to the cluster, and only while the release's lock is surely held.
func (r *run) write(ctx context.Context, change func(context.Context) error) error {
	if r.lock == nil {
		return change(ctx)
	}
	return r.lock.Write(ctx, change)
}

// untilLockLost returns a context that also ends if another run takes the release over.
func (r *run) untilLockLost(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	if r.lock == nil {
		return ctx, func() { cancel(nil) }
	}
	stop := context.AfterFunc(r.lock.Context(), func() { cancel(context.Cause(r.lock.Context())) })
	return ctx, func() { stop(); cancel(nil) }
}

func (r *run) info(id manifest.ID, format string, args ...any) {
	r.follower.Report(rollout.Event{Type: rollout.EventInfo, Object: id, Message: fmt.Sprintf(format, args...)})
}

func (r *run) warn(id manifest.ID, format string, args ...any) {
	r.follower.Report(rollout.Event{Type: rollout.EventWarning, Object: id, Message: fmt.Sprintf(format, args...)})
}

func (r *run) where(matches func(*item) bool) []*item {
	return slices.DeleteFunc(slices.Clone(r.items), func(it *item) bool { return !matches(it) })
}

// each calls do for all values in parallel. It gathers every fault in the input, and stops at any other error.
func each[T any](ctx context.Context, r *run, values []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(r.options.Concurrency)
	faults := make([]manifest.Errors, len(values))
	for i, value := range values {
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if err := do(ctx, value); !errors.As(err, &faults[i]) {
				return err
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return joinFaults(faults...)
}

func joinFaults(lists ...manifest.Errors) error {
	faults := slices.Concat(lists...)
	if len(faults) == 0 {
		return nil
	}
	slices.SortStableFunc(faults, func(a, b *manifest.Error) int {
		return cmp.Or(strings.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return faults
}

// gather moves the faults in err into faults, and returns any other error.
func gather(faults *manifest.Errors, err error) error {
	var more manifest.Errors
	if errors.As(err, &more) {
		*faults = append(*faults, more...)
		return nil
	}
	return err
}
