package podspec

import "k8s.io/apimachinery/pkg/runtime/schema"

// TemplatePath is where a built-in kind keeps its pod template, followed by the given fields. It is nil for other kinds.
func TemplatePath(kind schema.GroupKind, fields ...string) []string {
	switch kind.String() {
	case "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps", "Job.batch", "ReplicationController":
		return append([]string{"spec", "template"}, fields...)
	case "CronJob.batch":
		return append([]string{"spec", "jobTemplate", "spec", "template"}, fields...)
	}
	return nil
}
