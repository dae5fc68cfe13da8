package health

import (
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/internal/k8s/podoutput"
)

// WithoutOutput returns the finding without what its container wrote: its termination message, and the output of
// its probes and lifecycle hooks. That is for a caller who cannot take the pod's Secrets out of them.
func (f Finding) WithoutOutput() Finding {
	if f.quotesContainer && f.explanation != "" {
		f.explanation = podoutput.Withheld
		f.compose()
	}
	f.Logs, f.Events = nil, slices.Clone(f.Events)
	for i, line := range f.Events {
		if reason, message, _ := strings.Cut(line, ": "); podoutput.InEvent(reason, message) {
			f.Events[i] = reason + ": " + podoutput.Withheld
		}
	}
	return f
}

// quoting marks a finding whose explanation can hold what the container wrote, or its environment.
func (f Finding) quoting() Finding {
	f.quotesContainer = true
	return f
}
