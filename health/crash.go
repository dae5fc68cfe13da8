package health

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/k8s/podspec"
)

const (
	// A container that ran for longer than shortRun and was restarted is not in a crash loop.
	shortRun = 2 * time.Minute
	// A crash is over once the next run has lasted a quarter longer than the crashed one, plus outliveSlack.
	outliveSlack   = 4 * time.Second
	exitKilled     = 137
	exitTerminated = 143
)

var noExecutable = regexp.MustCompile(
	`exec: ".*(executable file not found|no such file or directory|permission denied|is a directory).*|executable file .* not found.*`)

// crash finds a run that ended when it should not have, unless a later run has clearly outlived it.
func (c container) crash() (Finding, bool) {
	state := c.status.State
	last := c.status.LastTerminationState.Terminated
	failures := c.status.RestartCount
	restarted := false
	switch {
	case c.isSidecar() && c.mainContainersEnded():
		return Finding{}, false
	case state.Terminated != nil:
		last = state.Terminated
		failures++
	case state.Running != nil:
		// A container that is being killed stays running and ready for its whole grace period.
		if probe := c.killingProbe(state.Running.StartedAt.Add(time.Second), c.now.Add(time.Hour)); probe != "" {
			finding := c.probeKill(probe)
			finding.Failures = failures + 1
			finding.HasLog = true
			finding.Looping = c.now.Sub(state.Running.StartedAt.Time) <= shortRun
			finding.Started = state.Running.StartedAt.Time
			return finding, true
		}
		if last == nil || runLength(last) > shortRun || c.now.Sub(state.Running.StartedAt.Time) > runLength(last)*5/4+outliveSlack {
			return Finding{}, false
		}
		restarted = true
	case state.Waiting != nil && slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, state.Waiting.Reason):
		restarted = true // RestartCount already includes the run that is being created.
	default:
		failures++
	}
	mayExit := !c.isSidecar() && (c.init || !restartsAlways(c.pod))
	if last == nil || failures == 0 || last.ExitCode == 0 && mayExit {
		return Finding{}, false
	}
	return c.crashOf(last, failures, restarted), true
}

// lastCrash is for a running container. It is nil if that has never restarted.
func (c container) lastCrash() *Finding {
	last := c.status.LastTerminationState.Terminated
	if last == nil || c.status.RestartCount == 0 {
		return nil
	}
	finding := c.crashOf(last, c.status.RestartCount, true)
	finding.Key, finding.Source, finding.Container = c.key(), c.pod, c.spec.Name
	return &finding
}

func (c container) crashOf(run *corev1.ContainerStateTerminated, failures int32, restarted bool) Finding {
	finding := c.explainExit(run, failures)
	finding.Failures = failures
	finding.Restarted = restarted
	finding.Looping = runLength(run) <= shortRun
	finding.ExitCode = new(run.ExitCode)
	finding.HasLog = run.Reason != "StartError"
	finding.Started = run.FinishedAt.Add(-runLength(run))
	if restarted && finding.Class == Certain {
		finding.Class = Crashing
	}
	return finding
}

// mainContainersEnded reports whether the pod's work is done. The kubelet then kills its sidecars, which is no crash.
func (c container) mainContainersEnded() bool {
	goesOn := func(status corev1.ContainerStatus) bool { return status.State.Terminated == nil }
	statuses := c.pod.Status.ContainerStatuses
	return podspec.IsFinished(c.pod) || !restartsAlways(c.pod) && len(statuses) > 0 && !slices.ContainsFunc(statuses, goesOn)
}

// runLength is 0 for a container that never started, whose start time is the Unix epoch.
func runLength(run *corev1.ContainerStateTerminated) time.Duration {
	if run.StartedAt.Unix() <= 0 {
		return 0
	}
	return run.FinishedAt.Sub(run.StartedAt.Time)
}

