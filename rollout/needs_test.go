package rollout

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestHasRoom(t *testing.T) {
	for _, test := range []struct {
		name, quota, wanted string
		want                bool
	}{
		{"full", "{spec: {hard: {pods: 2}}, status: {used: {pods: 2}}}", "{pods: 1}", false},
		{"an exact fit", "{spec: {hard: {cpu: 2}}, status: {used: {cpu: 1500m}}}", "{cpu: 500m}", true},
		{
			"one of two is short",
			"{spec: {hard: {cpu: 2, memory: 1Gi}}, status: {used: {cpu: 1, memory: 1000Mi}}}", "{cpu: 1, memory: 25Mi}", false,
		},
		{"raised, and not yet counted", "{spec: {hard: {pods: 3}}, status: {hard: {pods: 2}, used: {pods: 2}}}", "{pods: 1}", true},
		{"no longer limited", "{spec: {hard: {services: 0}}, status: {used: {pods: 9}}}", "{pods: 1}", true},
		{"never counted", "{spec: {hard: {pods: 1}}}", "{pods: 0}", true},
	} {
		var quota corev1.ResourceQuota
		var wanted corev1.ResourceList
		if yaml.Unmarshal([]byte(test.quota), &quota) != nil || yaml.Unmarshal([]byte(test.wanted), &wanted) != nil {
			t.Fatalf("%s: the fixture is not valid", test.name)
		}
		if got := hasRoom(&quota, wanted); got != test.want {
			t.Errorf("%s: room is %t, want %t", test.name, got, test.want)
		}
	}
}
