package record

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/landfall-dev/landfall/manifest"
)

func FuzzBody(f *testing.F) {
	entry := Entry{ID: manifest.ID{Kind: "Secret", Namespace: "a", Name: "b"}, Manifest: json.RawMessage(`{"a":1}`), Since: 1}
	parts, err := (&body{Objects: []Entry{entry}}).encode()
	if err != nil {
		f.Fatal(err)
	}
	f.Add(parts[0])
	f.Add(parts[0][:len(parts[0])-1])
	f.Fuzz(func(t *testing.T, stored []byte) {
		read, err := decodeBody([][]byte{stored})
		if err != nil {
			return
		}
		parts, err := read.encode()
		if err != nil {
			t.Fatal(err)
		}
		again, err := decodeBody(parts)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(len(read.entries()), len(again.entries())); diff != "" {
			t.Error(diff)
		}
	})
}

func TestALargeBodyIsReadWhole(t *testing.T) {
	large := json.RawMessage(`"` + strings.Repeat("a", 17<<20) + `"`)
	parts, err := (&body{Objects: []Entry{{Manifest: large}}}).encode()
	if err != nil {
		t.Fatal(err)
	}
	if read, err := decodeBody(parts); err != nil || string(read.Objects[0].Manifest) != string(large) {
		t.Errorf("it came back changed: %v", err)
	}
}
