package textfile

import (
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

func FuzzEncoding(f *testing.F) {
	for _, seed := range []string{"a: é\r\nb: 😀", "\xff\xfea\x00", "\x00\x00\x00a", "a: \xe9\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		text, damaged, err := Decode(raw)
		if err != nil {
			return
		}
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00") || !strings.HasSuffix(text, "\n") {
			t.Fatalf("got %q", text)
		}
		if !damaged && wideEncoding(raw) == nil {
			wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(raw)
			if got, damaged, err := Decode(wide); got != text || damaged || err != nil {
				t.Errorf("as UTF-16 it reads %q (damaged: %t, %v), not %q", got, damaged, err, text)
			}
		}
	})
}

func FuzzURLName(f *testing.F) {
	f.Add("", "/app.yaml")
	f.Add("/a#b?", ":8443/a@b")
	f.Fuzz(func(t *testing.T, password, rest string) {
		const secret = "s3cret"
		if strings.Contains(password+rest, secret) || strings.Contains(password, "@") {
			return
		}
		for _, address := range []string{
			"https://ci:" + password + secret + "@example.com" + rest,
			"https://example.com" + rest + "?token=" + secret,
		} {
			if name := URLName(address); strings.Contains(name, secret) {
				t.Errorf("%q is shown as %q", address, name)
			}
		}
	})
}
