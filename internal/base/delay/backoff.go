package delay

import (
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// jitter is the share by which a wait may be lengthened, so that clients that failed together do not retry together.
const jitter = 0.5

// Backoff returns waits that start near first and double without end. None is longer than limit, jitter included.
// Use it as in delay.For(ctx, backoff.Step()).
func Backoff(first, limit time.Duration) wait.Backoff {
	longest := time.Duration(float64(limit) / (1 + jitter))
	return wait.Backoff{Duration: min(first, longest), Factor: 2, Jitter: jitter, Steps: math.MaxInt32, Cap: longest}
}

// Nth returns a wait of a [Backoff], counted from 1. It is for a caller that keeps only the count of its tries.
func Nth(n int, first, limit time.Duration) (duration time.Duration) {
	const pastAnyLimit = 32
	backoff := Backoff(first, limit)
	for range min(max(n, 1), pastAnyLimit) {
		duration = backoff.Step()
	}
	return duration
}
