// Package podoutput knows where, outside its log, a container's own words are kept. They can hold its Secrets.
package podoutput

import (
	"slices"
	"strings"
)

// Withheld stands in for such words when the Secrets that they may hold are not known.
const Withheld = "[withheld]"

// InEvent reports whether an event of the kubelet's can quote the output of a probe or a hook, or the runtime's
// refusal to start a container, which can hold its command or its environment.
func InEvent(reason, message string) bool {
	return slices.Contains([]string{"Unhealthy", "ProbeWarning", "FailedPostStartHook", "FailedPreStopHook"}, reason) ||
		reason == "Failed" && strings.HasPrefix(message, "Error: ")
}
