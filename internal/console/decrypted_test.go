package console

import (
	"fmt"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// The agent has no key. It knows the values from the records alone.
func TestNoDecryptedValueReachesTheBrowser(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	config := f.file("feed.yaml", fmt.Sprintf("watches: [{name: configmaps, kind: configmaps, namespaces: [%s]}]", f.namespace))
	s := f.agent(f.cluster.Kubeconfig(), "--config", config)
	c := s.signedIn(f.token(f.user("*", "*")))
	const fixtures = "../source/sops/testdata/"
	for _, name := range []string{"objects.yaml", "objects-next.yaml"} {
		f.run("env", "SOPS_AGE_KEY_FILE="+fixtures+"keys.txt", sandboxtest.Binary(f),
			"apply", "--release", "shop", "--wait=false", "-f", fixtures+"encrypted/"+name)
		c.await("/changes?kind=configmap", "configmap/settings")
	}
	settings := "/ConfigMap/" + f.namespace + "/settings"
	for path, proof := range map[string]string{
		s.release("shop") + "?object=" + settings:        "colour: </i>'[redacted]'",
		"/object?id=" + settings + "&object=" + settings: "colour: </i>'[redacted]'",
		s.release("shop") + "/history":                   "settings",
		"/changes?kind=configmap":                        "data.colour",
	} {
		if text := c.await(path, proof); strings.Contains(text, "mauve-harbour") || strings.Contains(text, "olive-meadow") {
			t.Errorf("%s shows a decrypted value", path)
		}
	}
}
