package health

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// A pull is worth a mention once it has taken this long.
	slowPull = 5 * time.Second
	// probeSlack covers the time that an event takes to reach us, and timestamps that are truncated to the second.
	probeSlack = 3 * time.Second
	// A busy kubelet's events can be minutes late. After eventLag, an event that has not come counts as lost.
	eventLag = 5 * time.Minute
)

// These match the messages of containerd, CRI-O and Docker. An HTTP status code counts only with its text,
// because an image's name can hold the same digits.
var (
	imageAbsent = regexp.MustCompile(`code = NotFound|: not found($|[;,\]\n])|manifest unknown|name unknown|` +
		`manifest for \S+ not found|no matching manifest|no image found in`)
	registryBusy = regexp.MustCompile(`(?i)\b429 Too Many|toomanyrequests|\b5\d\d (Internal|Bad Gateway|Service|Gateway)|` +
		`status(?: code)?:? (429|5\d\d)\b|pull QPS exceeded`)
	pullPreamble = regexp.MustCompile(`^(Back-off pulling image "[^"]*"(: ErrImagePull: )?|Failed to pull image "[^"]*": )?` +
		`(rpc error: code = \w+ desc = )?(failed to pull and unpack image "[^"]*": )?` +
		`(failed to resolve (reference "[^"]*"|image): )?`)
	neverStarts = regexp.MustCompile(`runAsNonRoot|breaks non-root policy|no command specified`)
)

// container is one container of a pod, with all that is known of it.
type container struct {
	pod           *corev1.Pod
	spec          *corev1.Container
	status        *corev1.ContainerStatus
	init          bool
	events        events
	podEvents     events
	eventsUnknown bool
	now           time.Time
}

func (s Snapshot) containers(pod *corev1.Pod) []container {
	var containers []container
	all := events(s.Events[pod.UID])
	add := func(specs []corev1.Container, statuses []corev1.ContainerStatus, init bool) {
		for i := range specs {
			name := specs[i].Name
			c := container{pod: pod, spec: &specs[i], status: &corev1.ContainerStatus{}, init: init, now: s.Now}
			c.events = all.ofContainer(name)
			c.podEvents = all
			c.eventsUnknown = s.EventsUnknown
			if at := slices.IndexFunc(statuses, func(status corev1.ContainerStatus) bool { return status.Name == name }); at >= 0 {
				c.status = &statuses[at]
			}
			containers = append(containers, c)
		}
	}
	add(pod.Spec.InitContainers, pod.Status.InitContainerStatuses, true)
	add(pod.Spec.Containers, pod.Status.ContainerStatuses, false)
	return containers
}

func (c container) key() string       { return string(c.pod.UID) + "/" + c.spec.Name }
func (c container) isSidecar() bool   { return c.init && isSidecar(c.pod, c.spec.Name) }
func (c container) isPlainInit() bool { return c.init && !c.isSidecar() }

func (c container) title() string {
	switch {
	case c.isSidecar():
		return fmt.Sprintf("sidecar container %q", c.spec.Name)
	case c.init:
		return fmt.Sprintf("init container %q", c.spec.Name)
	}
	return fmt.Sprintf("container %q", c.spec.Name)
}

func (c container) finding() (Finding, bool) {
	if finding, ok := c.waitingProblem(); ok {
		finding.Key = c.key() + "/start"
		return finding, true
	}
	if finding, ok := c.crash(); ok {
		finding.Key = c.key()
		return finding, true
	}
	finding, ok := c.failingProbe()
	finding.Key = c.key() + "/probe"
	finding.HasLog = true
	return finding, ok
}

// waitingProblem finds what keeps a container in the state Waiting from being created.
func (c container) waitingProblem() (Finding, bool) {
	waiting := c.status.State.Waiting
	if waiting == nil {
		return Finding{}, false
	}
	finding := newFinding(Certain, waiting.Reason, c.title()+" cannot start", waiting.Message)
	finding.detail = waiting.Reason
	switch waiting.Reason {
	case "InvalidImageName":
		return finding.withHint("Correct the image's name; a variable may have been left unexpanded."), true
	case "ErrImageNeverPull":
		return finding.withHint("Load the image onto the node, or change imagePullPolicy."), true
	case "ErrImagePull", "ImagePullBackOff", "RegistryUnavailable", "ImageInspectError", "SignatureValidationFailed":
		return c.failedPull(waiting), true
	case "CreateContainerConfigError", "CreateContainerError":
		if neverStarts.MatchString(waiting.Message) {
			finding.explanation, _, _ = strings.Cut(finding.explanation, " (pod: ")
			return finding.withHint("Check the container's securityContext and command against its image."), true
		}
		finding.Class = Blocked
		// The runtime's error can quote the environment or the command. The kubelet's config error only names what is missing.
		finding.quotesContainer = waiting.Reason == "CreateContainerError"
		finding.needNamed(c.pod.Namespace)
		return finding, true
	}
	if pull := c.pullUnderWay(); pull != nil && c.now.Sub(lastSeen(pull)) >= slowPull {
		finding = newFinding(Waiting, "Pulling", fmt.Sprintf("%s is still pulling image %q", c.title(), c.spec.Image), "")
		return finding.withHint("Check the image's size, and the node's way to the registry."), true
	}
	return Finding{}, false
}

