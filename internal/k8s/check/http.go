package check

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/internal/k8s/routing"
	"github.com/landfall-dev/landfall/kube"
)

// Endpoint is a pod behind a Service, with the port that the Service leads to.
type Endpoint struct {
	Pod  *corev1.Pod
	Port int32
}

// Endpoints returns those of the pods that are ready, and that the check's port of the Service leads to.
// The error says why the Service cannot be checked.
func (c Check) Endpoints(service *corev1.ServiceSpec, pods []*corev1.Pod) ([]Endpoint, error) {
	selector := routing.Selector(service)
	if selector == nil {
		return nil, fmt.Errorf("%s selects no pods, so there are none to ask", c.Service.Short())
	}
	port, err := c.servicePort(service)
	if err != nil {
		return nil, err
	}
	var endpoints []Endpoint
	for _, pod := range pods {
		// A pod that is still starting is not asked, even if the Service publishes it.
		if !podspec.IsActive(pod) || !podspec.IsReady(pod) || !routing.Matches(selector, pod.Labels) {
			continue
		}
		if number := podPort(port, pod); number != 0 {
			endpoints = append(endpoints, Endpoint{pod, number})
		}
	}
	return endpoints, nil
}

// servicePort lets a URL without a port mean the Service's only one.
func (c Check) servicePort(service *corev1.ServiceSpec) (corev1.ServicePort, error) {
	ports := slices.DeleteFunc(slices.Clone(service.Ports), func(port corev1.ServicePort) bool {
		return routing.Protocol(port.Protocol) != corev1.ProtocolTCP
	})
	wanted := c.port
	switch {
	case wanted == 0 && len(ports) == 1:
		return ports[0], nil
	case wanted == 0:
		wanted = c.defaultPort()
	}
	var numbers []string
	for _, port := range ports {
		if port.Port == wanted {
			return port, nil
		}
		numbers = append(numbers, strconv.Itoa(int(port.Port)))
	}
	if len(numbers) == 0 {
		return corev1.ServicePort{}, fmt.Errorf("%s has no TCP port", c.Service.Short())
	}
	return corev1.ServicePort{}, fmt.Errorf("%s has no port %d; it has %s", c.Service.Short(), wanted, strings.Join(numbers, ", "))
}

// podPort returns 0 if the Service names a port that the pod lacks.
func podPort(port corev1.ServicePort, pod *corev1.Pod) int32 {
	if !routing.IsNamed(port) {
		return routing.Target(port).IntVal
	}
	for _, declared := range routing.ContainerPorts(&pod.Spec) {
		if declared.Name == port.TargetPort.StrVal {
			return declared.ContainerPort
		}
	}
	return 0
}

// AskPod sends an HTTP check to one pod.
func (c Check) AskPod(ctx context.Context, cluster *kube.Cluster, to Endpoint) Answer {
	request := proxied{
		resource: "pods", namespace: to.Pod.Namespace, name: proxyName(c.url.Scheme, to.Pod.Name, to.Port), location: c.url, timeout: podTimeout,
	}
	answer, err := request.send(ctx, cluster)
	switch {
	case err != nil:
		return Answer{Outcome: Lost, Summary: "got no answer", Text: err.Error()}
	case answer.isGood():
		return Answer{Outcome: Good, Summary: answer.summary()}
	}
	return Answer{Outcome: Bad, Summary: answer.summary(), Text: answer.text()}
}
