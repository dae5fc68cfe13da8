package health

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/internal/k8s/routing"
)

// mostPortsShown bounds a list of ports in a message.
const mostPortsShown = 8

// targetFindings compares a Service's selector and target ports with its pods.
func (s Snapshot) targetFindings(service *corev1.ServiceSpec) []Finding {
	if s.Routing == nil || routing.Selector(service) == nil {
		return nil
	}
	if !slices.ContainsFunc(s.Routing.Pods, func(pod *corev1.Pod) bool { return !podspec.IsFinished(pod) }) {
		finding := newWarning(routing.ReasonNoPods, "it selects no pod ("+labels.Set(service.Selector).String()+")", "")
		return []Finding{finding.withHint("Check its selector against the labels of the pods, and that they are not scaled to zero.")}
	}
	// A pod that is terminating says nothing of the one that will take its place.
	var specs []*corev1.PodSpec
	for _, pod := range filter(s.Routing.Pods, podspec.IsActive) {
		specs = append(specs, &pod.Spec)
	}
	if len(specs) == 0 {
		return nil
	}
	// A workload that is scaled to zero may be the one that has the port, while a Job's pod happens to match too.
	for _, template := range s.Routing.Templates {
		specs = append(specs, &template.Spec)
	}
	var findings []Finding
	for _, port := range service.Ports {
		if !slices.ContainsFunc(specs, func(spec *corev1.PodSpec) bool { return routing.Declares(spec, port) }) {
			findings = append(findings, undeclaredTarget(port, specs))
		}
	}
	return findings
}

func undeclaredTarget(port corev1.ServicePort, specs []*corev1.PodSpec) Finding {
	target := routing.Target(port)
	instead := "they declare no port"
	if declared := declaredPorts(specs); len(declared) > 0 {
		instead = "they have " + listOfPorts(declared)
	}
	// A process can listen on a port that its container does not declare, so a number may well be right.
	headline := "none of its pods declares its targetPort " + withProtocol(target.String(), port.Protocol)
	finding := newWarning(routing.ReasonUndeclaredPort, headline, instead)
	finding.Hint = "Check that the app listens on that port. If it does, add the port to the container's ports."
	if routing.IsNamed(port) {
		headline = "none of its pods has its targetPort " + withProtocol(strconv.Quote(target.StrVal), port.Protocol)
		finding = newFinding(Blocked, routing.ReasonUnknownTargetPort, headline, instead)
		finding.Hint = "Give the Service's targetPort and the container's port the same name and protocol."
	}
	finding.Key = routing.PortKey(port)
	return finding
}

func declaredPorts(specs []*corev1.PodSpec) []string {
	var ports []string
	for _, spec := range specs {
		for _, port := range routing.ContainerPorts(spec) {
			ports = append(ports, describePort(port.Name, port.ContainerPort, port.Protocol))
		}
	}
	return ports
}

func describePort(name string, number int32, protocol corev1.Protocol) string {
	text := withProtocol(fmt.Sprint(number), protocol)
	if name == "" {
		return text
	}
	return fmt.Sprintf("%q (%s)", name, text)
}

func withProtocol(port string, protocol corev1.Protocol) string {
	if routing.Protocol(protocol) == corev1.ProtocolTCP {
		return port
	}
	return port + "/" + string(protocol)
}

func listOfPorts(ports []string) string {
	ports = slices.Compact(slices.Sorted(slices.Values(ports)))
	if len(ports) > mostPortsShown {
		return fmt.Sprintf("%s and %d more", strings.Join(ports[:mostPortsShown], ", "), len(ports)-mostPortsShown)
	}
	return strings.Join(ports, ", ")
}
