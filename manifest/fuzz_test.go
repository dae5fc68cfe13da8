package manifest

import (
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func FuzzRedactor(f *testing.F) {
	f.Add("correct-horse", "denied: ", " is weak")
	f.Add("two\nlines \"quoted\" <é>\n", "x", "y")
	f.Add(strings.Repeat("token", 20), "[redacted", "]")
	f.Add("\xff\x00binary", `{"v":"`, `"}`)
	f.Fuzz(func(t *testing.T, value, before, after string) {
		// A short value goes only as a whole word, and one that overlaps the marker can be read into it.
		if len(strings.TrimSpace(value)) < wordLength || strings.ContainsAny(value, "[]") ||
			strings.Contains(Redacted, strings.TrimSpace(value)) {
			return
		}
		encoded, quoted := base64.StdEncoding.EncodeToString([]byte(value)), strconv.Quote(value)
		var redactor Redactor
		fields := map[string]any{"apiVersion": "v1", "kind": "Secret", "data": map[string]any{"key": encoded}}
		redactor.Add(&unstructured.Unstructured{Object: fields})
		for _, form := range []string{value, encoded, quoted[1 : len(quoted)-1], url.QueryEscape(value), hex.EncodeToString([]byte(value))} {
			if got := redactor.Text(before + form + after); strings.Contains(got, form) {
				t.Errorf("%q survives in %q", form, got)
			}
		}
	})
}

func FuzzID(f *testing.F) {
	for _, seed := range []string{"apps/Deployment/shop/web", "/Namespace//shop", "/Role/a/b/c", "///", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var id ID
		if id.UnmarshalText([]byte(text)) != nil {
			return
		}
		if again, err := id.MarshalText(); err != nil || string(again) != text {
			t.Errorf("%q came back as %q, %v", text, again, err)
		}
	})
}
