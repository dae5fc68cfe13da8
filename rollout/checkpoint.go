package rollout

import (
	"encoding/json"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/k8s/edit"
)

// savedEdit is the content of an edit's checkpoint: the object before and after the write. Its JSON is a stored format.
type savedEdit struct {
	Before *unstructured.Unstructured `json:"before"`
	After  *unstructured.Unstructured `json:"after"`
}

// loadCheckpoint takes over what an earlier attempt saved. It returns the failure that the attempt was rolling back, if any.
func (e *editor) loadCheckpoint(checkpoint *edit.Checkpoint) (failure *Result) {
	e.checkpoint = checkpoint
	if checkpoint == nil || json.Unmarshal(checkpoint.Saved, &e.saved) != nil || json.Unmarshal(checkpoint.Failure, &failure) != nil {
		return nil
	}
	e.before, e.after = e.saved.Before, e.saved.After
	return failure
}

// checkpointBeforeWrite saves what a patch is about to do, because the process may die before the server answers.
func (e *editor) checkpointBeforeWrite(live *unstructured.Unstructured, patchType types.PatchType, patch []byte) error {
	if e.checkpoint == nil || patchType != types.MergePatchType {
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
	return e.save(savedEdit{live, after})
}

// checkpointAfterWrite saves what the write did. If the write found nothing to change, an earlier attempt made the
// change, and what that attempt saved is kept unless the object has been replaced since.
func (e *editor) checkpointAfterWrite() error {
	switch {
	case e.checkpoint == nil:
		return nil
	case e.before != nil:
		e.saved = savedEdit{e.before, e.after}
	case e.saved.Before == nil || e.saved.Before.GetUID() != e.after.GetUID():
		e.saved = savedEdit{}
	}
	return e.save(e.saved)
}

func (e *editor) save(saved savedEdit) error {
	data, err := json.Marshal(saved)
	if err != nil {
		return err
	}
	return e.checkpoint.Save(data)
}
