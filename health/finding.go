package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
)

// Reasons that change how a problem is followed.
const (
	// ReasonRefused is a pod that its controller may not create. The controller retries ever more slowly.
	ReasonRefused = "FailedCreate"
	// ReasonOverdue is a Deployment past its progress deadline.
	ReasonOverdue = "ProgressDeadlineExceeded"
)

// Finding is a problem of one container, pod or object, together with the facts that a verdict needs.
type Finding struct {
	Problem
	// Key is the same in every judgement for as long as the same problem lasts in the same place.
	Key string
	// Cause is the same for identical problems of different pods.
	Cause string
	// Source is the pod that has the problem, if there is one.
	Source *corev1.Pod
	// Child is the workload or pod that has the problem, if an operator has made that for the object.
	Child manifest.ID
	// Since is the earliest that the problem can have begun, by the cluster's clock, if that is known.
	Since time.Time
	// Failures counts the container's failed starts.
	Failures int32
	// Started is when the failed run began, by its node's clock.
	Started time.Time
	// Restarted is set if the container runs again, so that the failed run is its previous one.
	Restarted bool
	// Looping is set if the failed run was so short that the container is probably in a crash loop.
	Looping bool
	// HasLog is set if the container's log may explain the problem.
	HasLog bool
	// Dependent is set if the problem may pass once something else is up, such as a database or a webhook.
	Dependent bool
	// Final is set if the object itself has ended in failure, so that no retry will come.
	Final bool
	// Needs is the missing object that the problem comes from, if any, and NeedsKey the key that it must hold.
	Needs    manifest.ID
	NeedsKey string
	// NeedsRoom is set if Needs is a ResourceQuota that is full. It holds what the refused pod requested.
	NeedsRoom corev1.ResourceList
	// Tried is when the controller last tried to create the refused pod, by the cluster's clock, if that is known.
	Tried time.Time

	// A message reads: headline (detail; 2 of 3 new pods): explanation.
	headline, detail, explanation string
	among                         population
	// quotesContainer is set if the explanation can hold what the container wrote, and so a Secret.
	quotesContainer bool
}

// population is the "3 new pods" in "2 of 3 new pods".
type population struct {
	size int
	noun string
}

func newFinding(class Class, reason, headline, explanation string) Finding {
	return Finding{Problem: Problem{Class: class, Reason: reason}, headline: headline, explanation: strings.TrimSpace(explanation)}
}

func (f Finding) withHint(hint string) Finding {
	f.Hint = hint
	return f
}

// newWarning returns a finding that is worth knowing, and does not keep the object from being healthy.
func newWarning(reason, headline, explanation string) Finding {
	f := newFinding(Waiting, reason, headline, explanation)
	f.Severity = SeverityWarning
	return f
}

// complete fills in the fields that follow from the others, and composes the message.
func (f *Finding) complete(object manifest.ID) {
	f.Object = object
	f.Severity = cmp.Or(f.Severity, SeverityError)
	f.Key = cmp.Or(f.Key, f.Reason)
	explanation := f.explanation
	if f.Source != nil {
		f.Pod = f.Source.Name
		f.Count = 1
		f.Since = f.Source.CreationTimestamp.Time
		// What differs from pod to pod is left out of the Cause, so that replicas with the same problem share it.
		for _, own := range []string{f.Source.Name, f.Source.Status.PodIP, string(f.Source.UID)} {
			if own != "" {
				explanation = strings.ReplaceAll(explanation, own, "")
			}
		}
	}
	f.Cause = strings.Join([]string{f.Reason, f.Container, f.detail, explanation}, "\x00")
	if f.Child.Name != "" && f.Child.GroupKind() != kinds.Pod {
		f.Cause += "\x00" + f.Child.String() // Each workload counts its own pods.
	}
	if f.Hint == "" && f.HasLog {
		f.Hint = fmt.Sprintf("More: landfall logs %s -n %s", object.Short(), object.Namespace)
		if len(f.Source.Spec.Containers)+len(f.Source.Spec.InitContainers) > 1 {
			f.Hint += " -c " + f.Container
		}
	} else if f.Hint == "" {
		f.Hint = describeHint(object)
	}
	f.compose()
}

func describeHint(object manifest.ID) string {
	if object.Namespace == "" {
		return "More: kubectl describe " + object.Short()
	}
	return fmt.Sprintf("More: kubectl describe %s -n %s", object.Short(), object.Namespace)
}

func (f *Finding) compose() {
	if f.headline == "" {
		return
	}
	var notes []string
	if f.detail != "" {
		notes = append(notes, f.detail)
	}
	if f.among.size > 1 {
		notes = append(notes, fmt.Sprintf("%d of %d %s", f.Count, f.among.size, f.among.noun))
	}
	f.Message = f.headline
	if len(notes) > 0 {
		f.Message += " (" + strings.Join(notes, "; ") + ")"
	}
	if f.explanation != "" {
		f.Message += ": " + f.explanation
	}
}

// Group merges findings with the same Cause into the one that has failed most often, and counts them. The worst come first.
func Group(findings []Finding) []Finding {
	sorted := slices.Clone(findings)
	slices.SortStableFunc(sorted, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(b.Class, a.Class), cmp.Compare(b.Failures, a.Failures))
	})
	var groups []Finding
	index := map[string]int{}
	for _, finding := range sorted {
		if i, seen := index[finding.Cause]; seen {
			groups[i].Count += finding.Count
			continue
		}
		index[finding.Cause] = len(groups)
		groups = append(groups, finding)
	}
	for i := range groups {
		groups[i].compose()
	}
	return groups
}
