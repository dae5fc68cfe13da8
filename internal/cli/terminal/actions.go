package terminal

import (
	"regexp"
	"strings"
)

// The runner of GitHub Actions obeys a line of output that starts with "::" after any space, or that has "##[" anywhere.
// It compares by the rules of a language, which pass over characters that do not show.
var (
	commandStart       = regexp.MustCompile(`((?:^|[\r\n])[\p{Z}\p{C}\p{M}]*:)([\p{C}\p{M}]*:)`)
	legacyCommandStart = regexp.MustCompile(`(#[\p{C}\p{M}]*#)([\p{C}\p{M}]*\[)`)
)

// inert puts a space into what would start a workflow command, so that a pod's log cannot steer the job that shows it.
func (s *Stream) inert(text string) string {
	if !s.actions {
		return text
	}
	return legacyCommandStart.ReplaceAllString(commandStart.ReplaceAllString(text, "$1 $2"), "$1 $2")
}

// inertJSON is inert for a document, whose values it keeps. No line of JSON starts with a colon.
func (s *Stream) inertJSON(text string) string {
	if !s.actions {
		return text
	}
	return strings.ReplaceAll(text, "#", `\u0023`)
}
