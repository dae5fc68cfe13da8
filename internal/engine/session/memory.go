package session

import "slices"

const (
	// maxBytesInFlight bounds the objects that are being sent or fetched at once, since each is then in memory
	// several times over.
	maxBytesInFlight = 4 << 20
	leastConcurrency = 4
)

// FitAtOnce returns how many objects of these sizes may be in flight together, even if they are the largest ones.
func FitAtOnce(sizes []int, most int) int {
	sizes = slices.Sorted(slices.Values(sizes))
	slices.Reverse(sizes)
	total := 0
	for count, size := range sizes {
		total += size
		if total > maxBytesInFlight {
			return min(most, max(count, leastConcurrency))
		}
	}
	return most
}
