package op

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
)

func TestClassOf(t *testing.T) {
	full := NewError(QueueFull, "the queue is full")
	for _, test := range []struct {
		err  error
		want Class
	}{
		{nil, "error"},
		{errors.New("something else"), "error"},
		{fmt.Errorf("wrapped: %w", full), "queueFull"},
		{manifest.Errors{{Message: "bad input"}}, "invalid"},
		{kube.ErrUnknownKind, "invalid"},
		{release.ErrNotFound, "notFound"},
		{release.ErrLockLost, "locked"},
		{errors.Join(kube.ErrUnreachable, full), "queueFull"},
		{errors.Join(context.DeadlineExceeded, kube.ErrUnreachable), "unreachable"},
		{errors.Join(kube.ErrInvalid, kube.ErrForbidden), "forbidden"},
		{errors.Join(kube.ErrNotFound, kube.ErrInvalid), "invalid"},
		{errors.Join(release.ErrLocked, context.DeadlineExceeded), "timeout"},
	} {
		if got := ClassOf(test.err); got != test.want {
			t.Errorf("%q is of class %s, want %s", test.err, got, test.want)
		}
	}
	if errors.Is(full, NewError(QueueFull, "another error of that class")) {
		t.Error("errors.Is cannot tell two errors of one class apart")
	}
}
