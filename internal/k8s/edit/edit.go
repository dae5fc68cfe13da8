// Package edit holds what the commands that edit one object share with the rest of Landfall.
package edit

const (
	// Manager writes for set image, scale, restart and patch. It is no release's manager, so an edit shows as drift.
	Manager = "landfall-edit"
	// RestartedAtAnnotation is what kubectl and Landfall put on a pod template to restart its pods.
	RestartedAtAnnotation = "kubectl.kubernetes.io/restartedAt"
)
