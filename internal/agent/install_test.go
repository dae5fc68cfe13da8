package agent_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/agent/agenttest"
	"github.com/landfall-dev/landfall/internal/image"
	"github.com/landfall-dev/landfall/internal/kustomize"
	"github.com/landfall-dev/landfall/internal/sandbox/sandboxtest"
	"github.com/landfall-dev/landfall/manifest"
)

// overlay returns a folder that builds on a copy of deploy/.
func overlay(t *testing.T, kustomization string) string {
	t.Helper()
	dir := filepath.Dir(writeFile(t, "kustomization.yaml", "resources: [deploy]\n"+kustomization))
	check(t, os.CopyFS(filepath.Join(dir, "deploy"), os.DirFS("../../deploy")))
	return dir
}

func TestTheImageInstallsAndRunsAJob(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	cluster.NeedKubelet(t)
	home, namespace := cluster.Namespace(t), cluster.Namespace(t)
	built, err := image.Build(sandboxtest.Binary(t), "")
	check(t, err)
	name, _ := strings.CutSuffix(cluster.PushImage(t, home+"/landfall:test", built), ":test")

	// The cluster is shared, so the names are the test's own. It has no provisioner, so the claim is given a volume.
	state := t.TempDir()
	check(t, os.Chmod(state, 0o777))
	cluster.Kubectl(t, fmt.Sprintf(`{"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": %q}, "spec": {"capacity": {"storage": "5Gi"},
		"accessModes": ["ReadWriteOnce"], "claimRef": {"namespace": %[1]q, "name": "landfall-state"}, "hostPath": {"path": %q}}}`, home, state), "create", "-f", "-")
	dir := overlay(t, fmt.Sprintf(`namespace: %s
images: [{name: landfall, newName: %q, newTag: test}]
patches:
- {target: {kind: ClusterRole.*}, patch: '[{"op": "replace", "path": "/metadata/name", "value": "%[1]s"}]'}
- {target: {kind: ClusterRoleBinding}, patch: '[{"op": "replace", "path": "/roleRef/name", "value": "%[1]s"}]'}
`, home, name))
	t.Cleanup(func() {
		cluster.Kubectl(t, "", "delete", "clusterrole,clusterrolebinding,pv", home, "--wait=false", "--ignore-not-found")
		cluster.Kubectl(t, "", "delete", "deployment", "landfall", "-n", home, "--cascade=foreground", "--ignore-not-found")
	})
	if got := landfall(t, nil, "apply", "-k", dir, "--kubeconfig", cluster.Kubeconfig(), "--timeout", "4m", "--patience", "1m"); got.Code != 0 {
		t.Fatalf("the install: %+v", got)
	}

	secret, err := cluster.Client().CoreV1().Secrets(home).Get(t.Context(), "landfall-agent-default-tls", metav1.GetOptions{})
	check(t, err)
	forward := agenttest.Start(t, nil, sandboxtest.Tool(t, "kubectl"), "--kubeconfig", cluster.Kubeconfig(), "-n", home, "port-forward", "--address", "127.0.0.1", "service/landfall", ":443")
	url := "https://" + regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(forward.Await(t, "Forwarding from"))
	env := []string{"LANDFALL_TOKEN=" + agenttest.NewAccount(t, cluster, namespace).Token, "LANDFALL_AGENT_CA=" + writeFile(t, "ca.pem", string(secret.Data["tls.crt"]))}
	web := writeFile(t, "web.json", agenttest.Deployment("lab/app:v1", 1, ""))
	if got := landfall(t, env, "apply", "-f", web, "-n", namespace, "--release", "shop", "--settle", "0s", "--agent", url); got.Code != 0 {
		t.Fatalf("the job: %+v", got)
	}
	got := landfall(t, env, "set", "image", "deploy/web", cluster.Registry()+"/lab/app:nope", "-n", namespace, "--rollback-on-failure", "--settle", "0s", "--agent", url)
	if got.Code != 1 || !strings.Contains(got.Stdout, "lab/app:nope") || !strings.Contains(got.Stdout, "↩") {
		t.Errorf("a job that fails and is rolled back: %+v", got)
	}
}

func TestTheComponentsBuildAloneAndTogether(t *testing.T) {
	t.Parallel()
	for components, want := range map[string]string{
		"users": `"groups"`, "nats": "LANDFALL_NATS_URL", "feed": `"name":"landfall-feed-`, "klovercloud": "--klovercloud-as",
		"feed users nats klovercloud": `"volumes":[{"configMap":{"name":"landfall-feed-`, "nats feed": `"volumes":[{"configMap":{"name":"landfall-feed-`,
	} {
		objects, err := kustomize.Build(overlay(t, "components: [deploy/components/"+strings.ReplaceAll(components, " ", ", deploy/components/")+"]\n"))
		check(t, err)
		check(t, manifest.Validate(objects))
		var all []byte
		for _, object := range objects {
			text, _ := object.MarshalJSON()
			all = append(all, text...)
		}
		if text := string(all); !strings.Contains(text, want) || strings.Contains(text, "landfall-state") == strings.Contains(components, "nats") {
			t.Errorf("%s: want %s in %s", components, want, text)
		}
	}
}
