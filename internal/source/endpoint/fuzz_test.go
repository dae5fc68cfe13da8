package endpoint

import (
	"strings"
	"testing"
)

func TestDisplay(t *testing.T) {
	for raw, want := range map[string]string{
		"https://example.com/a.git":               "",
		"git@example.com:a/b.git":                 "",
		"ssh://git@example.com:2222/a":            "",
		"file:///srv/a@b":                         "",
		"oci://example.com/a:v1@sha256:0123":      "",
		"https://token@example.com/a":             "https://example.com/a",
		"https://ada:p/w@d@example.com/a?token=x": "https://example.com/a",
		"https://example.com/a?token=x@y":         "https://…",
		"ssh://git:password@example.com/a":        "ssh://example.com/a",
		"ada:password@example.com:a":              "example.com:a",
		"token@example.com/a":                     "example.com/a",
		"oci://ada:pw@example.com/a@sha256:0123":  "oci://example.com/a@sha256:0123",
		"https://example.com/\x1b[2J":             "https://example.com/ [2J",
	} {
		if got := Display(raw); got != want && (want != "" || got != raw) {
			t.Errorf("%q is shown as %q", raw, got)
		}
	}
}

func FuzzDisplay(f *testing.F) {
	for _, seed := range []string{"", "/", "@", "?", "#", "://", "%", "@sha256:00"} {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		for _, scheme := range []string{"https://", "ssh://", "oci://"} {
			if shown := Display(scheme + "ada:" + before + "SECRET" + after + "@example.com/a"); strings.Contains(shown, "SECRET") {
				t.Errorf("the password is in %q", shown)
			}
		}
	})
}
