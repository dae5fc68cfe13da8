package graph_test

import (
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestCommands(t *testing.T) {
	f := newFixture(t)
	f.install("shop", configMap("secret-driver"))
	f.apply("shop", configMap("landfall"))
	f.driver = "configmap"
	f.install("shop", configMap("configmap-driver"))
	f.kubectl("", "delete", "configmap", "secret-driver")
	f.kubectl("", "label", "configmap", "landfall", "by=hand")
	for _, c := range []struct {
		args string
		code int
		want string
	}{
		{"status shop", 2, "choose with --tool landfall or --helm-driver secret or --helm-driver configmap"},
		{"history shop --tool helm", 2, "choose with --helm-driver secret or --helm-driver configmap"},
		{"history shop --helm-driver secret", 0, "small-0.1.0"},
		{"history shop --tool landfall -o json", 0, `"status": "applied"`},
		{"status shop --tool landfall --drift", 0, `configmap/landfall metadata.labels.by: added "hand" (by kubectl-label, `},
		{"status shop --helm-driver configmap -o mermaid", 0, `n0["✓ configmap/configmap-driver"]`},
		{"status shop --helm-driver secret", 1, "✗ configmap/secret-driver  missing"},
		{"status shop --helm-driver secret -o json", 1, `"health": "missing"`},
		{"status configmap landfall", 0, "✓ configmap/landfall: healthy"},
		{"status cm/absent", 1, "does not exist"},
		{"status cm/landfall --as nobody", 4, "you may not list this kind"},
		{"status cm/landfall --drift", 2, "are for a release"},
		{"status absent", 1, `there is no release "absent"`},
		{"status a,b=c", 2, "cannot be the name of a release"},
		{"status shop --tool kapp", 2, "want landfall, or helm"},
		{"list", 0, "configmap/secret-driver: Missing"},
	} {
		if output, code := f.run(sandboxtest.Binary(t), strings.Fields(c.args)...); code != c.code || !strings.Contains(output, c.want) {
			t.Errorf("%s: exit %d, want %d and %q in:\n%s", c.args, code, c.code, c.want, output)
		}
	}
}
