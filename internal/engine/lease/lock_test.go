package lease

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/kube"
)

// unrenewedLock returns a lock that was taken just now. It has no cluster: the test reports renewals with extend.
func unrenewedLock(t *testing.T) *Lock {
	l := &Lock{renewed: make(chan struct{})}
	l.alive, l.end = context.WithCancelCause(t.Context())
	l.extend(time.Now())
	return l
}

func TestWrite(t *testing.T) {
	t.Parallel()
	// A renewal was asked for at one second, and answered at another.
	type renewal struct{ asked, answered time.Duration }
	for _, test := range []struct {
		name string
		// All times are seconds since the lock was taken. The write begins at begin and needs length.
		begin, length, lost, interrupted time.Duration
		renewals                         []renewal
		wantStarts                       []time.Duration
		wantEnd                          time.Duration
		wantErr                          error
	}{
		{name: "a fresh lock writes at once", begin: 9, wantStarts: []time.Duration{9}, wantEnd: 9},
		{name: "renewals keep a long write going", length: 20, renewals: []renewal{{8, 8}, {16, 16}},
			wantStarts: []time.Duration{0}, wantEnd: 20},
		{name: "a write waits for an overdue renewal", begin: 11, renewals: []renewal{{14, 14}}, wantStarts: []time.Duration{14}, wantEnd: 14},
		{name: "a write in doubt is cancelled and repeated", begin: 8, length: 5, renewals: []renewal{{12, 12}},
			wantStarts: []time.Duration{8, 12}, wantEnd: 17},
		{name: "a slow renewal counts from its request", begin: 13, renewals: []renewal{{2, 9}, {20, 20}},
			wantStarts: []time.Duration{20}, wantEnd: 20},
		{name: "no renewal comes", begin: 11, wantEnd: 41, wantErr: kube.ErrUnreachable},
		{name: "lost before the write", begin: 2, lost: 1, wantEnd: 2, wantErr: ErrLost},
		{name: "lost during the write", length: 5, lost: 3, wantStarts: []time.Duration{0}, wantEnd: 3, wantErr: ErrLost},
		{name: "interrupted during the write", length: 5, interrupted: 3, wantStarts: []time.Duration{0}, wantEnd: 3, wantErr: context.Canceled},
		{name: "interrupted while in doubt", begin: 11, interrupted: 12, wantEnd: 12, wantErr: context.Canceled},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l, taken := unrenewedLock(t), time.Now()
				ctx, interrupt := context.WithCancel(t.Context())
				defer interrupt()
				for _, r := range test.renewals {
					time.AfterFunc(r.answered*time.Second, func() { l.extend(taken.Add(r.asked * time.Second)) })
				}
				if test.lost > 0 {
					time.AfterFunc(test.lost*time.Second, func() { l.end(ErrLost) })
				}
				if test.interrupted > 0 {
					time.AfterFunc(test.interrupted*time.Second, interrupt)
				}
				time.Sleep(test.begin * time.Second)

				var starts []time.Duration
				err := l.Write(ctx, func(ctx context.Context) error {
					starts = append(starts, time.Since(taken)/time.Second)
					delay.For(ctx, test.length*time.Second)
					return context.Cause(ctx)
				})
				end := time.Since(taken) / time.Second
				if !errors.Is(err, test.wantErr) || !slices.Equal(starts, test.wantStarts) || end != test.wantEnd {
					t.Errorf("started at %d, and ended at %d with %v; want %d, %d and %v", starts, end, err, test.wantStarts, test.wantEnd, test.wantErr)
				}
			})
		})
	}
}

// Two runs would write at once if a rival could take the Lease while its holder still trusted it.
func TestAHolderStopsWritingBeforeARivalMayTakeOver(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		lease := &coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{RenewTime: new(metav1.NowMicro())}}
		var left time.Duration
		_ = unrenewedLock(t).Write(t.Context(), func(ctx context.Context) error {
			<-ctx.Done()
			left = timeLeft(lease, time.Now().Add(clockMargin))
			return nil
		})
		if left <= 0 {
			t.Errorf("when the holder stopped, a rival with a fast clock had %s left to wait", left)
		}
	})
}
