package kube

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/fields"
)

var errWaitOver = errors.New("the wait is over")

// Wait watches one object until done accepts it, and returns it. While the object does not exist,
// done is called with nil.
func Wait[T any](ctx context.Context, scope Scope, namespace, name string, done func(*T) bool) (*T, error) {
	r, err := scope.resource(ctx, new(T))
	if err != nil {
		return nil, err
	}
	options := WatchOptions{
		Namespace:    r.ID(namespace, name).Namespace,
		Selector:     Selector{Fields: fields.OneTermEqualSelector("metadata.name", name).String()},
		MetadataOnly: isMetadata[T](),
	}
	var object *T
	err = r.Watch(ctx, options, func(event WatchEvent) error {
		switch event.Type {
		case ListBegan, Deleted:
			object = nil
		case Listed, Added, Modified:
			object = new(T)
			if err := r.decode(event.Object, object, true); err != nil {
				return err
			}
		}
		switch event.Type {
		case ListEnded, Added, Modified, Deleted:
			if done(object) {
				return errWaitOver
			}
		}
		return nil
	})
	if errors.Is(err, errWaitOver) {
		return object, nil
	}
	return nil, err
}
