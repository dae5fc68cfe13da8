package confined

import (
	"path"
	"strings"
	"testing"
)

var paths = map[string]bool{
	"/version": true, "/api": true, "/apis": true, "/api/v1": true, "/apis/apps/v1": true,
	"/api/v1/namespaces": true, "/api/v1/namespaces/shop": true, "/api/v1/nodes/a": true,
	"/api/v1/namespaces/shop/secrets": true, "/apis/apps/v1/namespaces/shop/deployments/proxy": true,

	"": false, "/": false, "api/v1": false, "/metrics": false, "/logs/a": false, "/version/a": false, "/apis/../metrics": false,
	"/api/v1//pods": false, "/api/v1/watch/pods": false, "/api/v1/nodes/a/proxy": false, "/api/v1/nodes/a%2Fproxy": false,
	"/api/v1/namespaces/shop/services/web/proxy": false, "/api/v1/namespaces/shop/pods/web/exec": false,
}

func TestOnlyObjectsAndDiscoveryAreRead(t *testing.T) {
	for path, want := range paths {
		if isPlainRead(path) != want {
			t.Errorf("%q: want %t", path, want)
		}
	}
}

func FuzzIsPlainRead(f *testing.F) {
	for seed := range paths {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !isPlainRead(text) {
			return
		}
		if text != path.Clean(text) || strings.Contains(text, "%") {
			t.Errorf("%q may mean another path to the server", text)
		}
		if isPlainRead(text+"/resource/name/proxy") && strings.Count(text, "/") > 2 && !strings.Contains(text, "/namespaces") {
			t.Errorf("a subresource below %q is read", text)
		}
	})
}
