package filescope

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// These count bytes and weight together. docs/input.md states them.
const (
	budgetSize = 256 << 20
	// largestInput is what an input takes from the budget while it loads, since its size is not known before.
	largestInput = MostBytes + mostWeight
	// smallInput needs no share, so most releases never wait.
	smallInput = 1 << 20
)

// Budget bounds the large inputs that are in memory at once. It is safe for concurrent use.
type Budget struct{ room *semaphore.Weighted }

// NewBudget returns a budget of which nothing is taken.
func NewBudget() *Budget { return &Budget{semaphore.NewWeighted(budgetSize)} }

// Share is one input's part of a budget. It is taken at most once, so that no two inputs can wait for each other.
// A nil one never waits.
type Share struct {
	budget *Budget

	mu       sync.Mutex
	taken    int64
	isLoaded bool
}

// Share returns an empty share. The caller returns it once the input is no longer used.
func (b *Budget) Share() *Share { return &Share{budget: b} }

// Return gives the whole share back.
func (s *Share) Return() { s.keep(0) }

func (s *Share) take(ctx context.Context) error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken > 0 || s.isLoaded {
		return nil
	}
	if err := s.budget.room.Acquire(ctx, largestInput); err != nil {
		return err
	}
	s.taken = largestInput
	return nil
}

func (s *Share) keep(size int64) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	size = min(size, s.taken)
	s.budget.room.Release(s.taken - size)
	s.taken, s.isLoaded = size, true
}

// DrawOn has a confined scope wait for room in a budget once its input proves large, until the context ends.
// [Scope.Close] cuts the share down to the input's size.
func (s *Scope) DrawOn(ctx context.Context, share *Share) {
	s.share, s.reserve = share, func() error { return share.take(ctx) }
}

// Reserve waits for room now. It is for a reader that must not wait later.
func (s *Scope) Reserve() error {
	if s.reserve == nil {
		return nil
	}
	return s.reserve()
}

func (s *Scope) size() int64 { return s.bytes.Load() + s.weight.Load() }

// makeRoom is called before the input grows by more than has been counted.
func (s *Scope) makeRoom(more int64) error {
	if s.size()+more <= smallInput {
		return nil
	}
	return s.Reserve()
}
