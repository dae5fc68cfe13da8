package routing

import (
	"cmp"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/objectfields"
	"github.com/landfall-dev/landfall/manifest"
)

// Backend is where an Ingress or a route sends requests. At most one of Port and PortName is set.
type Backend struct {
	ID       manifest.ID
	Port     int32
	PortName string
}

// HasBackends reports whether a kind is Ingress, or one of the Gateway API's routes.
func HasBackends(kind schema.GroupKind) bool {
	return kind == kinds.Ingress || kind.Group == kinds.GatewayGroup && strings.HasSuffix(kind.Kind, "Route")
}

// Backends lists the backends of an Ingress or a route in the order of its spec, with repeats.
func Backends(kind schema.GroupKind, fields map[string]any, namespace string) []Backend {
	switch {
	case kind == kinds.Ingress:
		spec, _ := objectfields.As[networkingv1.IngressSpec](fields, "spec")
		return ingressBackends(spec, namespace)
	case HasBackends(kind):
		spec, _ := objectfields.As[routeSpec](fields, "spec")
		return routeBackends(spec, namespace)
	}
	return nil
}

func ingressBackends(spec *networkingv1.IngressSpec, namespace string) []Backend {
	var backends []Backend
	add := func(backend *networkingv1.IngressBackend) {
		// To the AWS load balancer controller, this port means that the name is an annotation's and not a Service's.
		if backend != nil && backend.Service != nil && backend.Service.Port.Name != "use-annotation" {
			id := manifest.ID{Kind: kinds.Service.Kind, Namespace: namespace, Name: backend.Service.Name}
			backends = append(backends, Backend{ID: id, Port: backend.Service.Port.Number, PortName: backend.Service.Port.Name})
		}
	}
	add(spec.DefaultBackend)
	for _, rule := range spec.Rules {
		if rule.HTTP != nil {
			for _, path := range rule.HTTP.Paths {
				add(&path.Backend)
			}
		}
	}
	return backends
}

type routeSpec struct {
	Rules []struct {
		Backends []struct {
			Group     string `json:"group"`
			Kind      string `json:"kind"`
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
			Port      int32  `json:"port"`
		} `json:"backendRefs"`
	} `json:"rules"`
}

func routeBackends(spec *routeSpec, namespace string) []Backend {
	var backends []Backend
	for _, rule := range spec.Rules {
		for _, backend := range rule.Backends {
			id := manifest.ID{
				Group: backend.Group, Kind: cmp.Or(backend.Kind, kinds.Service.Kind),
				Namespace: cmp.Or(backend.Namespace, namespace), Name: backend.Name,
			}
			backends = append(backends, Backend{ID: id, Port: backend.Port})
		}
	}
	return backends
}
