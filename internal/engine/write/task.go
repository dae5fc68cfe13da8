// Package write takes one planned object into the cluster by server-side apply, or dry-runs that. It deals with what
// only the server's answer reveals: conflicts, immutable fields, and other managers' fields that clash with the file.
package write

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/engine/observe"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// Task is the executor's own copy of a planned write, with its progress. One goroutine works on it at a time.
type Task struct {
	plan.Write
	// Existed is whether the object was there when the write was planned.
	Existed bool
	// ChangesTemplate is set once the server has shown that the write changes a workload's pod template.
	ChangesTemplate bool
	// WasIdle is set if the write found the workload at 0 replicas despite an autoscaler. A rollback must restore that.
	WasIdle bool
	// HandedBack is set once a restored object is no longer the release's.
	HandedBack bool
	WrittenAt  time.Time
	// AwaitsTurn is set if the dry run needs something of an earlier phase, and so waits for the task's own.
	AwaitsTurn bool
	// Note is the object's message in the result, if the follower has none.
	Note string
	// Preview is the object as a dry run returned it. See [Writer.Previews].
	Preview *plan.Live
}

// NewTask starts a planned write.
func NewTask(w plan.Write) *Task { return &Task{Write: w, Existed: w.Live != nil} }

// Replaces reports whether this run's change to a workload gives a pod a successor. It accepts nil.
func (t *Task) Replaces(pod *corev1.Pod) bool {
	return t != nil && (t.Action == rollout.Recreated || t.ChangesTemplate && t.RollsOver(pod))
}

// compare notes what the server's answer shows of the change. It needs the whole object from before and after.
func (t *Task) compare(result *plan.Live) (same bool, err error) {
	if t.Live == nil || t.Live.Raw == nil || result.Raw == nil {
		return false, nil
	}
	before, beforeErr := t.Live.Content(t.GVK)
	after, afterErr := result.Content(t.GVK)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return false, fmt.Errorf("%s: %w", t.ID.Short(), err)
	}
	same = reflect.DeepEqual(before.Object, after.Object)
	// The action stays Created for the Namespace that this run had to make before it could take the lock.
	if same && t.Action == rollout.Configured {
		t.Action = rollout.Unchanged
	}
	return same, nil
}

func (t *Task) noteTemplateChange(result *plan.Live) {
	if t.Live != nil && t.Live.UID == result.UID && t.Live.Raw != nil && result.Raw != nil {
		t.ChangesTemplate = t.Live.Get("spec.template").Raw != result.Get("spec.template").Raw
	}
}

// Tasks are all of a run's tasks. Many goroutines may read the set, but only one may change it, between steps.
type Tasks struct {
	// All is in the order of the plan.
	All  []*Task
	byID map[manifest.ID]*Task
}

// Add starts planned writes, and returns their tasks.
func (s *Tasks) Add(writes []plan.Write) []*Task {
	if s.byID == nil {
		s.byID = make(map[manifest.ID]*Task, len(writes))
	}
	first := len(s.All)
	for _, w := range writes {
		t := NewTask(w)
		s.All = append(s.All, t)
		s.byID[t.ID] = t
	}
	return slices.Clip(s.All[first:])
}

// Replan gives a task the write that was planned for it late, whose ID may have lost its namespace.
func (s *Tasks) Replan(t *Task, w plan.Write) {
	w.Phase = t.Phase
	w.Stage = max(w.Stage, t.Stage)
	w.CheckFrom = max(w.CheckFrom, t.CheckFrom)
	delete(s.byID, t.ID)
	*t = *NewTask(w)
	s.byID[t.ID] = t
}

// Get returns an object's task, or nil.
func (s *Tasks) Get(id manifest.ID) *Task { return s.byID[id] }

// WorkloadOf returns the task of the workload that a pod belongs to, or nil.
func (s *Tasks) WorkloadOf(pod observe.Pod) *Task {
	for _, id := range slices.Backward(pod.Lineage) {
		if t := s.byID[id]; t != nil {
			return t
		}
	}
	return nil
}
