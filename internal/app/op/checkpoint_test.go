package op

import (
	"encoding/json"
	"testing"

	"github.com/landfall-dev/landfall/internal/k8s/edit"
	"github.com/landfall-dev/landfall/rollout"
)

type memoryStore struct{ saved Checkpoint }

func (s *memoryStore) Load() Checkpoint { return s.saved }

func (s *memoryStore) Save(checkpoint Checkpoint) error {
	s.saved = checkpoint
	return nil
}

func TestAFailureIsSavedBeforeItIsReportedAndIsReportedOnce(t *testing.T) {
	store := &memoryStore{}
	reported := 0
	for attempt := range 2 {
		savingFailure(store, func(event rollout.Event) {
			if store.saved.Failure == nil {
				t.Error("the rollback began before its failure was saved")
			}
			if event.Result != nil {
				reported++
			}
		})(rollout.Event{Type: rollout.EventRollback, Result: &rollout.Result{Revision: attempt + 1}})
	}
	if reported != 1 || store.saved.Failure.Revision != 1 {
		t.Errorf("reported %d times, and saved %+v", reported, store.saved.Failure)
	}
}

func TestSavingAnEditKeepsTheFailure(t *testing.T) {
	store := &memoryStore{Checkpoint{Edit: json.RawMessage("1"), Failure: &rollout.Result{Verdict: rollout.Failed}}}
	checkpoint := edit.CheckpointFrom(withEditCheckpoint(t.Context(), store))
	if string(checkpoint.Saved) != "1" || checkpoint.Failure == nil {
		t.Errorf("the library is given %+v", checkpoint)
	}
	if err := checkpoint.Save(json.RawMessage("2")); err != nil || string(store.saved.Edit) != "2" || store.saved.Failure == nil {
		t.Errorf("saved %+v, %v", store.saved, err)
	}
}
