package health

import (
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/k8s/objectfields"
	"github.com/landfall-dev/landfall/internal/k8s/routing"
	"github.com/landfall-dev/landfall/manifest"
)

// withBackends adds a warning for each backend of an Ingress or a route that does not exist.
func (s Snapshot) withBackends(own Status) Status {
	if s.Routing == nil || len(s.Routing.Backends) == 0 {
		return own
	}
	id := manifest.IDOf(s.Object)
	seen := map[string]bool{}
	for _, backend := range routing.Backends(id.GroupKind(), objectfields.Of(s.Object), id.Namespace) {
		service, known := s.Routing.Backends[backend.ID]
		if !known || service != nil && servesPort(service, backend) {
			continue
		}
		finding := missingBackend(backend, service, id.Namespace)
		finding.Key = finding.headline
		if !seen[finding.Key] {
			seen[finding.Key] = true
			own.Findings = append(own.Findings, finding)
		}
	}
	return own
}

// servesPort is true of any port for an ExternalName Service, which need not list its ports.
func servesPort(service *corev1.ServiceSpec, backend routing.Backend) bool {
	if service.Type == corev1.ServiceTypeExternalName || backend.Port == 0 && backend.PortName == "" {
		return true
	}
	return slices.ContainsFunc(service.Ports, func(port corev1.ServicePort) bool {
		return port.Port == backend.Port || backend.PortName != "" && port.Name == backend.PortName
	})
}

func missingBackend(backend routing.Backend, service *corev1.ServiceSpec, namespace string) Finding {
	name := backend.ID.Short()
	if backend.ID.Namespace != namespace {
		name += " in namespace " + backend.ID.Namespace
	}
	if service == nil {
		finding := newWarning(routing.ReasonMissingBackend, "it routes to "+name+", which does not exist", "")
		finding.Needs = backend.ID
		return finding.withHint("Create the Service, or correct the name.")
	}
	port := fmt.Sprint(backend.Port)
	if backend.PortName != "" {
		port = strconv.Quote(backend.PortName)
	}
	var ports []string
	for _, has := range service.Ports {
		ports = append(ports, describePort(has.Name, has.Port, has.Protocol))
	}
	instead := "the Service has no ports"
	if len(ports) > 0 {
		instead = "the Service has " + listOfPorts(ports)
	}
	finding := newWarning(routing.ReasonMissingBackend, fmt.Sprintf("it routes to port %s of %s, which does not exist", port, name), instead)
	return finding.withHint("Name one of the Service's own ports, not its targetPort.")
}
