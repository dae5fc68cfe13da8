// Package routing says where a Service, an Ingress or a Gateway API route leads. It does no I/O.
//
// A Service's endpoints are worked out from its spec and its pods, by the rules of the EndpointSlice controller.
// The slices themselves would not do: they come later, and list a pod as ready even if it lacks the Service's port.
package routing

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/landfall-dev/landfall/internal/k8s/podspec"
)

// The reasons of the problems of Services and routes.
const (
	ReasonNoEndpoints       = "NoEndpoints"
	ReasonUnknownTargetPort = "UnknownTargetPort"
	ReasonUndeclaredPort    = "UndeclaredPort"
	ReasonNoPods            = "NoPods"
	ReasonMissingBackend    = "MissingBackend"
)

// IsReason reports whether a problem's reason is one of those above.
func IsReason(reason string) bool {
	all := []string{ReasonNoEndpoints, ReasonUnknownTargetPort, ReasonUndeclaredPort, ReasonNoPods, ReasonMissingBackend}
	return slices.Contains(all, reason)
}

// Selector is nil if a Service's endpoints do not come from pods.
func Selector(spec *corev1.ServiceSpec) map[string]string {
	if len(spec.Selector) == 0 || spec.Type == corev1.ServiceTypeExternalName {
		return nil
	}
	return spec.Selector
}

// Matches reports whether labels have all of a selector's pairs.
func Matches(selector, labels map[string]string) bool {
	for key, wanted := range selector {
		if value, has := labels[key]; !has || value != wanted {
			return false
		}
	}
	return true
}

// ContainerPorts returns the ports that a Service can name: those of the containers and the sidecars.
func ContainerPorts(spec *corev1.PodSpec) []corev1.ContainerPort {
	var ports []corev1.ContainerPort
	for i := range spec.Containers {
		ports = append(ports, spec.Containers[i].Ports...)
	}
	for i := range spec.InitContainers {
		if policy := spec.InitContainers[i].RestartPolicy; policy != nil && *policy == corev1.ContainerRestartPolicyAlways {
			ports = append(ports, spec.InitContainers[i].Ports...)
		}
	}
	return ports
}

// Protocol fills in the default.
func Protocol(protocol corev1.Protocol) corev1.Protocol { return cmp.Or(protocol, corev1.ProtocolTCP) }

// Target returns a port's targetPort, which by default is the port's own number.
func Target(port corev1.ServicePort) intstr.IntOrString {
	if port.TargetPort.StrVal == "" && port.TargetPort.IntVal == 0 {
		return intstr.FromInt32(port.Port)
	}
	return port.TargetPort
}

// IsNamed reports whether a port's target is a name. A number leads to a pod whether or not the pod declares it.
func IsNamed(port corev1.ServicePort) bool { return Target(port).Type == intstr.String }

// Declares reports whether a pod has a port's target, under the same protocol.
func Declares(spec *corev1.PodSpec, port corev1.ServicePort) bool {
	target := Target(port)
	return slices.ContainsFunc(ContainerPorts(spec), func(declared corev1.ContainerPort) bool {
		same := target == intstr.FromString(declared.Name) || target == intstr.FromInt32(declared.ContainerPort)
		return same && Protocol(declared.Protocol) == Protocol(port.Protocol)
	})
}

// PortKey is the Key of the finding that no pod has a port's target.
func PortKey(port corev1.ServicePort) string {
	target := Target(port)
	return "targetPort/" + target.String() + "/" + string(Protocol(port.Protocol))
}

// IsEndpoint reports whether a pod that a Service selects is a ready endpoint of it, and is not on its way out.
func IsEndpoint(spec *corev1.ServiceSpec, pod *corev1.Pod) bool {
	return podspec.IsActive(pod) && (podspec.IsReady(pod) || spec.PublishNotReadyAddresses && pod.Status.PodIP != "")
}
