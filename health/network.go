package health

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
)

func judgeService(s Snapshot, service *corev1.Service) Status {
	status := judgeAddress(s, service)
	status.Findings = append(status.Findings, s.targetFindings(&service.Spec)...)
	return status
}

func judgeAddress(s Snapshot, service *corev1.Service) Status {
	if service.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return Status{State: Healthy}
	}
	if addresses := service.Status.LoadBalancer.Ingress; len(addresses) > 0 {
		return Status{State: Healthy, Message: "at " + cmp.Or(addresses[0].Hostname, addresses[0].IP)}
	}
	if len(service.Spec.ExternalIPs) > 0 {
		return Status{State: Healthy, Message: "at " + service.Spec.ExternalIPs[0]}
	}
	finding := newFinding(Waiting, "NoAddress", "its load balancer has no address yet", "")
	finding.Events = events(s.Events[service.UID]).evidence(finding)
	finding.Hint = "Check that the cluster has a load balancer controller, or use another type of Service."
	return progressing("no address yet", finding)
}

// Many ingress controllers serve an Ingress and never publish an address, so the lack of one proves nothing.
func judgeIngress(_ Snapshot, ingress *networkingv1.Ingress) Status {
	if addresses := ingress.Status.LoadBalancer.Ingress; len(addresses) > 0 {
		return Status{State: Healthy, Message: "at " + cmp.Or(addresses[0].Hostname, addresses[0].IP)}
	}
	return Status{State: Healthy, Message: "no address published"}
}