func (c container) lastPullEvent() *corev1.Event {
	return c.events.withReason("Pulling", "Pulled", "Failed", "BackOff").latest()
}

func (c container) pullUnderWay() *corev1.Event {
	if last := c.lastPullEvent(); last != nil && last.Reason == "Pulling" {
		return last
	}
	return nil
}

func (c container) failedPull(waiting *corev1.ContainerStateWaiting) Finding {
	why := waiting.Message
	// Before Kubernetes 1.32 the message of ImagePullBackOff does not say why the pull failed, and only the event does.
	if event := c.events.saying("Failed to pull image").latest(); event != nil && pullPreamble.ReplaceAllString(why, "") == "" {
		why = event.Message
	}
	cause := pullPreamble.ReplaceAllString(why, "")
	finding := newFinding(Blocked, "ErrImagePull", fmt.Sprintf("%s failed to pull image %q", c.title(), c.spec.Image), cause)
	finding.Hint = "Check the image's name, the pod's imagePullSecrets, and the node's way to the registry."
	noSecret := c.podEvents.withReason("FailedToRetrieveImagePullSecret").latest()
	switch {
	case registryBusy.MatchString(why) || waiting.Reason == "RegistryUnavailable":
		finding.Class = Waiting
		finding.Hint = "The registry is busy or down; the node keeps trying."
	case noSecret != nil:
		finding.Dependent = true
		finding.Hint = noSecret.Message
	case cause == "" && c.eventsMayBeLate(): // the registry may be only busy
		finding.Class = Waiting
		finding.explanation = "no event gives the reason yet"
	case imageAbsent.MatchString(why):
		finding.Class = Certain
		finding.Hint = "Check that the image was pushed under this name and tag."
	}
	// The old error stays in the status all through a later pull that is going well.
	if last := c.lastPullEvent(); finding.Class == Blocked && last != nil && strings.HasPrefix(last.Reason, "Pull") {
		finding.Class = Waiting
	}
	return finding
}

func (c container) eventsMayBeLate() bool {
	isRecent := func(at metav1.Time) bool { return c.now.Sub(at.Time) < eventLag }
	return !c.eventsUnknown && (isRecent(c.pod.CreationTimestamp) || isRecent(podCondition(c.pod, corev1.PodReady).LastTransitionTime))
}

func (c container) failingProbe() (Finding, bool) {
	running := c.status.State.Running
	if running == nil {
		return Finding{}, false
	}
	failures := c.events.withReason("Unhealthy").since(running.StartedAt.Time)
	if event, gap := c.livenessFailure(); event != nil && c.now.Sub(lastSeen(event)) < gap {
		return newFinding(Waiting, "LivenessProbeFailing", c.title()+" may be about to be killed", event.Message).quoting(), true
	}
	if c.status.Ready {
		return Finding{}, false
	}
	if event := failures.saying("Startup probe").latest(); event != nil && (c.status.Started == nil || !*c.status.Started) {
		return newFinding(Waiting, "StartupProbeFailing", c.title()+" has not started up", event.Message).quoting(), true
	}
	if event := failures.saying("Readiness probe").latest(); event != nil {
		return newFinding(Waiting, "ReadinessProbeFailing", c.title()+" is not ready", event.Message).quoting(), true
	}
	// Events can be unreadable, late or lost. Without one, the probe counts as failing once two of its periods have passed.
	if probe := c.spec.ReadinessProbe; probe != nil && c.spec.StartupProbe == nil {
		due := time.Duration(probe.InitialDelaySeconds+2*cmp.Or(probe.PeriodSeconds, 10))*time.Second + probeSlack
		if c.now.Sub(running.StartedAt.Time) > due {
			return newFinding(Waiting, "ReadinessProbeFailing", c.title()+" has not passed its readiness probe", ""), true
		}
	}
	return Finding{}, false
}

// livenessFailure returns the event of the running container's last failed liveness probe. No event reports a probe
// that passes, so the probe counts as passing again if no further failure comes within gap.
func (c container) livenessFailure() (event *corev1.Event, gap time.Duration) {
	probe := c.spec.LivenessProbe
	if probe == nil {
		return nil, 0
	}
	event = c.events.withReason("Unhealthy").saying("Liveness probe").since(c.status.State.Running.StartedAt.Time).latest()
	return event, time.Duration(cmp.Or(probe.PeriodSeconds, 10)+probe.TimeoutSeconds)*time.Second + probeSlack
}
