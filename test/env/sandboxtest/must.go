package sandboxtest

import "testing"

// Must unwraps a call's result, and fails the test on its error: pod := Must(kube.Get[corev1.Pod](...))(t).
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}
