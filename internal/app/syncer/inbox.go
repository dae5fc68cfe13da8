package syncer

import "sync"

// inbox holds what other goroutines have for the loop. To add to it never blocks.
type inbox struct {
	mu    sync.Mutex
	calls []func() (isNews bool)
	// posted has a value while there may be calls.
	posted chan struct{}
}

// post has the loop call a function, and then make a pass.
func (in *inbox) post(do func()) {
	in.postQuietly(func() bool {
		do()
		return true
	})
}

// postQuietly is post for a function that says whether a pass is needed. A pass looks at every release, and most of what the
// watches show is the sync's own work.
func (in *inbox) postQuietly(do func() (isNews bool)) {
	in.mu.Lock()
	in.calls = append(in.calls, do)
	in.mu.Unlock()
	select {
	case in.posted <- struct{}{}:
	default:
	}
}

func (in *inbox) drain() (hasNews bool) {
	in.mu.Lock()
	calls := in.calls
	in.calls = nil
	in.mu.Unlock()
	for _, do := range calls {
		hasNews = do() || hasNews
	}
	return hasNews
}
