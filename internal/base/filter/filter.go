// Package filter picks elements of a slice without changing it, which package slices cannot do in one call.
package filter

// Keep returns a new slice of the elements that matches accepts.
func Keep[T any](all []T, matches func(T) bool) []T {
	var kept []T
	for _, element := range all {
		if matches(element) {
			kept = append(kept, element)
		}
	}
	return kept
}
