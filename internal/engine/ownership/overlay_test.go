package ownership

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
)

func TestOverlay(t *testing.T) {
	object := func(text string) (fields map[string]any) {
		if err := json.Unmarshal([]byte(text), &fields); err != nil {
			t.Fatal(err)
		}
		return fields
	}
	for name, test := range map[string]struct{ live, desired, ours, theirs, want string }{
		"a dropped field of ours goes, and theirs and defaults stay": {
			`{"a":1,"b":1,"shared":1,"theirs":1,"default":1}`, `{"a":2}`, `{"f:a":{},"f:b":{},"f:shared":{}}`, `{"f:theirs":{},"f:shared":{}}`,
			`{"a":2,"shared":1,"theirs":1,"default":1}`,
		},
		"an atomic map is replaced": {`{"m":{"x":1}}`, `{"m":{"y":1}}`, `{"f:m":{}}`, `{}`, `{"m":{"y":1}}`},
		"a map of ours stays for a key of theirs": {
			`{"m":{"x":1,"y":1}}`, `{}`, `{"f:m":{".":{},"f:x":{}}}`, `{"f:m":{"f:y":{}}}`, `{"m":{"y":1}}`,
		},
		"list items are matched by key, defaulted or not": {
			`{"l":[{"port":1,"protocol":"TCP","old":1},{"port":2,"protocol":"TCP"},{"port":3,"protocol":"TCP"}]}`, `{"l":[{"port":1,"new":1}]}`,
			`{"f:l":{"k:{\"port\":1,\"protocol\":\"TCP\"}":{".":{},"f:port":{},"f:old":{}},` +
				`"k:{\"port\":2,\"protocol\":\"TCP\"}":{".":{},"f:port":{}}}}`,
			`{"f:l":{"k:{\"port\":3,\"protocol\":\"TCP\"}":{".":{},"f:port":{}}}}`,
			`{"l":[{"port":1,"protocol":"TCP","new":1},{"port":3,"protocol":"TCP"}]}`,
		},
		"a set keeps their values": {`{"s":["a","b"]}`, `{"s":["c"]}`, `{"f:s":{"v:\"a\"":{}}}`, `{"f:s":{"v:\"b\"":{}}}`, `{"s":["c","b"]}`},
	} {
		ours := Fields(metav1.ManagedFieldsEntry{FieldsV1: metav1.NewFieldsV1(test.ours)})
		theirs := Fields(metav1.ManagedFieldsEntry{FieldsV1: metav1.NewFieldsV1(test.theirs)})
		if diff := cmp.Diff(object(test.want), Overlay(object(test.live), object(test.desired), ours, theirs)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
