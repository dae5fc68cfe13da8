package feed

import (
	"bytes"
	"testing"
)

func TestRelistForgetsOnlyTheVersions(t *testing.T) {
	t.Parallel()
	stored, listed := position{Version: "7", Scope: "s", Lists: 2, Synced: true}, position{Scope: "s", Lists: 2, Synced: true}
	store, want := memoryStore{values: map[string][]byte{}}, map[string][]byte{}
	for _, name := range []string{"", "web", "position", "a/position"} {
		w := &watch{rules: &rules{Options: Options{Name: name}}}
		key, object := w.prefix("position", "apps", "Deployment")+"shop", w.prefix("object", "", "Pod")+"position/web"
		store.values[key], want[key] = encodeJSON(stored), encodeJSON(listed)
		store.values[object], want[object] = []byte("a state"), []byte("a state")
	}
	if err := Relist(t.Context(), store); err != nil {
		t.Fatal(err)
	}
	for key, value := range want {
		if !bytes.Equal(store.values[key], value) {
			t.Errorf("%s is %s, want %s", key, store.values[key], value)
		}
	}
}
