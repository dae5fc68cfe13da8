package health

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// goodConditions are in order of preference: the first that an object has says whether it is healthy.
var goodConditions = []string{
	"Ready", "Available", "Healthy", "Succeeded", "Complete", "Programmed", "Established", "Reconciled", "Synced", "Accepted",
}

var (
	failedPhases  = []string{"failed", "error", "degraded"}
	pendingPhases = []string{"pending", "progressing", "creating", "provisioning", "initializing", "updating", "upgrading"}
)

type condition struct {
	kind, status, reason, message string
	// generation is 0 if the condition does not say which one it describes.
	generation int64
}

func (c condition) isTrue() bool  { return c.status == "True" }
func (c condition) isFalse() bool { return c.status == "False" }

func (c condition) finding(class Class) Finding {
	finding := newFinding(class, cmp.Or(c.reason, c.kind), fmt.Sprintf("its condition %s is %s", c.kind, c.status), c.message)
	finding.detail = c.reason
	finding.Key = c.kind
	return finding
}

func fieldsOf(object Object) map[string]any {
	if content, ok := object.(*unstructured.Unstructured); ok {
		return content.Object
	}
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(object) // an object that does not convert has no status
	return fields
}

func conditionsOf(fields map[string]any) map[string]condition {
	list, _, _ := unstructured.NestedFieldNoCopy(fields, "status", "conditions")
	items, _ := list.([]any)
	conditions := map[string]condition{}
	for _, item := range items {
		entry, _ := item.(map[string]any)
		text := func(name string) string { value, _ := entry[name].(string); return value }
		generation, _ := generationIn(entry)
		status := text("status")
		if truth, err := strconv.ParseBool(fmt.Sprint(entry["status"])); err == nil {
			status = map[bool]string{true: "True", false: "False"}[truth]
		}
		conditions[text("type")] = condition{text("type"), status, text("reason"), text("message"), generation}
	}
	return conditions
}

// generationIn reads observedGeneration, which some controllers write as a string.
func generationIn(fields map[string]any) (int64, bool) {
	generation, err := strconv.ParseInt(fmt.Sprint(fields["observedGeneration"]), 10, 64)
	return generation, err == nil
}

func judgeCustom(s Snapshot) Status {
	fields := fieldsOf(s.Object)
	for _, name := range []string{"suspend", "paused"} {
		if on, _, _ := unstructured.NestedBool(fields, "spec", name); on {
			return Status{State: Suspended, Message: "spec." + name + " is set: its controller leaves it alone"}
		}
	}
	reported, _ := fields["status"].(map[string]any)
	observed, dated := generationIn(reported)
	status, basis := judgeConditions(conditionsOf(fields), reported)
	generation := s.Object.GetGeneration()
	statusIsOld := dated && observed < generation && basis.generation < generation
	conditionIsOld := basis.generation != 0 && basis.generation < generation
	// Some controllers leave a good condition alone until it changes, and update only status.observedGeneration.
	// That is not accepted for Ready.
	conditionStillHolds := dated && status.State == Healthy && basis.kind != "Ready"
	if statusIsOld || conditionIsOld && !conditionStillHolds {
		return unobserved()
	}
	status.Undated = !dated && basis.generation == 0
	for i := range status.Findings {
		status.Findings[i].Events = events(s.Events[s.Object.GetUID()]).evidence(status.Findings[i])
	}
	return status
}

// judgeConditions also returns the condition that decided.
func judgeConditions(conditions map[string]condition, reported map[string]any) (Status, condition) {
	var good condition
	if i := slices.IndexFunc(goodConditions, func(kind string) bool { return conditions[kind].kind != "" }); i >= 0 {
		good = conditions[goodConditions[i]]
	}
	stalled, reconciling := conditions["Stalled"], conditions["Reconciling"]
	failed, degraded := conditions["Failed"], conditions["Degraded"]
	switch {
	case stalled.isTrue():
		return progressing("stalled", stalled.finding(Certain)), stalled
	case reconciling.isTrue() && !good.isFalse():
		return progressing(cmp.Or(reconciling.message, "reconciling")), reconciling
	case good.isTrue():
		status := Status{State: Healthy, Message: strings.ToLower(good.kind)}
		if degraded.isTrue() {
			status.Findings = []Finding{newWarning("Degraded", "it is degraded", degraded.message)}
		}
		return status, good
	case failed.isTrue():
		return progressing("failed", failed.finding(Certain)), failed
	case good.kind == "Succeeded" && good.isFalse():
		return progressing("failed", good.finding(Certain)), good
	case good.kind != "":
		return progressing("not "+strings.ToLower(good.kind), good.finding(Waiting)), good
	case degraded.isTrue():
		return progressing("degraded", degraded.finding(Waiting)), degraded
	}
	return judgePhase(reported), condition{}
}

func judgePhase(reported map[string]any) Status {
	phase, _ := reported["phase"].(string)
	message, _ := reported["message"].(string)
	switch lower := strings.ToLower(phase); {
	case slices.Contains(failedPhases, lower):
		finding := newFinding(Blocked, "Phase"+phase, "its phase is "+phase, message)
		finding.Dependent = true
		return progressing(lower, finding)
	case slices.Contains(pendingPhases, lower):
		return progressing(lower)
	default:
		return Status{State: Healthy, Message: lower, Presumed: phase == ""}
	}
}

// judgeAutoscaler only ever warns: an autoscaler has no metrics for its first minute, and its target serves without it.
func judgeAutoscaler(s Snapshot) Status {
	conditions := conditionsOf(fieldsOf(s.Object))
	for _, kind := range []string{"AbleToScale", "ScalingActive"} {
		if c := conditions[kind]; c.isFalse() && c.reason != "ScalingDisabled" {
			return Status{State: Healthy, Message: "not scaling", Findings: []Finding{newWarning(c.reason, "it is not scaling", c.message)}}
		}
	}
	return Status{State: Healthy}
}

func judgeAPIService(s Snapshot) Status {
	switch available := conditionsOf(fieldsOf(s.Object))["Available"]; {
	case available.isTrue():
		return Status{State: Healthy, Message: "available"}
	case available.isFalse():
		return progressing("not available", available.finding(Waiting).withHint("Check the Service that it names, and the pods behind it."))
	}
	return unobserved()
}

func judgeDefinition(s Snapshot) Status {
	conditions := conditionsOf(fieldsOf(s.Object))
	switch names := conditions["NamesAccepted"]; {
	case names.isFalse():
		return progressing("name conflict", names.finding(Blocked).withHint("Another CRD of this group has one of its names; change spec.names."))
	case conditions["Established"].isTrue():
		return Status{State: Healthy, Message: "established"}
	}
	return progressing("not established")
}
