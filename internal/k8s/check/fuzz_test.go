package check

import (
	"net/url"
	"path"
	"strings"
	"testing"
)

// FuzzURL holds that no accepted URL leads out of the proxy path that it is put under.
func FuzzURL(f *testing.F) {
	for _, seed := range []string{"http://web/healthz", "http://web//..%2f", "https://web.shop:1/a/./b?x=../..", "http://web/%2e%2e"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Parse(Spec{HTTP: text})
		if err != nil {
			return
		}
		sent, err := url.Parse("https://server/pods/web/proxy/" + strings.TrimPrefix(c.url.RequestURI(), "/"))
		if err != nil || sent.Host != "server" || !strings.HasPrefix(path.Clean(sent.Path)+"/", "/pods/web/proxy/") {
			t.Errorf("%q is sent as %v: %v", text, sent, err)
		}
	})
}
