package klovercloud

import (
	"encoding/json"
	"errors"
	"strconv"
	"testing"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

func FuzzWork(f *testing.F) {
	f.Add([]byte(`{"step":"a","claim":1,"process_id":"p","type":"Deployment","name":"web","namespace":"shop","images":["a:1"],
"descriptors":[{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"}}],
"pipeline":{"_metadata":{"company_id":"c"},"steps":[{"name":"a","next":["b"]}]}}`))
	f.Add([]byte(`{"claim":"1e99","descriptors":[null,"a"],"pipeline":{"steps":{"next":1}}`))
	f.Fuzz(func(t *testing.T, payload []byte) {
		// Even a job that is refused must be reported on.
		reference := referenceOf(payload)
		_, err := strconv.ParseInt(reference[refClaim], 10, 64)
		if err != nil || json.Unmarshal([]byte(reference[refNext]), new([]string)) != nil {
			t.Errorf("got %v", reference)
		}
		w, err := readWork(payload)
		if _, isInputError := errors.AsType[manifest.Errors](err); isInputError || errors.Is(err, kube.ErrInvalid) {
			return
		}
		if err != nil {
			t.Fatal(err)
		}
		badTarget := w.Name != "" && (w.target.Kind == "" || w.target.Namespace != w.Namespace)
		if w.Namespace == "" || len(w.objects) < len(w.Descriptors) || badTarget {
			t.Errorf("got %+v", w)
		}
	})
}
