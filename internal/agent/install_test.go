package agent_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/source/kustomize"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/gitserver"
	"github.com/landfall-dev/landfall/test/env/image"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// overlay returns a folder that builds on a copy of deploy/.
func overlay(t *testing.T, kustomization string) string {
	t.Helper()
	dir := filepath.Dir(writeFile(t, "kustomization.yaml", "resources: [deploy]\n"+kustomization))
	check(t, os.CopyFS(filepath.Join(dir, "deploy"), os.DirFS("../../deploy")))
	return dir
}

// renamed gives an install names of its own, since the cluster is shared.
func renamed(namespace string) string {
	return fmt.Sprintf(`namespace: %s
patches:
- {target: {kind: ClusterRole.*}, patch: '[{"op": "replace", "path": "/metadata/name", "value": "%[1]s"}]'}
- {target: {kind: ClusterRoleBinding}, patch: '[{"op": "replace", "path": "/roleRef/name", "value": "%[1]s"}]'}
`, namespace)
}

func TestTheImageInstallsAndRunsAJob(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	cluster.NeedKubelet(t)
	home, namespace := cluster.Namespace(t), cluster.Namespace(t)
	built, err := image.Build(sandboxtest.Binary(t), "")
	check(t, err)
	name, _ := strings.CutSuffix(cluster.PushImage(t, home+"/landfall:test", built), ":test")

	dir := overlay(t, renamed(home)+fmt.Sprintf("images: [{name: landfall, newName: %q, newTag: test}]\n", name))
	t.Cleanup(func() {
		cluster.Kubectl(t, "", "delete", "clusterrole,clusterrolebinding", home, "--wait=false", "--ignore-not-found")
		cluster.Kubectl(t, "", "delete", "deployment", "landfall", "-n", home, "--cascade=foreground", "--ignore-not-found")
	})
	got := landfall(t, nil, "apply", "-k", dir, "--kubeconfig", cluster.Kubeconfig(), "--timeout", "4m", "--patience", "1m")
	if got.Code != 0 {
		t.Fatalf("the install: %+v", got)
	}

	secret, err := cluster.Client().CoreV1().Secrets(home).Get(t.Context(), "landfall-agent-default-tls", metav1.GetOptions{})
	check(t, err)
	forward := agenttest.Start(t, nil, sandboxtest.Tool(t, "kubectl"), "--kubeconfig", cluster.Kubeconfig(), "-n", home,
		"port-forward", "--address", "127.0.0.1", "service/landfall", ":443")
	url := "https://" + regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(forward.Await(t, "Forwarding from"))
	env := []string{
		"LANDFALL_TOKEN=" + agenttest.NewAccount(t, cluster, namespace).Token,
		"LANDFALL_AGENT_CA=" + writeFile(t, "ca.pem", string(secret.Data["tls.crt"])),
	}
	web := writeFile(t, "web.json", agenttest.Deployment("lab/app:v1", 1, ""))
	if got := landfall(t, env, "apply", "-f", web, "-n", namespace, "--release", "shop", "--settle", "0s", "--agent", url); got.Code != 0 {
		t.Fatalf("the job: %+v", got)
	}
	got = landfall(t, env, "set", "image", "deploy/web", cluster.Registry()+"/lab/app:nope", "-n", namespace,
		"--rollback-on-failure", "--settle", "0s", "--agent", url)
	if got.Code != 1 || !strings.Contains(got.Stdout, "lab/app:nope") || !strings.Contains(got.Stdout, "↩") {
		t.Errorf("a job that fails and is rolled back: %+v", got)
	}
}

func TestTheComponentsBuildAloneAndTogether(t *testing.T) {
	// This test is not parallel: a build replaces http.DefaultTransport, which the other tests use.
	for components, want := range map[string]string{
		"users": `"groups"`, "nats": "LANDFALL_NATS_URL", "feed": `"name":"landfall-feed-`, "klovercloud": "--klovercloud-as",
		"sync nats":                   `"name":"landfall-syncs-`,
		"feed users nats klovercloud": `"volumes":[{"emptyDir":{},"name":"tmp"},{"configMap":{"name":"landfall-feed-`,
		"nats feed":                   `"volumes":[{"emptyDir":{},"name":"tmp"},{"configMap":{"name":"landfall-feed-`,
	} {
		paths := "deploy/components/" + strings.ReplaceAll(components, " ", ", deploy/components/")
		objects, err := kustomize.Build(overlay(t, "components: ["+paths+"]\n"))
		check(t, err)
		check(t, manifest.Validate(objects))
		var all []byte
		for _, object := range objects {
			text, _ := object.MarshalJSON()
			all = append(all, text...)
		}
		text := string(all)
		if !strings.Contains(text, want) || strings.Contains(text, "landfall-state") == strings.Contains(components, "nats") {
			t.Errorf("%s: want %s in %s", components, want, text)
		}
	}
}

