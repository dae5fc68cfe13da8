// Package kinds is the one table of the built-in kinds that Landfall treats specially.
// Plurals, scopes and versions are not here: they come from the cluster's discovery.
package kinds

import "k8s.io/apimachinery/pkg/runtime/schema"

// API groups whose kinds are all treated alike.
const (
	AdmissionGroup = "admissionregistration.k8s.io"
	GatewayGroup   = "gateway.networking.k8s.io"
	RBACGroup      = "rbac.authorization.k8s.io"
)

// The kinds, under the names that Kubernetes gives them.
var (
	ConfigMap             = schema.GroupKind{Kind: "ConfigMap"}
	Event                 = schema.GroupKind{Kind: "Event"}
	LimitRange            = schema.GroupKind{Kind: "LimitRange"}
	Namespace             = schema.GroupKind{Kind: "Namespace"}
	Node                  = schema.GroupKind{Kind: "Node"}
	PersistentVolume      = schema.GroupKind{Kind: "PersistentVolume"}
	PersistentVolumeClaim = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	Pod                   = schema.GroupKind{Kind: "Pod"}
	PodTemplate           = schema.GroupKind{Kind: "PodTemplate"}
	ReplicationController = schema.GroupKind{Kind: "ReplicationController"}
	ResourceQuota         = schema.GroupKind{Kind: "ResourceQuota"}
	Secret                = schema.GroupKind{Kind: "Secret"}
	Service               = schema.GroupKind{Kind: "Service"}
	ServiceAccount        = schema.GroupKind{Kind: "ServiceAccount"}

	ControllerRevision = schema.GroupKind{Group: "apps", Kind: "ControllerRevision"}
	DaemonSet          = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	Deployment         = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	ReplicaSet         = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	StatefulSet        = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}

	CronJob = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	Job     = schema.GroupKind{Group: "batch", Kind: "Job"}

	GRPCRoute = schema.GroupKind{Group: GatewayGroup, Kind: "GRPCRoute"}
	HTTPRoute = schema.GroupKind{Group: GatewayGroup, Kind: "HTTPRoute"}

	ClusterRole        = schema.GroupKind{Group: RBACGroup, Kind: "ClusterRole"}
	ClusterRoleBinding = schema.GroupKind{Group: RBACGroup, Kind: "ClusterRoleBinding"}
	Role               = schema.GroupKind{Group: RBACGroup, Kind: "Role"}
	RoleBinding        = schema.GroupKind{Group: RBACGroup, Kind: "RoleBinding"}

	APIService               = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
	CustomResourceDefinition = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	HorizontalPodAutoscaler  = schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}
	Ingress                  = schema.GroupKind{Group: "networking.k8s.io", Kind: "Ingress"}
	NetworkPolicy            = schema.GroupKind{Group: "networking.k8s.io", Kind: "NetworkPolicy"}
	PodDisruptionBudget      = schema.GroupKind{Group: "policy", Kind: "PodDisruptionBudget"}
	Lease                    = schema.GroupKind{Group: "coordination.k8s.io", Kind: "Lease"}
	PriorityClass            = schema.GroupKind{Group: "scheduling.k8s.io", Kind: "PriorityClass"}
	RuntimeClass             = schema.GroupKind{Group: "node.k8s.io", Kind: "RuntimeClass"}
	StorageClass             = schema.GroupKind{Group: "storage.k8s.io", Kind: "StorageClass"}
)

// traits is one row of the table. A kind that has no row has none of them.
type traits struct {
	descendants []schema.GroupKind
	holdsData   bool
	ownsPods    bool
	rollsOut    bool
	usedByPods  bool
}

var table = map[schema.GroupKind]traits{
	Deployment:            {ownsPods: true, rollsOut: true, descendants: []schema.GroupKind{ReplicaSet, Pod}},
	DaemonSet:             {ownsPods: true, rollsOut: true, descendants: []schema.GroupKind{ControllerRevision, Pod}},
	StatefulSet:           {ownsPods: true, rollsOut: true, descendants: []schema.GroupKind{Pod}},
	ReplicaSet:            {ownsPods: true, descendants: []schema.GroupKind{Pod}},
	ReplicationController: {ownsPods: true, descendants: []schema.GroupKind{Pod}},
	Job:                   {ownsPods: true, descendants: []schema.GroupKind{Pod}},
	CronJob:               {ownsPods: true},

	ConfigMap:             {usedByPods: true},
	Secret:                {usedByPods: true},
	ServiceAccount:        {usedByPods: true},
	PriorityClass:         {usedByPods: true},
	RuntimeClass:          {usedByPods: true},
	PersistentVolumeClaim: {usedByPods: true, holdsData: true},

	PersistentVolume:         {holdsData: true},
	Namespace:                {holdsData: true},
	CustomResourceDefinition: {holdsData: true},
}

// Descendants returns the kinds below a workload that its health is judged by. The caller must not change the slice.
func Descendants(kind schema.GroupKind) []schema.GroupKind { return table[kind].descendants }

// RunsPods reports whether a kind is a pod, or is judged by its pods.
func RunsPods(kind schema.GroupKind) bool { return kind == Pod || table[kind].descendants != nil }

// OwnsPods reports whether deleting an object of the kind deletes pods too.
func OwnsPods(kind schema.GroupKind) bool { return table[kind].ownsPods }

// RollsOut reports whether the kind's controller keeps revisions, and replaces pods when their template changes.
func RollsOut(kind schema.GroupKind) bool { return table[kind].rollsOut }

// UsedByPods reports whether a pod's spec can name an object of the kind, which it then needs in order to start.
func UsedByPods(kind schema.GroupKind) bool { return table[kind].usedByPods }

// HoldsData reports whether deleting an object of the kind destroys data that no apply can bring back.
func HoldsData(kind schema.GroupKind) bool { return table[kind].holdsData }
