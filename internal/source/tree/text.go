package tree

import (
	"strings"
	"unicode"

	"github.com/landfall-dev/landfall/internal/base/ellipsis"
)

// Line makes text from a source or its server fit to show and to store: one short line, with nothing that a terminal would obey.
func Line(text string) string {
	const most = 300
	text = ellipsis.After(strings.TrimSpace(text), most)
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, text)
}
