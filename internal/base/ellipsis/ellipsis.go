// Package ellipsis cuts text short, and shows that it did.
package ellipsis

import "strings"

// Mark ends a text that was cut.
const Mark = "…"

// After returns a text whole if it has at most so many bytes. Otherwise it returns the characters that fit, and the [Mark].
func After(text string, mostBytes int) string {
	if len(text) <= mostBytes {
		return text
	}
	return strings.ToValidUTF8(text[:mostBytes], "") + Mark
}
