package terminal

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

func FuzzSanitize(f *testing.F) {
	for _, seed := range []string{"plain\té", "\x1b[2J\x1b]0;title\a", "\x9b31m\u009b31m", "a\r\nb\u202e\b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := Sanitize(text)
		steers := func(r rune) bool { return r < ' ' && r != '\t' || r >= 0x7f && r < 0xa0 || r >= 0x202a && r <= 0x202e }
		if !utf8.ValidString(got) || strings.ContainsFunc(got, steers) || ansi.Strip(got) != got || Sanitize(got) != got {
			t.Errorf("%q is printed as %q", text, got)
		}
	})
}
