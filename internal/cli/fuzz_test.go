package cli

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

func FuzzInert(f *testing.F) {
	for _, seed := range []string{"plain\té", "\x1b[2J\x1b]0;title\a", "\x9b31m\u009b31m", "a\r\nb\u202e\b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := inert(text)
		steers := func(r rune) bool { return r < ' ' && r != '\t' || r >= 0x7f && r < 0xa0 || r >= 0x202a && r <= 0x202e }
		if !utf8.ValidString(got) || strings.ContainsFunc(got, steers) || ansi.Strip(got) != got || inert(got) != got {
			t.Errorf("%q is printed as %q", text, got)
		}
	})
}

func FuzzImageArguments(f *testing.F) {
	for _, seed := range []string{"deploy/web app=shop/web:2 *=a@sha256:0", "deployment web a b", "deployment web", "a/b =c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, " ")
		if len(args) < 2 { // the command refuses that
			return
		}
		images, name, err := parseImages(args)
		if err != nil {
			return
		}
		again := slices.Clone(name)
		for _, image := range images {
			again = append(again, strings.TrimPrefix(image.Container+"="+image.Image, "="))
		}
		if len(images) == 0 || !slices.Equal(again, args) {
			t.Errorf("%q is read as %q", args, again)
		}
	})
}
