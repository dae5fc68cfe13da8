package rollout

import (
	"fmt"
	"testing"
	"time"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/manifest"
)

// lateCrasher gets ready at second ready, and crashes once at second crash. The kubelet restarts it at once, and it then stays up.
func lateCrasher(ready, crash int) actor {
	finding := findingOf(health.Crashing, "c", true)
	finding.Failures, finding.Restarted, finding.Started, finding.Looping = 1, true, at(0), crash <= 120
	return actor{changed: true, status: func(second int) health.Status {
		if second < crash {
			status := up(0, 0, 0)
			status.Containers[0].Ready = second >= ready
			if second < ready {
				status.State = health.Progressing
			}
			return status
		}
		status := up(0, crash, 1)
		status.Containers[0].Ready, status.Containers[0].LastCrash = true, &finding
		if finding.Looping && second < crash*9/4+4 {
			return withFinding(finding, status.Containers...)
		}
		return status
	}}
}

func TestACrashUnderALongSettle(t *testing.T) {
	starting := health.Status{State: health.Progressing}
	minute := Policy{Settle: time.Minute}
	for _, test := range []struct {
		name   string
		policy Policy
		actors []actor
		want   string
	}{
		{"is certain once the container was up", minute, []actor{lateCrasher(2, 36)}, "failed at 36"},
		{"is seen although it is no finding", Policy{Settle: 5 * time.Minute}, []actor{lateCrasher(2, 200)}, "failed at 200"},
		{"is a failed start if it was never ready", minute, []actor{lateCrasher(never, 36)}, "healthy at 96"},
		{"is certain however late it got ready", minute, []actor{lateCrasher(33, 36)}, "failed at 36"},
		{"is a failed start in its first seconds", minute, []actor{lateCrasher(0, 3)}, "healthy at 63"},
		{"is forgiven if more restarts are", Policy{Settle: time.Minute, MaxRestarts: 3}, []actor{lateCrasher(2, 36)}, "healthy at 96"},
		{"is excused while its database starts", minute, []actor{lateCrasher(2, 36), until(40, starting)}, "healthy at 96"},
		{"is not excused once its database is up", minute, []actor{lateCrasher(2, 36), until(20, starting)}, "failed at 36"},
		{"changes nothing for the default settle", Policy{}, []actor{lateCrasher(2, 36), {status: until(90, starting).status, serves: true}},
			"healthy at 90"},
	} {
		t.Run(test.name, func(t *testing.T) {
			if got := play(test.policy, 0, test.actors); got != test.want {
				t.Errorf("%s, want %s", got, test.want)
			}
		})
	}
}

func TestABake(t *testing.T) {
	const begins, ends = 10, 300
	// unready has a readiness probe that fails between two seconds, of a container that was ready before or never was.
	unready := func(from, to int, wasReady bool) actor {
		return actor{status: func(second int) health.Status {
			status := up(0, 0, 0)
			status.Containers[0].Ready = wasReady
			if second < from || second >= to {
				return status
			}
			status.Containers[0].Ready = false
			finding := findingOf(health.Waiting, "probe", true)
			finding.Severity = health.SeverityError
			return withFinding(finding, status.Containers...)
		}}
	}
	resourceDown := func(containers ...health.Container) actor {
		finding := findingOf(health.Waiting, "Down", true)
		finding.Severity, finding.Object = health.SeverityError, manifest.ID{Group: "example.com", Kind: "Database"}
		return actor{status: func(second int) health.Status {
			if second < 20 || second > 100 {
				return health.Status{State: health.Healthy}
			}
			return withFinding(finding, containers...)
		}}
	}
	scalingUp := actor{status: func(second int) health.Status {
		if second > 20 && second < 100 {
			return health.Status{State: health.Progressing}
		}
		return health.Status{State: health.Healthy}
	}}
	for _, test := range []struct {
		name   string
		actors []actor
		want   string
	}{
		{"passes if nothing happens", []actor{lateCrasher(2, never)}, "passed"},
		{"fails at the first crash", []actor{lateCrasher(2, 36)}, "failed at 36"},
		{"fails at a crash after a long run", []actor{lateCrasher(2, 200)}, "failed at 200"},
		{"leaves a crash from before it to the usual rules", []actor{lateCrasher(2, 8)}, "passed"},
		{"fails if a pod that is added never comes up", []actor{crasher(50, never, true)}, "failed at 50"},
		{"excuses no crash", []actor{lateCrasher(2, 36), scalingUp}, "failed at 36"},
		{"lets an autoscaler add pods", []actor{scalingUp}, "passed"},
		{"lets a new pod take its time", []actor{unready(20, 100, false)}, "passed"},
		{"bears with a pod that is briefly unready", []actor{unready(20, 30, true)}, "passed"},
		{"fails if a custom resource stays unready", []actor{resourceDown()}, "failed at 35"},
		{"lets a custom resource replace a pod", []actor{resourceDown(health.Container{Key: "new", Pod: "new"})}, "passed"},
		{"fails if a pod stays unready", []actor{unready(20, never, true)}, "failed at 35"},
	} {
		t.Run(test.name, func(t *testing.T) {
			e := evaluator{policy: Policy{}.resolved(), began: epoch}
			for range test.actors {
				e.objects = append(e.objects, &objectState{changed: true, canBeDependency: true})
			}
			got := "passed"
			for second := 0; second < ends && got == "passed"; second++ {
				e.baking = second >= begins
				for i, a := range test.actors {
					e.observe(e.objects[i], a.status(second), at(second), at(second))
				}
				e.evaluate(at(second))
				if e.objects[0].verdict == Failed {
					got = fmt.Sprint("failed at ", second)
				}
			}
			if got != test.want {
				t.Errorf("%s, want %s", got, test.want)
			}
		})
	}
}
