// Package interrupt lets a context end the wait for work that takes none, such as a parser or a blocked read.
package interrupt

import "context"

// Run returns what work does, or the context's error if that ends first. The work then goes on unheeded, so it
// must change nothing that the caller still uses.
func Run[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var (
		value T
		err   error
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		value, err = work()
	}()
	select {
	case <-done:
		return value, err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}

// Do is [Run] for work that returns only an error.
func Do(ctx context.Context, work func() error) error {
	_, err := Run(ctx, func() (struct{}, error) { return struct{}{}, work() })
	return err
}
