package rollout

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/check"
	"github.com/landfall-dev/landfall/internal/k8s/podoutput"
	"github.com/landfall-dev/landfall/manifest"
)

// longestQuote bounds the start of a body in a report, in characters.
const longestQuote = 300

// problem explains an answer that was not good. With final, it has the pod's last log lines too.
func (c *checker) problem(ctx context.Context, a attempt, final bool) health.Problem {
	finding := ownFinding(a.to.workload, health.Blocked, checkReasons[a.Outcome], "", c.hint(a))
	message := fmt.Sprintf("check %s %s", c, a.Summary)
	text := a.Text
	if pod := a.to.Pod; pod != nil {
		finding.Source, finding.Pod, finding.Container, finding.Count = pod, pod.Name, servingContainer(a.to.Endpoint), a.alike
		finding.HasLog = final
		message += fmt.Sprintf(" (pod %s; %d of %d pods)", pod.Name, a.alike, a.asked)
		c.tracker.evidence.await(ctx, []health.Finding{finding})
		if !c.tracker.evidence.canRedact(pod) {
			text = withoutOutput(a.Answer)
		}
	}
	// The text is cut only after it is redacted, since half a Secret would not be recognised.
	text = strings.Join(strings.Fields(c.stream.redactor.Text(text)), " ")
	if characters := []rune(text); len(characters) > longestQuote {
		text = string(characters[:longestQuote]) + "…"
	}
	finding.Message = message
	if text != "" {
		finding.Message += ": " + text
	}
	return c.tracker.evidence.attach(finding)
}

// eventOf reports a problem that may still pass. That of a query has no object to be shown with.
func eventOf(problem health.Problem) Event {
	if problem.Object == (manifest.ID{}) {
		return Event{Type: EventInfo, Message: problem.Message}
	}
	return Event{Type: EventProblem, Object: problem.Object, Problem: &problem}
}

var checkReasons = map[check.Outcome]string{
	check.Bad: "CheckFailed", check.Invalid: "CheckFailed",
	check.Lost: "CheckUnanswered", check.Early: "CheckUnanswered", check.NoData: "CheckNoData",
	check.Worse: "CheckFailed", check.Inconclusive: "CheckInconclusive",
}

// plainCauses are the usual reasons for a lost answer.
var plainCauses = regexp.MustCompile(`connection refused|connection reset|no route to host|i/o timeout|timed out|EOF`)

// withoutOutput is an answer's text for a pod whose Secrets are not known. Even the reason for a lost answer may be
// the pod's own words, since a pod can answer in the API server's format.
func withoutOutput(answer check.Answer) string {
	if cause := plainCauses.FindString(answer.Text); answer.Outcome == check.Lost && cause != "" {
		return cause
	}
	return podoutput.Withheld
}

func (c *checker) hint(a attempt) string {
	switch {
	case a.Outcome == check.Early:
		return "Allow a longer --timeout."
	case a.Outcome == check.Worse:
		return ""
	case a.Outcome == check.Inconclusive && !a.IsEmpty:
		return "Allow a longer --timeout, start with a larger step, or send more traffic."
	case a.Outcome == check.NoData, a.Outcome == check.Inconclusive:
		return "Check the query's metric and labels, and that Prometheus scrapes the new pods."
	case a.Outcome == check.Lost && a.to.Pod != nil:
		return fmt.Sprintf("Check that the app listens on port %d of the pod's address, and that the API server may reach it.", a.to.Port)
	case a.Outcome == check.Lost:
		return fmt.Sprintf("More: kubectl describe %s -n %s", c.Service.Short(), c.Service.Namespace)
	case a.to.workload == c.Service:
		return fmt.Sprintf("More: landfall logs pod/%s -n %s", a.to.Pod.Name, a.to.Pod.Namespace)
	case a.to.Pod != nil:
		return fmt.Sprintf("More: landfall logs %s -n %s", a.to.workload.Short(), a.to.Pod.Namespace)
	}
	return "Run the query in Prometheus, to see whether the app or the check is wrong."
}

// servingContainer names the container that declares an endpoint's port, or else the first.
func servingContainer(endpoint check.Endpoint) string {
	containers := slices.Concat(endpoint.Pod.Spec.Containers, endpoint.Pod.Spec.InitContainers)
	i := slices.IndexFunc(containers, func(container corev1.Container) bool {
		return slices.ContainsFunc(container.Ports, func(port corev1.ContainerPort) bool { return port.ContainerPort == endpoint.Port })
	})
	return containers[max(i, 0)].Name
}
