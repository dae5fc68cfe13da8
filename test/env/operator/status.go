package operator

import "fmt"

type fields = map[string]any

// status returns the App's status in the style that spec.reports names, or nil if there is none to write.
//
//	Style        Works              Not yet             spec.reject
//	ready        Ready is True      Ready is False      Degraded is True, and there is no Ready
//	alwaysReady  Ready is True      Ready is True       Ready is True, and Degraded is True
//	state        Running            Pending or Error    Error
//	parents      Accepted is True   Accepted is True    Accepted is False
//	nothing
//
// Only ready and parents say which generation they describe. The state is Error once a new pod has restarted.
func (a *app) status(pods census) (fields, error) {
	ready := a.Spec.Makes == "nothing" || pods.ready >= a.replicas() && len(pods.old) == 0
	rejected := a.Spec.Reject != ""
	progress := fmt.Sprintf("%d of %d pods are ready", pods.ready, a.replicas())
	degraded := condition("Degraded", true, "InvalidSpec", a.Spec.Reject)
	switch a.Spec.Reports {
	case "nothing":
		return nil, nil
	case "", "ready":
		if rejected {
			return fields{"observedGeneration": a.Generation, "conditions": []fields{degraded}}, nil
		}
		return fields{"observedGeneration": a.Generation, "conditions": []fields{condition("Ready", ready, "Reconciled", progress)}}, nil
	case "alwaysReady":
		conditions := []fields{condition("Ready", true, "Reconciled", "")}
		if rejected {
			conditions = append(conditions, degraded)
		}
		return fields{"conditions": conditions}, nil
	case "state":
		switch {
		case rejected:
			return fields{"state": "Error", "message": a.Spec.Reject}, nil
		case ready:
			return fields{"state": "Running"}, nil
		case pods.crashing > 0:
			return fields{"state": "Error", "message": progress}, nil
		}
		return fields{"state": "Pending", "message": progress}, nil
	case "parents":
		accepted := condition("Accepted", true, "Accepted", "")
		if rejected {
			accepted = condition("Accepted", false, "NotAllowedByListeners", a.Spec.Reject)
		}
		accepted["observedGeneration"] = a.Generation
		return fields{"parents": []fields{{"parentRef": fields{"name": "gateway"}, "conditions": []fields{accepted}}}}, nil
	}
	return nil, fmt.Errorf("%s: spec.reports cannot be %q", a.Name, a.Spec.Reports)
}

func condition(kind string, holds bool, reason, message string) fields {
	status := "False"
	if holds {
		status = "True"
	}
	return fields{"type": kind, "status": status, "reason": reason, "message": message}
}