func (c container) explainExit(run *corev1.ContainerStateTerminated, failures int32) Finding {
	if why := noExecutable.FindString(run.Message); why != "" && (run.Reason == "StartError" || run.Reason == "ContainerCannotRun") {
		finding := newFinding(Certain, "StartError", c.title()+" cannot start", why)
		// The runtime quotes the program's name, in which the kubelet has expanded any $(VARIABLE).
		program := slices.Concat(c.spec.Command, c.spec.Args)
		finding.quotesContainer = len(program) > 0 && strings.Contains(program[0], "$(")
		return finding.withHint("Check the container's command against its image.")
	}
	if run.Reason == "OOMKilled" || strings.Contains(run.Message, "OOM-killed") {
		return c.outOfMemory(" ran out of memory")
	}
	if probe := c.killingProbe(run.StartedAt.Time, run.FinishedAt.Add(time.Second)); probe != "" {
		return c.probeKill(probe)
	}
	postStartFailed := len(c.events.withReason("FailedPostStartHook").since(run.StartedAt.Time)) > 0
	suspects := c.suspectedProbes(run)
	// The runtime can miss the kernel's notice of an OOM kill, and then reports a plain error.
	hasMemoryLimit := !c.spec.Resources.Limits.Memory().IsZero()
	mayBeMemory := run.ExitCode == exitKilled && run.Reason == "Error" && hasMemoryLimit && c.pod.DeletionTimestamp == nil
	if mayBeMemory && len(suspects) == 0 && !postStartFailed {
		return c.outOfMemory(" was killed, most likely for running out of memory")
	}
	once, often := " crashed", " keeps crashing"
	switch {
	case postStartFailed:
		once, often = " failed its postStart hook", " keeps failing its postStart hook"
	case len(suspects) > 0:
		if mayBeMemory {
			suspects = append(suspects, "running out of memory (OOMKilled)")
		}
		once = " stopped, perhaps killed for " + strings.Join(suspects, " or ")
		often = " keeps stopping, perhaps killed for " + strings.Join(suspects, " or ")
	case run.ExitCode == 0:
		once, often = " exited, but is meant to stay up", " keeps exiting, but is meant to stay up"
	}
	finding := newFinding(Crashing, "CrashLoopBackOff", c.title()+once, run.Message).quoting()
	if failures > 1 {
		finding.headline = c.title() + often
	}
	if c.pod.Spec.RestartPolicy == corev1.RestartPolicyNever && !c.isSidecar() {
		finding.Reason = "Error"
		finding.headline = c.title() + " failed"
	}
	// With FallbackToLogsOnError the message is only the end of the log, which is shown whole anyway.
	if c.spec.TerminationMessagePolicy == corev1.TerminationMessageFallbackToLogsOnError && run.Reason != "StartError" {
		finding.explanation = ""
	}
	finding.detail = fmt.Sprintf("exit %d", run.ExitCode)
	finding.Dependent = true
	return finding
}

// suspectedProbes names the probes that may have ended a run, where no event can tell: the user may not read
// events, or they have not caught up with the end of the run.
func (c container) suspectedProbes(run *corev1.ContainerStateTerminated) []string {
	if !slices.Contains([]int32{0, exitKilled, exitTerminated}, run.ExitCode) || len(c.podEvents.since(run.FinishedAt.Time)) > 0 {
		return nil
	}
	var suspects []string
	if c.spec.LivenessProbe != nil {
		suspects = append(suspects, "a failed liveness probe")
	}
	if c.spec.StartupProbe != nil {
		suspects = append(suspects, "a failed startup probe")
	}
	return suspects
}

func (c container) outOfMemory(headline string) Finding {
	finding := newFinding(Crashing, "OOMKilled", c.title()+headline, "")
	finding.detail = "OOMKilled; no limit"
	finding.Hint = "Set a memory request, or give the node more memory."
	if limit := c.spec.Resources.Limits.Memory(); !limit.IsZero() {
		finding.detail = "OOMKilled; limit " + limit.String()
		finding.Hint = "Raise the container's memory limit, or make it use less."
	}
	return finding
}

// killingProbe names the probe for which the kubelet killed the run between two times, if it did.
// The kills of all runs are counted in one event, whose last timestamp may be that of a later kill. So it is enough
// that the span of the event overlaps the two times.
func (c container) killingProbe(from, to time.Time) string {
	for _, probe := range []string{"liveness", "startup"} {
		for _, event := range c.events.withReason("Killing").saying("failed " + probe + " probe").since(from) {
			if !event.FirstTimestamp.After(to) {
				return probe
			}
		}
	}
	return ""
}

func (c container) probeKill(probe string) Finding {
	name := strings.ToUpper(probe[:1]) + probe[1:]
	why := ""
	if event := c.events.withReason("Unhealthy").saying(name + " probe").latest(); event != nil {
		why = event.Message
	}
	finding := newFinding(Crashing, name+"ProbeFailed", fmt.Sprintf("%s was killed for a failed %s probe", c.title(), probe), why).quoting()
	finding.Dependent = true
	return finding.withHint(fmt.Sprintf("Check the %s probe's path, port and timing against the app.", probe))
}
