package tree

import (
	"strings"
	"unicode"
)

// Line makes text from a source or its server fit to show and to store: one short line, with nothing that a terminal would obey.
func Line(text string) string {
	const most = 300
	text = strings.TrimSpace(text)
	if len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "…"
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, text)
}
