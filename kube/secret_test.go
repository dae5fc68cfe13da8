package kube_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// quotingPolicy has the server quote the new and stored value of a Secret that is labelled for it.
const quotingPolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: NS}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [secrets]}]
  validations:
  - expression: "false"
    messageExpression: "'saw ' + string(object.data.key) + ' for ' + string(oldObject.data.key)"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: NS-deny}
spec: {policyName: NS, validationActions: [Deny], matchResources: {objectSelector: {matchLabels: {NS: deny}}}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: NS-warn}
spec: {policyName: NS, validationActions: [Warn], matchResources: {objectSelector: {matchLabels: {NS: warn}}}}
`

func TestNoErrorOrWarningQuotesASecret(t *testing.T) {
	t.Parallel()
	sandbox, cluster := inOwnNamespace(t)
	const stored, sent, number = "stored-hunter2", "sent-hunter3", "73914682"
	encode := func(value string) string { return base64.StdEncoding.EncodeToString([]byte(value)) }
	quotes := func(text string) bool {
		return strings.Contains(text, "hunter") || strings.Contains(text, number) ||
			strings.Contains(text, encode(stored)) || strings.Contains(text, encode(sent))
	}
	sandboxtest.Must(kube.Create(t.Context(), cluster,
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "db"}, StringData: map[string]string{"key": stored}}, kube.WriteOptions{}))(t)
	policy := strings.ReplaceAll(quotingPolicy, "NS", cluster.Namespace())
	sandbox.Kubectl(t, policy, "apply", "-f", "-")
	t.Cleanup(func() { sandbox.Kubectl(t, policy, "delete", "-f", "-") })

	const head = `"apiVersion":"v1","kind":"Secret","metadata":{"name":"db","labels":{"NS":"MODE"}}`
	for _, c := range []struct {
		patchType   types.PatchType
		mode, patch string
	}{
		{types.ApplyPatchType, "off", `{` + head + `,"stringData":{"key":` + number + `}}`},
		{types.MergePatchType, "off", `{"stringData":{"other":"` + sent + `"},"tpye":"a"}`},
		{types.StrategicMergePatchType, "off", `{"data":{"other":"` + sent + `!"}}`},
		{types.JSONPatchType, "off", `[{"op":"add","path":"/tpye","value":"a"}]`},
		{types.ApplyPatchType, "deny", `{` + head + `,"stringData":{"key":"` + sent + `"}}`},
		{types.MergePatchType, "warn", `{` + head + `,"data":{"key":"` + encode(sent) + `"}}`},
		{types.JSONPatchType, "deny", `[{"op":"add","path":"/metadata/labels","value":{"NS":"MODE"}},` +
			`{"op":"add","path":"/data/key","value":"` + encode(sent) + `"}]`},
	} {
		patch := []byte(strings.NewReplacer(`"NS"`, `"`+cluster.Namespace()+`"`, "MODE", c.mode).Replace(c.patch))
		var unguarded string
		sandboxtest.Eventually(t, "the server to object", func() bool {
			request := cluster.REST().Patch(c.patchType).AbsPath("/api/v1/namespaces", cluster.Namespace(), "secrets/db").
				Param("dryRun", "All").Param("fieldManager", "test").Param("fieldValidation", "Strict").Body(patch)
			if c.patchType == types.ApplyPatchType {
				request.Param("force", "true")
			}
			answer := request.Do(t.Context())
			unguarded = fmt.Sprint(answer.Error(), answer.Warnings())
			return answer.Error() != nil || len(answer.Warnings()) > 0
		})
		said := ""
		_, err := kube.Patch[corev1.Secret](t.Context(), cluster, "", "db", c.patchType, patch,
			kube.WriteOptions{DryRun: true, Warn: func(text string) { said += text }})
		var status *apierrors.StatusError
		if errors.As(err, &status) {
			said += err.Error() + status.ErrStatus.String()
		}
		if quotes(said) || quotes(unguarded) && !strings.Contains(said, manifest.Redacted) ||
			(c.mode != "warn") != errors.Is(err, kube.ErrInvalid) {
			t.Errorf("%s:\nthe server said %s\nwe said %s", patch, unguarded, said)
		}
		if c.mode != "off" && !quotes(unguarded) {
			t.Errorf("the policy quoted nothing: %s", unguarded)
		}
	}
}
