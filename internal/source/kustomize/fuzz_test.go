package kustomize

import (
	"strings"
	"testing"
)

func FuzzMessage(f *testing.F) {
	f.Add("accumulating resources: ", "", ": expected key=value")
	f.Add("unmarshal errors:\n  line 3: ", "a b", "]")
	f.Fuzz(func(t *testing.T, before, inside, after string) {
		const secret = "s3cret"
		// A dumped identity gives up its kind and name, which are no secret.
		if text := before + inside + after; strings.Contains(text, secret) || strings.Contains(text, "resid") || strings.Contains(text, "://") {
			return
		}
		for _, opening := range []string{"map[", `{"`, "literal sources ", "\napiVersion: ", "cannot unmarshal !!str `"} {
			if got := withoutValues(before + opening + inside + secret + after); strings.Contains(got, secret) {
				t.Errorf("got %q", got)
			}
		}
	})
}
