package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func (s shell) write(content string) string {
	path := filepath.Join(s.TempDir(), "input.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		s.Fatal(err)
	}
	return path
}

// deployWeb returns the file of a Deployment that it has made, whose pod is on the first of two simulated nodes.
func (s shell) deployWeb() (file string, nodes []string) {
	nodes, place := s.sandbox.SimulatedNodes(s, 2)
	pod := corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "lab/app:v1"}}}
	place(&pod)
	file = s.write("apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {selector: {matchLabels: {app: web}}, " +
		"template: {metadata: {labels: {app: web}}, spec: " + string(sandboxtest.Must(json.Marshal(pod))(s)) + "}}")
	s.kubectl("cordon", nodes[1])
	s.kubectl("apply -f", file)
	s.expect(0, "", "wait deploy/web --settle 0")
	s.kubectl("uncordon", nodes[1])
	return file, nodes
}

func TestWorkloadCommands(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	file, _ := s.deployWeb()

	s.expect(0, "deployment/web configured.*healthy", "set image deployment web app=lab/app:v2 --settle 0")
	s.expect(2, "it has: app", "set image deploy/web db=lab/app:v2")
	s.expect(0, `"verdict": "healthy",\s+"revision": 1`, "rollback deploy/web --settle 0 -o json")
	s.expect(0, `pod/web-.* deleted.*gone after`, "delete pods -l app=web")
	s.expect(0, `"verdict": "unknown"`, "restart deploy/web --wait=false -o json")
	s.expect(2, "replicas", "scale deploy/web")
	s.expect(1, "not found", "scale deploy/none --replicas 1")
	s.expect(0, "healthy", "scale deploy/web --replicas 2 --settle 0")
	encoder := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	utf16 := sandboxtest.Must(encoder.String("spec:\r\n  template: {spec: {serviceAccountName: none}}\r\n"))(t)
	s.expect(1, `serviceaccount "none".*rolled deployment/web back to revision 4; healthy`,
		"patch deploy/web --patience 0 --settle 0 --rollback-on-failure --patch-file", s.write(utf16))
	if got := s.kubectl("get deploy/web -o", "jsonpath={.spec.replicas} {..image} {..serviceAccountName}"); got != "2 lab/app:v1 " {
		t.Errorf("the Deployment has %q", got)
	}

	s.expect(2, "not empty", "delete deploy -l", "")
	s.expect(2, "one kind at a time", "delete all -l app=web")
	s.expect(0, "dry run", "delete --dry-run=server -f", file)
	s.expect(0, "deployment/web deleted", "delete -f", file)
	s.expect(0, "no such kind.*already gone", "delete deploy/web nosuchkind/a")
	if left := s.kubectl("get deploy,rs,pods -o name"); left != "" {
		t.Errorf("left over: %s", left)
	}
}

func TestNodeCommands(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	_, nodes := s.deployWeb()
	s.kubectl("create pdb strict --selector app=web --min-available 1")
	s.kubectl("wait pdb/strict --timeout 3m --for", "jsonpath={.status.currentHealthy}=1")

	s.expect(2, "by name or with -l", "drain")
	s.expect(1, "blocked +"+s.namespace+"/web-.*budget strict.*nothing was changed", "drain --dry-run", nodes[0])
	drained := s.expect(0, "pod/web-.*deleted",
		"drain --surge --ignore-daemonsets --reason updating --timeout 0 -o json -l", corev1.LabelHostname+"="+nodes[0])
	if got := gjson.Get(drained, "[verdict,nodes.0.cordoned,nodes.0.pods.#.state]").Raw; got != `["healthy",true,["gone"]]` {
		t.Errorf("got %s", drained)
	}
	s.expect(0, `cordoned \(updating, rebooting\)`, "cordon --reason rebooting", "node/"+nodes[0])
	s.expect(1, "still cordoned.*--reason", "uncordon", nodes[0])
	s.expect(0, `still cordoned \(rebooting\)`, "uncordon --reason updating", nodes[0])
	s.expect(0, " uncordoned", "uncordon --all-reasons", nodes[0])
}
