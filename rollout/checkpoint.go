package rollout

import (
	"encoding/json"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/k8s/edit"
)

// recollection is an edit as an earlier run made it. It is stored.
type recollection struct {
	Before *unstructured.Unstructured `json:"before"`
	After  *unstructured.Unstructured `json:"after"`
}

// recall takes over what an earlier run of the edit left. It returns the failure that the run was taking back, if any.
func (e *editor) recall(memory *edit.Checkpoint) (failure *Result) {
	if e.memory = memory; memory == nil || json.Unmarshal(memory.Saved, &e.earlier) != nil || json.Unmarshal(memory.Failure, &failure) != nil {
		return nil
	}
	e.before, e.after = e.earlier.Before, e.earlier.After
	return failure
}

// foresee saves what a patch is about to do, since the run may not live to see the answer.
func (e *editor) foresee(live *unstructured.Unstructured, patchType types.PatchType, patch []byte) error {
	if e.memory == nil || patchType != types.MergePatchType {
		return nil
	}
	document, err := live.MarshalJSON()
	if err == nil {
		document, err = jsonpatch.MergePatch(document, patch)
	}
	if err != nil {
		return err
	}
	after := &unstructured.Unstructured{}
	if err := after.UnmarshalJSON(document); err != nil {
		return err
	}
	return e.save(recollection{live, after})
}

// remember saves what the write did. If it found the change made already, that was the earlier run's doing.
func (e *editor) remember() error {
	switch {
	case e.memory == nil:
		return nil
	case e.before != nil:
		e.earlier = recollection{e.before, e.after}
	case e.earlier.Before == nil || e.earlier.Before.GetUID() != e.after.GetUID():
		e.earlier = recollection{}
	}
	return e.save(e.earlier)
}

func (e *editor) save(saved recollection) error {
	data, err := json.Marshal(saved)
	if err != nil {
		return err
	}
	return e.memory.Save(data)
}
