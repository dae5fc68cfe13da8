// Package namespaces reads from a set of namespaces with few requests.
package namespaces

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/landfall-dev/landfall/kube"
)

const (
	// few is the most namespaces that are listed one by one without first trying one list of the whole cluster.
	few      = 4
	parallel = 16
)

// List joins what list returns for each namespace. The result may include other namespaces too: if there are more than
// a few, list is first asked for "", which means all.
func List[T any](ctx context.Context, names []string, list func(ctx context.Context, namespace string) ([]T, error)) ([]T, error) {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) > few {
		// A missing right, or a fault in someone else's namespace, need not be one in these.
		if all, err := list(ctx, ""); err == nil || errors.Is(err, kube.ErrUnreachable) {
			return all, err
		}
	}
	lists := make([][]T, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for i, name := range names {
		group.Go(func() (err error) {
			lists[i], err = list(ctx, name)
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(lists...), err
}
