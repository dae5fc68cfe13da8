package filescope

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
)

func TestLargeInputsTakeTurns(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		budget := NewBudget()
		load := func(ctx context.Context, size int64) (*Share, chan error) {
			share, done := budget.Share(), make(chan error, 1)
			go func() {
				scope, err := Confined(dir)
				if err == nil {
					scope.DrawOn(ctx, share)
					err = scope.Count(size)
					scope.Close()
				}
				done <- err
			}()
			synctest.Wait()
			return share, done
		}
		const size = 30 << 20
		var shares []*Share
		for range (budgetSize-largestInput)/size + 1 {
			share, done := load(t.Context(), size)
			if len(done) == 0 {
				t.Fatalf("a load waits beside only %d others", len(shares))
			}
			shares = append(shares, share)
		}
		ctx, cancel := context.WithCancel(t.Context())
		_, cancelled := load(ctx, size)
		_, large := load(t.Context(), size)
		_, small := load(t.Context(), 1000)
		if len(large) > 0 || len(small) == 0 {
			t.Errorf("with the budget spent, a large input loaded: %t, and a small one: %t", len(large) > 0, len(small) > 0)
		}
		cancel()
		if err := <-cancelled; !errors.Is(err, context.Canceled) {
			t.Errorf("a load that was given up returned %v", err)
		}
		shares[0].Return()
		if err := <-large; err != nil {
			t.Error(err)
		}
	})
}
