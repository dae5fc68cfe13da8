package release

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// stage orders the writes. Those of one stage run in parallel.
type stage int

const (
	stageFoundation stage = iota // Namespaces and CRDs
	stageConfig                  // what pods need, and built-in kinds that are not listed
	stageBindings                // what needs something from stageConfig to be there
	stageWorkloads               // and custom resources
	stageHooks                   // these would block requests while their servers start
	stageLate                    // what has to wait for a workload of the same input
	stageCount
)

const rbacGroup = "rbac.authorization.k8s.io"

var (
	namespaceKind   = schema.GroupKind{Kind: "Namespace"}
	configMapKind   = schema.GroupKind{Kind: "ConfigMap"}
	secretKind      = schema.GroupKind{Kind: "Secret"}
	podKind         = schema.GroupKind{Kind: "Pod"}
	claimKind       = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	volumeKind      = schema.GroupKind{Kind: "PersistentVolume"}
	quotaKind       = schema.GroupKind{Kind: "ResourceQuota"}
	deploymentKind  = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	statefulSetKind = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	daemonSetKind   = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	jobKind         = schema.GroupKind{Group: "batch", Kind: "Job"}
	autoscalerKind  = schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}
	crdKind         = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	apiServiceKind  = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}

	replicaSetKind            = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	replicationControllerKind = schema.GroupKind{Kind: "ReplicationController"}
)

var stageOfKind = map[schema.GroupKind]stage{
	namespaceKind: stageFoundation,
	crdKind:       stageFoundation,

	{Group: rbacGroup, Kind: "RoleBinding"}:        stageBindings,
	{Group: rbacGroup, Kind: "ClusterRoleBinding"}: stageBindings,
	{Group: "networking.k8s.io", Kind: "Ingress"}:  stageBindings,
	claimKind: stageBindings,

	podKind:                             stageWorkloads,
	deploymentKind:                      stageWorkloads,
	statefulSetKind:                     stageWorkloads,
	daemonSetKind:                       stageWorkloads,
	jobKind:                             stageWorkloads,
	{Kind: "ReplicationController"}:     stageWorkloads,
	{Group: "apps", Kind: "ReplicaSet"}: stageWorkloads,
	{Group: "batch", Kind: "CronJob"}:   stageWorkloads,

	// An autoscaler that finds no target waits a whole period before it looks again.
	autoscalerKind: stageHooks,
	apiServiceKind: stageHooks,
}

func stageOf(kind schema.GroupKind) stage {
	if listed, ok := stageOfKind[kind]; ok {
		return listed
	}
	switch {
	case kind.Group == "admissionregistration.k8s.io":
		return stageHooks
	case scheme.Scheme.IsGroupRegistered(kind.Group):
		return stageConfig
	default:
		return stageWorkloads
	}
}

func (it *item) firstStage() stage {
	// The token controller deletes a token whose ServiceAccount it cannot find.
	if it.is(secretKind) && it.get("type").Str == string(corev1.SecretTypeServiceAccountToken) {
		return stageBindings
	}
	return stageOf(it.id.GroupKind())
}

// holdsData reports whether deleting an object of the kind destroys what no apply can bring back.
func holdsData(kind schema.GroupKind) bool {
	return kind == claimKind || kind == volumeKind || kind == namespaceKind || kind == crdKind
}
