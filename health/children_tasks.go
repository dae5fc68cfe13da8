package health

import (
	"slices"
	"time"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
)

// A task that was created longer ago than recentTask is history: operators keep failed backups and runs for days.
const recentTask = 15 * time.Minute

// taskFindings returns the problems of the newest Job or one-off pod of a resource that is not ready. An older one
// has been tried again, or has not kept the operator from going on.
//
// The operator decides how often a task may fail. So the worst class is Blocked, which gives it time for another try, and
// that only if nothing else can be what the resource is waiting for.
func taskFindings(tasks []Snapshot, now time.Time, restIsHealthy bool) []Finding {
	tasks = filter(tasks, func(task Snapshot) bool {
		return task.Object.GetDeletionTimestamp() == nil && now.Sub(task.Object.GetCreationTimestamp().Time) < recentTask
	})
	if len(tasks) == 0 {
		return nil
	}
	newest := slices.MaxFunc(tasks, func(a, b Snapshot) int {
		return a.Object.GetCreationTimestamp().Compare(b.Object.GetCreationTimestamp().Time)
	})
	othersRun := slices.ContainsFunc(tasks, func(task Snapshot) bool { return Judge(task).State == Progressing })
	status := Judge(newest)
	// A Job that has failed has used up its retries. A pod that has failed may be the first of many tries.
	mayBeRetried := manifest.IDOf(newest.Object).GroupKind() == kinds.Pod &&
		slices.ContainsFunc(status.Findings, func(finding Finding) bool { return finding.Final || finding.Class == Crashing })
	findings := inherited(newest, status).Findings
	for i := range findings {
		finding := &findings[i]
		finding.Key = string(newest.Object.GetUID()) + "/task/" + finding.Key
		finding.Class = min(finding.Class, Blocked)
		if mayBeRetried || othersRun || !restIsHealthy {
			finding.Class = Waiting
		}
	}
	return findings
}
