package sandboxtest

import (
	"context"
	"errors"
	"testing"
)

func TestSemaphore(t *testing.T) {
	t.Parallel()
	// Two semaphores on one directory share nothing but the files, as those of two processes do.
	dir := t.TempDir()
	ours, theirs := &semaphore{dir: dir, slots: 2}, &semaphore{dir: dir, slots: 2}
	noWait, cancel := context.WithCancel(t.Context())
	cancel()
	wantFull := func(test string) {
		t.Helper()
		if _, err := ours.acquire(noWait, test); !errors.Is(err, context.Canceled) {
			t.Errorf("%s got %v, want it to wait for a slot", test, err)
		}
	}
	releaseParent := Must(ours.acquire(noWait, "TestA"))(t)
	defer Must(theirs.acquire(noWait, "TestB"))(t)()
	wantFull("TestAB")

	for _, test := range []string{"TestA", "TestA/sub/nested"} {
		Must(ours.acquire(noWait, test))(t)()
		wantFull("TestC")
	}

	go releaseParent()
	defer Must(ours.acquire(t.Context(), "TestC"))(t)()
	wantFull("TestA/sub")
}
