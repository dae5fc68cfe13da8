package drift

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/json"
)

func FuzzCompare(f *testing.F) {
	const (
		head = `{"apiVersion":"v1","kind":"Pod",`
		spec = `"spec":{"containers":[{"name":"a","args":["b"],"ports":[{"containerPort":53,"protocol":"UDP"}],"resources":{"limits":{"cpu":`
	)
	f.Add([]byte(head+spec+`0.5}}}]}}`), []byte(head+`"metadata":{"labels":{"a.b":"c"},"managedFields":[{"manager":"edit","operation":"Update",
"fieldsV1":{"f:spec":{"f:containers":{"k:{\"name\":\"a\"}":{"f:args":{"v:\"b\"":{}},"f:resources":{}}}}}}]},`+spec+`"600m"}}}]}}`))
	f.Add([]byte(`{"spec":{"size":"1Gi","a":[{"name":1},null]}}`), []byte(`{"spec":{"size":1073741824,"a":{}}}`))
	f.Fuzz(func(t *testing.T, wantedText, liveText []byte) {
		var wanted, live map[string]any
		if json.Unmarshal(wantedText, &wanted) != nil || json.Unmarshal(liveText, &live) != nil || wanted == nil || live == nil {
			return
		}
		for _, field := range Compare(wanted, live) {
			if field.Path == "" {
				t.Errorf("%+v names no field", field)
			}
		}
		if live["aggregationRule"] == nil {
			if fields := Compare(live, live); len(fields) > 0 {
				t.Errorf("an object differs from itself: %+v", fields)
			}
		}
	})
}
