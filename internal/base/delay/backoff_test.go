package delay

import (
	"testing"
	"time"
)

func TestBackoffGrowsToItsLimitAndKeepsItsJitter(t *testing.T) {
	const first, limit = 10 * time.Millisecond, 3 * time.Second
	backoff := Backoff(first, limit)
	if wait := backoff.Step(); wait < first || wait >= 2*first {
		t.Errorf("the first wait is %s", wait)
	}
	late := map[time.Duration]bool{}
	for step := range 100 {
		wait := backoff.Step()
		if wait > limit || step >= 10 && wait < limit/2 {
			t.Fatalf("wait %d is %s", step, wait)
		}
		if step >= 10 {
			late[wait] = true
		}
	}
	if len(late) < 2 {
		t.Error("the waits at the limit have no jitter")
	}
}
