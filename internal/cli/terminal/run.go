package terminal

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

// RunOptions say where and how a [Run] prints.
type RunOptions struct {
	// Out takes the changes and the result, and Err the progress.
	Out, Err *Stream
	// JSON leaves Out to the caller.
	JSON bool
	// Quiet prints only warnings, failures and the last line.
	Quiet bool
	// Namespace is that of the run's release.
	Namespace string
}

// Run prints one change from its first event to its result, and each thing only once.
type Run struct {
	options RunOptions
	view    Progress
	began   time.Time
	// printed holds the changes that were printed as they were made.
	printed map[change]bool
	// removedHooks were deleted by their delete policy.
	removedHooks map[manifest.ID]bool
	// failed is set once a failure has been printed, ahead of its rollback.
	failed bool
}

type change struct {
	id     manifest.ID
	hook   string
	action rollout.Action
}

// NewRun starts the view of the progress. Call Finish to end it.
func NewRun(options RunOptions) *Run {
	r := &Run{options: options, removedHooks: map[manifest.ID]bool{}}
	r.start()
	return r
}

func (r *Run) start() {
	r.began = time.Now()
	r.printed = map[change]bool{}
	switch {
	case r.options.Quiet:
		r.view = newPlainProgress(r.options.Err, nil)
	case r.options.JSON || r.options.Err.terminal:
		r.view = NewProgress(r.options.Err)
	default:
		// A log has no live view, so it gets each change when it is made. That is also all it has if the process is killed.
		r.view = newPlainProgress(r.options.Err, r.showChange)
	}
}

func (r *Run) showChange(event rollout.Event) {
	r.printed[change{event.Object, event.Hook, event.Action}] = true
	r.options.Out.Line(nameOf(event.Object, event.Hook) + " " + string(event.Action))
}

// Show takes the run's events.
func (r *Run) Show(event rollout.Event) {
	// The failure is printed before the rollback begins, so that the user has it even if the rollback is interrupted.
	if event.Type == rollout.EventRollback && event.Result != nil {
		r.view.Stop()
		s := r.options.Out
		if r.options.JSON {
			s = r.options.Err
		}
		r.printResult(s, event.Result, true)
		s.Printf("\n")
		r.failed = true
		r.start()
	}
	if event.Type == rollout.EventAction && event.Hook != "" {
		r.removedHooks[event.Object] = event.Action == rollout.Deleted
	}
	if !r.options.Quiet || event.Type == rollout.EventWarning {
		r.view.Show(event)
	}
}

// Finish ends the view, and prints the result, which may be nil. err is the error that came with it.
func (r *Run) Finish(result *rollout.Result, err error) {
	r.view.Stop()
	s := r.options.Out
	switch {
	case result == nil || r.options.JSON:
		return
	case r.failed:
	case err != nil && result.Verdict == rollout.Unknown:
		r.printActions(s, result.Objects, false)
	default:
		r.printResult(s, result, result.Rollback != nil)
	}
	if result.Rollback != nil {
		if !r.failed {
			s.Printf("\n")
		}
		r.printActions(s, result.Rollback.Objects, false)
		printRollback(s, result, Elapsed(r.began))
	}
}

// FinishPreview is Finish for a dry run that has diffs, which take the place of the list of changes.
func (r *Run) FinishPreview(plan *release.Plan) {
	r.view.Stop()
	if r.options.JSON {
		return
	}
	if !r.options.Quiet {
		PrintChanges(r.options.Out, plan.Changes)
		printKept(r.options.Out, plan.Objects, "would be kept")
	}
	printVerdict(r.options.Out, &plan.Result, Elapsed(r.began))
}

func (r *Run) printResult(s *Stream, result *rollout.Result, isRolledBack bool) {
	r.printActions(s, result.Objects, result.DryRun)
	printVerdict(s, r.withLastingHints(result, isRolledBack), Elapsed(r.began))
	if strings.TrimSpace(result.Notes) != "" && !r.options.Quiet {
		printNotes(s, result.Notes)
		// Long notes push the verdict out of sight, so this is said again.
		if presumed := presumedInResult(result.Objects); presumed != "" {
			s.Printf("\n%s\n", s.paint(caution, "! "+presumed))
		}
	}
}

// withLastingHints returns a copy of a result without the commands that ask about an object which is deleted or rolled
// back by the time they can be run. In their place it points to the evidence that the revision keeps.
func (r *Run) withLastingHints(result *rollout.Result, isRolledBack bool) *rollout.Result {
	lasting := *result
	lasting.Problems = slices.Clone(result.Problems)
	hooks := failedHooks(result.Objects)
	for i, problem := range result.Problems {
		event := hooks[problem.Object]
		isGone := isRolledBack && result.Release != "" || r.removedHooks[problem.Object]
		if !isGone || !strings.HasPrefix(problem.Hint, "More: ") || !strings.Contains(problem.Hint, problem.Object.Short()) {
			continue
		}
		lasting.Problems[i].Hint = ""
		// A test and a delete add no revision.
		if result.Release != "" && event != testHook && !isDeleteHook(event) {
			lasting.Problems[i].Hint = fmt.Sprintf("More: landfall history %s -n %s", result.Release, r.options.Namespace)
		}
	}
	return &lasting
}

func (r *Run) printActions(s *Stream, objects []rollout.ObjectResult, isDryRun bool) {
	if r.options.Quiet {
		return
	}
	isPrinted := func(object rollout.ObjectResult) bool {
		return r.printed[change{object.ID, object.Hook, object.Action}]
	}
	printActions(s, slices.DeleteFunc(slices.Clone(objects), isPrinted), isDryRun)
}
