package jobend

import (
	"github.com/tidwall/gjson"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

// HasEnded reports whether a live Job or Pod, given as JSON, has completed or failed.
func HasEnded(live []byte) bool {
	status := gjson.GetBytes(live, "status")
	isTrue := func(condition batchv1.JobConditionType) bool {
		return status.Get(`conditions.#(type=="`+string(condition)+`").status`).Str == string(corev1.ConditionTrue)
	}
	phase := corev1.PodPhase(status.Get("phase").Str)
	return phase == corev1.PodSucceeded || phase == corev1.PodFailed || isTrue(batchv1.JobComplete) || isTrue(batchv1.JobFailed)
}
