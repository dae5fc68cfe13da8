package health

import "github.com/landfall-dev/landfall/internal/k8s/objectfields"

// judgeAutoscaler only ever warns: an autoscaler has no metrics for its first minute, and its target serves without it.
func judgeAutoscaler(s Snapshot) Status {
	conditions := conditionsOf(objectfields.Of(s.Object))
	for _, kind := range []string{"AbleToScale", "ScalingActive"} {
		if c := conditions[kind]; c.isFalse() && c.reason != "ScalingDisabled" {
			return Status{State: Healthy, Message: "not scaling", Findings: []Finding{newWarning(c.reason, "it is not scaling", c.message)}}
		}
	}
	return Status{State: Healthy}
}

func judgeAPIService(s Snapshot) Status {
	switch available := conditionsOf(objectfields.Of(s.Object))["Available"]; {
	case available.isTrue():
		return Status{State: Healthy, Message: "available"}
	case available.isFalse():
		return progressing("not available", available.finding(Waiting).withHint("Check the Service that it names, and the pods behind it."))
	}
	return unobserved()
}

func judgeDefinition(s Snapshot) Status {
	conditions := conditionsOf(objectfields.Of(s.Object))
	switch names := conditions["NamesAccepted"]; {
	case names.isFalse():
		return progressing("name conflict", names.finding(Blocked).withHint("Another CRD of this group has one of its names; change spec.names."))
	case conditions["Established"].isTrue():
		return Status{State: Healthy, Message: "established"}
	}
	return progressing("not established")
}
