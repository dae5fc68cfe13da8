package sandbox

import (
	"context"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// KwokUser is who the simulated nodes act as.
const KwokUser = "kwok"

func (c *controlPlane) startKwok(ctx context.Context) error {
	config := c.config()
	kubeconfig := c.path("kwok.kubeconfig")
	config.Impersonate = rest.ImpersonationConfig{UserName: KwokUser, Groups: []string{"system:masters"}}
	if err := WriteKubeconfig(kubeconfig, config); err != nil {
		return err
	}
	if err := c.spareNamesakes(ctx); err != nil {
		return err
	}
	flags := []string{
		"--kubeconfig=" + kubeconfig,
		"--manage-all-nodes=false",
		"--manage-nodes-with-annotation-selector=" + KwokAnnotation + "=fake",
		"--cidr=10.128.0.0/14",
		"--node-lease-duration-seconds=200",
	}
	for _, stage := range c.Programs.KwokStages {
		flags = append(flags, "--config="+stage)
	}
	_, err := c.run("kwok", c.Programs.Kwok, flags...)
	return err
}

// spareNamesakes installs a policy that lets kwok delete only pods that are terminating. A kubelet deletes a pod by
// UID, but kwok deletes by name, so a late request could otherwise delete a new pod of the same name.
func (c *controlPlane) spareNamesakes(ctx context.Context) error {
	meta := metav1.ObjectMeta{Name: "sandbox-spares-namesakes"}
	client := c.api.AdmissionregistrationV1()
	deletions := admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{admissionv1.Delete},
		Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
	}
	_, err := client.ValidatingAdmissionPolicies().Create(ctx, &admissionv1.ValidatingAdmissionPolicy{
		ObjectMeta: meta,
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: deletions}}},
			MatchConditions:  []admissionv1.MatchCondition{{Name: "kwok", Expression: "request.userInfo.username == '" + KwokUser + "'"}},
			Validations: []admissionv1.Validation{
				{Expression: "has(oldObject.metadata.deletionTimestamp)", Message: "this pod is not terminating"},
			},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	_, err = client.ValidatingAdmissionPolicyBindings().Create(ctx, &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: meta,
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName: meta.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		},
	}, metav1.CreateOptions{})
	return err
}
