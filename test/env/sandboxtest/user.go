package sandboxtest

import (
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// User returns the configuration of a new ServiceAccount that may do only what the rules allow, in that namespace.
func (c *Cluster) User(t testing.TB, namespace string, rules ...rbacv1.PolicyRule) *rest.Config {
	t.Helper()
	ctx := t.Context()
	create := metav1.CreateOptions{}
	meta := metav1.ObjectMeta{Name: uniqueName(), Namespace: namespace}
	accounts := c.client.CoreV1().ServiceAccounts(namespace)
	_, err := accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: meta}, create)
	check(t, err)
	_, err = c.client.RbacV1().Roles(namespace).Create(ctx, &rbacv1.Role{ObjectMeta: meta, Rules: rules}, create)
	check(t, err)
	_, err = c.client.RbacV1().RoleBindings(namespace).Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: meta,
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: meta.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: meta.Name, Namespace: namespace}},
	}, create)
	check(t, err)
	token, err := accounts.CreateToken(ctx, meta.Name, &authenticationv1.TokenRequest{}, create)
	check(t, err)
	if len(rules) > 0 {
		c.AwaitPermission(t, "system:serviceaccount:"+namespace+":"+meta.Name, namespace, rules[0])
	}
	config := c.Config()
	config.BearerToken = token.Status.Token
	return config
}

// AwaitPermission waits for the authorizer, which learns of each kind of role and binding through a watch of its own.
func (c *Cluster) AwaitPermission(t testing.TB, user, namespace string, rule rbacv1.PolicyRule) {
	t.Helper()
	resource, subresource, _ := strings.Cut(rule.Resources[0], "/")
	request := &authorizationv1.ResourceAttributes{
		Namespace: namespace, Verb: rule.Verbs[0], Group: rule.APIGroups[0], Resource: resource, Subresource: subresource,
	}
	if len(rule.ResourceNames) > 0 {
		request.Name = rule.ResourceNames[0]
	}
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: request}}
	Eventually(t, "the new role to take effect", func() bool {
		answer, err := c.client.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), review, metav1.CreateOptions{})
		check(t, err)
		return answer.Status.Allowed
	})
}