func TestTheComponentsGrantEnoughAndNothingIsDoneInTheAgentsName(t *testing.T) {
	cluster := sandboxtest.Shared(t)
	home, namespace := cluster.Namespace(t), cluster.Namespace(t)
	objects, err := kustomize.Build(overlay(t,
		renamed(home)+"components: [deploy/components/nats, deploy/components/users, deploy/components/feed]\n"))
	check(t, err)
	t.Parallel() // Only now, since a build replaces http.DefaultTransport, which the other tests use.
	var rights []byte
	var roles []rbacv1.Role
	for _, object := range objects {
		if kind := object.GetKind(); strings.Contains(kind, "Role") || kind == "ServiceAccount" {
			text, _ := object.MarshalJSON()
			rights = append(rights, text...)
			var role rbacv1.Role // the other kinds have no rules
			check(t, json.Unmarshal(text, &role))
			roles = append(roles, role)
		}
	}
	t.Cleanup(func() { cluster.Kubectl(t, "", "delete", "clusterrole,clusterrolebinding", home, "--ignore-not-found") })
	cluster.Kubectl(t, string(rights), "create", "-f", "-")
	cluster.Kubectl(t, "", "create", "rolebinding", "admin", "-n", namespace, "--clusterrole=cluster-admin", "--user=admin")
	cluster.AwaitPermission(t, "admin", namespace,
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"patch"}})
	for _, role := range roles {
		for _, rule := range role.Rules {
			cluster.AwaitPermission(t, "system:serviceaccount:"+home+":landfall", role.Namespace, rule)
		}
	}
	config := cluster.Config()
	config.BearerToken = agenttest.Account{Namespace: home, Name: "landfall"}.TokenFor(t, cluster)
	kubeconfig := sandboxtest.WriteKubeconfig(t, config)

	git, synced := gitserver.Start(t, gitserver.Options{}), cluster.Namespace(t)
	git.Commit(map[string]string{"landfall.yaml": "releases: {web: {files: [conf.yaml]}}", "conf.yaml": agenttest.ConfigMap("conf", 1)})
	grantSyncRights(t, cluster, synced)
	feed := sandboxtest.Must(os.ReadFile("../../deploy/components/feed/feed.yaml"))(t)
	file := writeFile(t, "config.yaml", fmt.Sprintf("%ssyncs: [{name: shop, url: %q, serviceAccount: %s/deployer}]", feed, git.URL, synced))

	agent := agenttest.StartAgent(t, cluster, home, nil, "--kubeconfig", kubeconfig, "--audience=",
		"--nats", agenttest.StartNATS(t, ""), "--config", file)
	agent.Await(t, "running the feed")
	awaitValue(t, cluster, synced, "1")
	api{t, agent.URL, cluster.Config().BearerToken}.succeed(applying(namespace, "", agenttest.ConfigMap("conf", 1)))
	if output := agent.Output(); strings.Contains(output, "forbidden") {
		t.Errorf("the agent lacks a right: %s", output)
	}
	conf := writeFile(t, "conf.yaml", agenttest.ConfigMap("conf", 2))
	if got := landfall(t, nil, "apply", "-f", conf, "-n", namespace, "--kubeconfig", kubeconfig); got.Code != 4 {
		t.Errorf("the agent's own account can deploy: %+v", got)
	}
}

func TestTLSFromFilesIsReadAgainWhenRenewed(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	namespace, dir := cluster.Namespace(t), t.TempDir()
	// The certificates are those that an agent makes for itself.
	issue := func(name string) (root string) {
		agenttest.StartAgent(t, cluster, namespace, nil, "--state", t.TempDir(), "--cluster", name, "--tls-name", name+".example.com").Kill()
		secret, err := cluster.Client().CoreV1().Secrets(namespace).Get(t.Context(), "landfall-agent-"+name+"-tls", metav1.GetOptions{})
		check(t, err)
		for file, content := range secret.Data {
			check(t, os.WriteFile(filepath.Join(dir, file), content, 0o600))
		}
		return writeFile(t, "ca.pem", string(secret.Data["tls.crt"]))
	}
	first := issue("first")
	agent := agenttest.StartAgent(t, cluster, namespace, nil, "--state", t.TempDir(),
		"--tls-cert", filepath.Join(dir, "tls.crt"), "--tls-key", filepath.Join(dir, "tls.key"))
	env := []string{"LANDFALL_TOKEN=" + agenttest.NewAccount(t, cluster, namespace).Token}
	conf := writeFile(t, "conf.yaml", agenttest.ConfigMap("conf", 1))
	apply := func(root string) printed {
		return landfall(t, env, "apply", "-f", conf, "-n", namespace, "--agent", agent.URL, "--agent-ca", root)
	}
	if got := apply(first); got.Code != 0 {
		t.Fatalf("got %+v", got)
	}
	second := issue("second")
	sandboxtest.Eventually(t, "the new certificate to be served", func() bool { return apply(second).Code == 0 })
	if got := apply(first); got.Code != 4 || !strings.Contains(got.Stderr, "--agent-ca") {
		t.Errorf("with the old certificate: %+v", got)
	}
}
