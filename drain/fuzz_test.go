package drain

import (
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/kube"
)

func FuzzCordonReasons(f *testing.F) {
	f.Add(`{"version":1,"reasons":["updating","manual"]}`, `{"f:spec":{"f:unschedulable":{}}}`)
	f.Add(`{"version":1,"reasons":[]}`, `{"f:spec":{"f:unschedulable":{}}}`)
	f.Add(`{"version":2,"reasons":["a"]}`, `{"f:metadata":{}}`)
	f.Fuzz(func(t *testing.T, annotation, fields string) {
		reasons, err := reasonsOf(&corev1.Node{Spec: corev1.NodeSpec{Unschedulable: true}, ObjectMeta: metav1.ObjectMeta{
			Annotations:   map[string]string{cordonAnnotation: annotation},
			ManagedFields: []metav1.ManagedFieldsEntry{{Manager: fieldManager, FieldsV1: metav1.NewFieldsV1(fields)}},
		}})
		// With no reason left, any uncordon would open the node.
		if len(reasons) == 0 && !errors.Is(err, kube.ErrInvalid) {
			t.Errorf("a cordoned node has no reason: %v", err)
		}
		if !strings.Contains(fields, "f:unschedulable") && !strings.Contains(fields, `\`) && (len(reasons) != 1 || reasons[0] != Manual) {
			t.Errorf("another tool's cordon has the reasons %q, %v", reasons, err)
		}
	})
}
