// Package podoutput knows where a container's output is kept outside its log. That output can hold the values of its Secrets.
package podoutput

import (
	"slices"
	"strings"
)

// Withheld stands in for such output when the Secrets that it may hold are not known.
const Withheld = "[withheld]"

// InEvent reports whether an event of the kubelet's can quote the output of a probe or a lifecycle hook, or the runtime's
// refusal to start a container, which can hold its command or its environment.
func InEvent(reason, message string) bool {
	return slices.Contains([]string{"Unhealthy", "ProbeWarning", "FailedPostStartHook", "FailedPreStopHook"}, reason) ||
		reason == "Failed" && strings.HasPrefix(message, "Error: ")
}
