package rollout

import (
	"fmt"
	"testing"
	"time"

	"github.com/landfall-dev/landfall/health"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func at(second int) time.Time { return epoch.Add(time.Duration(second) * time.Second) }

// An actor is an object's health at each second of a run.
type actor struct {
	status          func(second int) health.Status
	changed, serves bool // serves: a Service or the like, which nothing waits for
	concluded       bool // It had its verdict in the first second, in an earlier phase.
}

func withFinding(finding health.Finding, containers ...health.Container) health.Status {
	state := health.Progressing
	if finding.Class >= health.Blocked {
		state = health.Failed
	}
	return health.Status{State: state, Findings: []health.Finding{finding}, Containers: containers}
}

func findingOf(class health.Class, reason string, dependent bool) health.Finding {
	return health.Finding{Problem: health.Problem{Class: class, Reason: reason}, Key: reason, Dependent: dependent, Since: epoch}
}

func up(created, started int, restarts int32) health.Status {
	container := health.Container{Key: "c", PodCreated: at(created), Started: at(started), Restarts: restarts}
	return health.Status{State: health.Healthy, Containers: []health.Container{container}}
}

// crasher starts at the kubelet's back-off from second born, and exits at once on each start before second cured.
func crasher(born, cured int, dependent bool) actor {
	return actor{changed: born >= 0, status: func(second int) health.Status {
		var failures int32
		var started time.Time
		for _, offset := range []int{0, 1, 15, 40, 85, 170, 335} {
			start := born + offset
			if start > second {
				break
			}
			if start >= cured {
				return up(born, start, failures)
			}
			failures, started = failures+1, at(start)
		}
		if failures == 0 {
			return health.Status{State: health.Progressing}
		}
		finding := findingOf(health.Crashing, "c", dependent)
		finding.Failures, finding.Looping, finding.Since, finding.Started = failures, true, at(born), started
		return withFinding(finding, health.Container{Key: "c", PodCreated: at(born), Restarts: failures - 1})
	}}
}

// until has one status before a second, and is healthy with nothing to settle from then on.
func until(end int, status health.Status) actor {
	return actor{changed: true, status: func(second int) health.Status {
		if second < end {
			return status
		}
		return health.Status{State: health.Healthy}
	}}
}

func from(start int, status health.Status) actor {
	return actor{changed: true, status: func(second int) health.Status {
		if second < start {
			return health.Status{State: health.Progressing}
		}
		return status
	}}
}

func lateEvents(arrival int) actor {
	return actor{changed: true, status: func(second int) health.Status {
		status := up(0, 0, 0)
		status.Containers[0].EventsBehind = second < arrival
		return status
	}}
}

func always(status health.Status) actor { return until(never, status) }

func reportedLate(seconds int, a actor) actor {
	return actor{changed: a.changed, status: func(second int) health.Status { return a.status(second - seconds) }}
}

func onASlowClock(a actor) actor {
	return actor{changed: a.changed, status: func(second int) health.Status {
		status := a.status(second)
		for i := range status.Findings {
			status.Findings[i].Started = status.Findings[i].Started.Add(-time.Hour)
		}
		return status
	}}
}

func unchanged(a actor) actor {
	a.changed = false
	return a
}

func concluded(a actor) actor {
	a.concluded = true
	return a
}

func old(finding health.Finding) health.Finding {
	finding.Since = at(-600)
	return finding
}

const never = 1000

func TestEvaluator(t *testing.T) {
	var (
		starting  = health.Status{State: health.Progressing}
		noSecret  = withFinding(findingOf(health.Blocked, "FailedMount", true))
		noPull    = withFinding(findingOf(health.Blocked, "ErrImagePull", false))
		notFound  = findingOf(health.Certain, "ErrImagePull", false)
		deadline  = findingOf(health.Waiting, health.ReasonOverdue, false)
		configMap = actor{changed: true, serves: true, status: until(0, starting).status}
	)
	pausedCanary := health.Status{State: health.Suspended, Containers: up(0, 0, 0).Containers}
	unsynced := findingOf(health.Blocked, "SecretSyncedError", true)
	unsynced.Object.Group, unsynced.Object.Kind = "external-secrets.io", "ExternalSecret"
	quota := actor{changed: true, status: func(second int) health.Status {
		if second <= 30 {
			return withFinding(findingOf(health.Waiting, health.ReasonRefused, false))
		}
		return withFinding(findingOf(health.Blocked, health.ReasonRefused, false))
	}}
	lateProbe := actor{changed: true, status: func(second int) health.Status {
		status := up(0, 0, 0)
		if second >= 4 {
			status.Containers[0].ProbeFailed, status.Containers[0].ProbeGap = at(1), 14*time.Second
		}
		return status
	}}
	veteran := actor{status: func(second int) health.Status {
		if second < 2 {
			status := up(-9000, -5000, 40)
			status.State = health.Progressing
			return status
		}
		if second < 4 {
			finding := old(findingOf(health.Crashing, "c", true))
			finding.Failures = 41
			return withFinding(finding, health.Container{Key: "c", Restarts: 40})
		}
		return up(-9000, 4, 41)
	}}
	for _, test := range []struct {
		name    string
		policy  Policy
		writing int
		actors  []actor
		want    string
	}{
		{name: "certain", actors: []actor{always(withFinding(notFound))}, want: "failed at 0"},
		{name: "not found before the run", actors: []actor{always(withFinding(old(notFound)))}, want: "failed at 15"},
		{name: "blocked", actors: []actor{always(noPull)}, want: "failed at 15"},
		{name: "blocked without patience", policy: Policy{Patience: -1}, actors: []actor{always(noPull)}, want: "failed at 0"},
		{name: "blocked for a while", actors: []actor{until(14, noPull)}, want: "healthy at 14"},
		{name: "waiting", actors: []actor{always(withFinding(findingOf(health.Waiting, "Unschedulable", false)))}, want: "progressing"},
		{name: "suspended", actors: []actor{always(health.Status{State: health.Suspended})}, want: "healthy at 0"},
		{name: "paused at a canary's step", actors: []actor{always(pausedCanary)}, want: "healthy at 5"},
		{name: "an operator that backs off", actors: []actor{until(63, withFinding(unsynced)), until(35, starting)}, want: "healthy at 63"},
		{name: "an operator that tries in vain", actors: []actor{always(withFinding(unsynced)), until(35, starting)}, want: "failed at 85"},
		{name: "third failed start", actors: []actor{crasher(0, never, true)}, want: "failed at 15"},
		{name: "no restarts allowed", policy: Policy{MaxRestarts: -1}, actors: []actor{crasher(0, never, true)}, want: "failed at 0"},
		{name: "two failed starts, then settle", actors: []actor{crasher(0, 10, true)}, want: "healthy at 20"},
		{name: "no settle", policy: Policy{Settle: -1}, actors: []actor{crasher(0, 0, true)}, want: "healthy at 0"},
		{name: "long running pays no settle", actors: []actor{always(up(-60, -59, 0))}, want: "healthy at 0"},
		{name: "a node's slow clock skips no settle", actors: []actor{always(up(0, -59, 0))}, want: "healthy at 15"},
		{name: "a node that reports late", actors: []actor{from(4, up(0, 0, 0))}, want: "healthy at 13"},
		{name: "events that come late", actors: []actor{lateEvents(20)}, want: "healthy at 35"},
		{name: "events that never come", actors: []actor{lateEvents(never)}, want: "healthy at 45"},
		{name: "a probe's failure counts from its arrival", actors: []actor{lateProbe}, want: "healthy at 18"},
		{name: "restarts count from a baseline", actors: []actor{veteran}, want: "healthy at 9"},
		{name: "already looping", writing: 1, actors: []actor{crasher(-50, never, true)}, want: "failed at 1"},
		{name: "already looping, config changed in vain", actors: []actor{configMap, crasher(-50, never, true)}, want: "failed at 35"},
		{name: "already looping, config mends it", actors: []actor{configMap, crasher(-50, 0, true)}, want: "healthy at 40"},
		{
			name:   "a start from before the config is not the one",
			actors: []actor{configMap, reportedLate(8, crasher(-42, 0, true))},
			want:   "healthy at 66",
		},
		{name: "nor is one just after it", actors: []actor{configMap, crasher(-38, 5, true)}, want: "healthy at 52"},
		{name: "a node's slow clock buys one start", actors: []actor{configMap, onASlowClock(crasher(-50, never, true))}, want: "failed at 120"},
		{
			name:   "a start from before the database, reported late",
			actors: []actor{reportedLate(8, crasher(0, 42, true)), until(42, starting)},
			want:   "healthy at 108",
		},
		{name: "waits for its database", actors: []actor{crasher(0, 35, true), until(35, starting)}, want: "healthy at 45"},
		{name: "one more try after the database", actors: []actor{crasher(0, never, true), until(35, starting)}, want: "failed at 40"},
		{name: "a try that began too early is not the one", actors: []actor{crasher(0, 41, true), until(40, starting)}, want: "healthy at 90"},
		{name: "a quick neighbour gives little grace", actors: []actor{crasher(0, never, true), until(3, starting)}, want: "failed at 15"},
		{name: "grace has a limit", actors: []actor{crasher(0, never, true), always(starting)}, want: "failed at 170"},
		{name: "no grace for memory", actors: []actor{crasher(0, never, false), always(starting)}, want: "failed at 15"},
		{name: "no grace for a pull", actors: []actor{always(noPull), always(starting)}, want: "failed at 15"},
		{
			name:   "no grace from a Service",
			actors: []actor{crasher(0, never, true), {serves: true, status: always(starting).status}},
			want:   "failed at 15",
		},
		{name: "two crashers", actors: []actor{crasher(0, never, true), crasher(3, never, true)}, want: "failed at 18"},
		{name: "a crasher that recovers", actors: []actor{crasher(0, 18, true), crasher(3, 10, true)}, want: "healthy at 45"},
		{name: "chain", actors: []actor{crasher(0, 43, true), crasher(3, 35, true), until(35, starting)}, want: "healthy at 90"},
		{name: "Secret from a Job", actors: []actor{until(50, noSecret), until(40, starting)}, want: "healthy at 50"},
		{name: "Job that makes no Secret", actors: []actor{always(noSecret), until(40, starting)}, want: "failed at 55"},
		{name: "a slow stage", writing: 30, actors: []actor{until(40, noSecret)}, want: "healthy at 40"},
		{name: "quota retried slowly", actors: []actor{quota}, want: "failed at 76"},
		{name: "no grace from an earlier phase", actors: []actor{crasher(0, never, true), concluded(always(starting))}, want: "failed at 15"},
		{name: "config of an earlier phase mends it", actors: []actor{concluded(configMap), crasher(-50, 0, true)}, want: "healthy at 40"},
		{name: "progress deadline", actors: []actor{always(withFinding(deadline))}, want: "timeout at 0"},
		{name: "old deadline, new change", actors: []actor{until(30, withFinding(old(deadline)))}, want: "healthy at 30"},
		{name: "old deadline, no change", actors: []actor{unchanged(always(withFinding(old(deadline))))}, want: "timeout at 15"},
	} {
		t.Run(test.name, func(t *testing.T) {
			if got := play(test.policy, test.writing, test.actors); got != test.want {
				t.Errorf("%s, want %s", got, test.want)
			}
		})
	}
}

func play(policy Policy, writing int, actors []actor) string {
	e := evaluator{policy: policy.resolved(), began: epoch}
	for _, a := range actors {
		e.objects = append(e.objects, &objectState{changed: a.changed, canBeDependency: !a.serves})
	}
	for second := range 600 {
		e.writing = second < writing
		for i, a := range actors {
			e.objects[i].concluded = a.concluded && second > 0
			e.observe(e.objects[i], a.status(second), at(second), at(second))
		}
		e.evaluate(at(second))
		verdict := Healthy
		for i, a := range actors {
			if !a.concluded {
				verdict = worse(verdict, e.objects[i].verdict)
			}
		}
		if verdict != Progressing && !e.writing {
			return fmt.Sprintf("%s at %d", verdict, second)
		}
	}
	return string(Progressing)
}
