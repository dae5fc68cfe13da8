package canary

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/k8s/check"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// The figures of a comparison are reported at least leastPause apart, and ever more rarely as a step goes on.
const (
	leastPause = 10 * time.Second
	pauseShare = 10
)

// figures collects and reports those of one step. It is safe for concurrent use.
type figures struct {
	session *session.Session
	began   time.Time

	mu       sync.Mutex
	step     rollout.CanaryStep
	reported time.Time
}

func newFigures(s *session.Session, step rollout.CanaryStep) *figures {
	step.Verdict = rollout.Progressing
	return &figures{session: s, began: time.Now(), step: step, reported: time.Now()}
}

func (f *figures) begin(workload rollout.CanaryWorkload) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.step.Workloads = append(f.step.Workloads, workload)
	f.report(workload.ID, ": "+DescribeShare(workload))
}

func (f *figures) compared(query string, original manifest.ID, onNew, onOld check.Counts) {
	f.mu.Lock()
	defer f.mu.Unlock()
	comparison := rollout.Comparison{Check: f.session.Redact(query), New: rollout.Requests(onNew), Old: rollout.Requests(onOld)}
	workload := &f.step.Workloads[slices.IndexFunc(f.step.Workloads, func(w rollout.CanaryWorkload) bool { return w.ID == original })]
	if i := slices.IndexFunc(workload.Comparisons, func(c rollout.Comparison) bool { return c.Check == comparison.Check }); i >= 0 {
		workload.Comparisons[i] = comparison
	} else {
		workload.Comparisons = append(workload.Comparisons, comparison)
	}
	if time.Since(f.reported) >= max(leastPause, time.Since(f.began)/pauseShare) {
		f.reported = time.Now()
		f.report(manifest.ID{}, " so far"+f.comparisons())
	}
}

// end returns the step with its verdict. A failure is left to the run's report.
func (f *figures) end(verdict rollout.Verdict) rollout.CanaryStep {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.step.Verdict = verdict
	if verdict == rollout.Healthy {
		f.report(manifest.ID{}, " passed"+f.comparisons())
	} else {
		f.report(manifest.ID{}, " did not pass")
	}
	return f.step
}

func (f *figures) comparisons() string {
	var parts []string
	for _, workload := range f.step.Workloads {
		for _, comparison := range workload.Comparisons {
			const format = "%s had bad requests: %s new, %s old"
			parts = append(parts, fmt.Sprintf(format, workload.ID.Short(), check.Counts(comparison.New), check.Counts(comparison.Old)))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return ": " + strings.Join(parts, "; ")
}

// report sends a copy of the step, since the receiver may keep it.
func (f *figures) report(id manifest.ID, text string) {
	step := f.step
	step.Workloads = slices.Clone(step.Workloads)
	for i := range step.Workloads {
		step.Workloads[i].Comparisons = slices.Clone(step.Workloads[i].Comparisons)
	}
	message := fmt.Sprintf("canary step %d of %d%s", step.Number, step.Of, text)
	f.session.Report(rollout.Event{Type: rollout.EventInfo, Object: id, Message: message, Canary: &step})
}

// DescribeShare says how many pods each side of a workload has, as in "1 new pod beside 9 old (10%)".
func DescribeShare(workload rollout.CanaryWorkload) string {
	return fmt.Sprintf("%s beside %d old (%g%%)", plural(workload.NewPods, "new pod"), workload.OldPods, workload.Percent)
}
