// Package agenttest gives the agent's tests their callers, NATS servers and agent processes.
package agenttest

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// Account is a ServiceAccount that may do anything in its namespace, by a RoleBinding of its name, and nothing elsewhere.
type Account struct {
	Namespace, Name, User string
	// Token is made for the agent's audience.
	Token string
}

// Check fails the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// NewAccount returns once the account's role has taken effect.
func NewAccount(t testing.TB, cluster *sandboxtest.Cluster, namespace string) Account {
	t.Helper()
	ctx := t.Context()
	client := cluster.Client()
	create := metav1.CreateOptions{}
	meta := metav1.ObjectMeta{Name: "ci-" + strings.ToLower(rand.Text()[:6]), Namespace: namespace}
	account := Account{Namespace: namespace, Name: meta.Name, User: "system:serviceaccount:" + namespace + ":" + meta.Name}
	_, err := client.CoreV1().ServiceAccounts(namespace).Create(ctx, &corev1.ServiceAccount{ObjectMeta: meta}, create)
	Check(t, err)
	_, err = client.RbacV1().RoleBindings(namespace).Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: meta.Name, Namespace: namespace}},
	}, create)
	Check(t, err)
	account.Token = account.TokenFor(t, cluster, access.DefaultAudience)
	patchConfigMaps := rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"patch"}}
	cluster.AwaitPermission(t, account.User, namespace, patchConfigMaps)
	return account
}

// TokenFor returns a token for the audiences, or with none for the API server.
func (a Account) TokenFor(t testing.TB, cluster *sandboxtest.Cluster, audiences ...string) string {
	t.Helper()
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences}}
	token, err := cluster.Client().CoreV1().ServiceAccounts(a.Namespace).CreateToken(t.Context(), a.Name, request, metav1.CreateOptions{})
	Check(t, err)
	return token.Status.Token
}

// Connect returns the administrator's connection.
func Connect(t testing.TB, cluster *sandboxtest.Cluster, namespace string) *kube.Cluster {
	t.Helper()
	connection, err := kube.ConnectContext(t.Context(), cluster.Config())
	Check(t, err)
	t.Cleanup(connection.Close)
	return connection.InNamespace(namespace)
}

// ConfigMap returns a manifest with one value, under the key "value".
func ConfigMap(name string, value any) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\ndata:\n  value: %q\n", name, fmt.Sprint(value))
}

// ValueOf returns the value of a ConfigMap, or "" if there is none.
func ValueOf(t testing.TB, cluster *sandboxtest.Cluster, namespace, name string) string {
	t.Helper()
	list, err := cluster.Client().CoreV1().ConfigMaps(namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=" + name})
	Check(t, err)
	if len(list.Items) == 0 {
		return ""
	}
	return list.Items[0].Data["value"]
}

// Deployment returns a manifest of the Deployment web, with one container named app. more is added to its pod's spec.
func Deployment(image string, replicas int, more string) string {
	return fmt.Sprintf(`{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "labels": {"own": "label"}},
"spec": {"replicas": %d, "selector": {"matchLabels": {"app": "web"}}, "template": {"metadata": {"labels": {"app": "web"}},
			"spec": {%s "terminationGracePeriodSeconds": 0, "containers": [{"name": "app", "image": %q, "command": ["sleep", "3600"]}]}}}}`,
		replicas, more, image)
}

// Unschedulable keeps a Deployment's pods pending, so that each rollout of it lasts until its timeout.
const Unschedulable = `"nodeSelector": {"landfall.dev/no-node": "has-this"},`
