package health

import (
	"fmt"
	"strings"
)

// counters name the counts of a workload in the words of a Deployment, of a DaemonSet, and of database operators.
var counters = []struct {
	noun string
	// inSpec is the field of the spec that asks for a number. The others are fields of the status.
	inSpec, desired, total, updated, unavailable string
	ready                                        []string
}{
	{"replicas", "replicas", "desiredReplicas", "replicas", "updatedReplicas", "unavailableReplicas",
		[]string{"availableReplicas", "readyReplicas"}},
	{"pods", "", "desiredNumberScheduled", "currentNumberScheduled", "updatedNumberScheduled", "numberUnavailable",
		[]string{"numberAvailable", "numberReady"}},
	{"instances", "instances", "desiredInstances", "instances", "updatedInstances", "unavailableInstances",
		[]string{"availableInstances", "readyInstances"}},
	{"members", "members", "desiredMembers", "members", "updatedMembers", "unavailableMembers",
		[]string{"availableMembers", "readyMembers"}},
	{"nodes", "", "expectedNodes", "nodes", "updatedNodes", "unavailableNodes", []string{"availableNodes", "readyNodes"}},
	{"members", "size", "size", "size", "", "", []string{"ready"}},
}

// replicaSigns compares the counts of a workload, and of its parts. A count that is short only ever waits.
func replicaSigns(spec, reported map[string]any, parts []part, lead condition) []sign {
	signs := countSigns(spec, reported, lead)
	for _, p := range parts {
		for _, s := range countSigns(nil, p.fields, condition{}) {
			s.weight, s.summary = weak, p.place+": "+s.summary
			signs = append(signs, s)
		}
	}
	return signs
}

func countSigns(spec, reported map[string]any, lead condition) []sign {
	for _, names := range counters {
		total, hasTotal := integerIn(reported, names.total)
		desired, found := integerIn(reported, names.desired)
		// Under an autoscaler the spec's number may be out of use, so a resource that says Ready is held to its own total.
		if ownTotal := hasTotal && lead.isTrue() && lead.kind == "Ready"; !found && !ownTotal {
			desired, found = integerIn(spec, names.inSpec)
		}
		if !found {
			desired, found = total, hasTotal
		}
		ready, hasReady := integerIn(reported, names.ready...)
		updated, hasUpdated := integerIn(reported, names.updated)
		unavailable, _ := integerIn(reported, names.unavailable)
		// A count of zero is often left out, which shows only if the counts that go with it are there.
		if !found || !hasReady && !hasUpdated && unavailable == 0 {
			continue
		}
		if !hasReady && unavailable > 0 {
			ready = max(0, desired-unavailable)
		}
		// A pool no longer counts as ready the replicas that it has handed out.
		for _, name := range []string{"allocated", "reserved"} {
			inUse, _ := integerIn(reported, name+capitalized(names.noun))
			ready += inUse
		}
		s := sign{level: levelBusy, summary: fmt.Sprintf("%d of %d %s ready", ready, desired, names.noun)}
		switch replacesAll := hasUpdated && !keepsOldPods(spec); {
		case ready < desired:
		case replacesAll && updated < desired:
			s.summary = fmt.Sprintf("%d of %d %s updated", updated, desired, names.noun)
		case replacesAll && total > updated:
			s.summary = fmt.Sprintf("%d of %d %s are old", total-updated, total, names.noun)
		default:
			s.level, s.weight = levelGood, weak
		}
		return []sign{s}
	}
	// What is meant for a column of kubectl get is often written as "1/3".
	var ready, desired int
	ratio := textIn(reported, "ready", "readyReplicas", "statusReplicas", "replicas")
	if _, err := fmt.Sscanf(ratio, "%d/%d", &ready, &desired); err != nil {
		return nil
	}
	s := sign{level: levelBusy, summary: fmt.Sprintf("%d of %d ready", ready, desired)}
	if ready >= desired {
		s.level, s.weight = levelGood, weak
	}
	return []sign{s}
}

// keepsOldPods reports whether a workload's strategy may leave pods on an old revision for good.
func keepsOldPods(spec map[string]any) bool {
	for _, field := range []string{"updateStrategy", "strategy"} {
		strategy, _ := spec[field].(map[string]any)
		rolling, _ := strategy["rollingUpdate"].(map[string]any)
		for _, holder := range []map[string]any{strategy, rolling} {
			if partition := fmt.Sprint(holder["partition"]); holder["partition"] != nil && strings.TrimSuffix(partition, "%") != "0" {
				return true
			}
		}
		if textIn(strategy, "type") == "OnDelete" || textIn(spec, field) == "OnDelete" {
			return true
		}
	}
	return false
}

// isScaledToZero reports whether a workload is meant to have no pods and has none, and so cannot be expected to be ready.
func isScaledToZero(spec, reported map[string]any) bool {
	desired, found := integerIn(spec, "replicas")
	total, _ := integerIn(reported, "replicas")
	return found && desired == 0 && total == 0
}
