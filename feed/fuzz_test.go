package feed

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/s2"
)

func FuzzDiff(f *testing.F) {
	f.Add(`{"a":{"b/c":1,"~":[1,{"d":2}]},"e":"x"}`, `{"a":{"b/c":2,"~":[1]},"f":{"g":{}}}`, "/a/b~1c")
	f.Add(`{"a":[],"":null}`, `{"a":{},"":{"":1}}`, "/*/~2")
	f.Fuzz(func(t *testing.T, one, other, pointer string) {
		var values [2]map[string]any
		var texts [2][]byte
		for i, text := range []string{one, other} {
			decoder := json.NewDecoder(strings.NewReader(text))
			decoder.UseNumber()
			if decoder.Decode(&values[i]) != nil || values[i] == nil {
				return
			}
			texts[i], _ = json.Marshal(values[i])
		}
		changes := diff(texts[0], texts[1], nil)
		if _, err := json.Marshal(changes); err != nil || (len(changes) == 0) != reflect.DeepEqual(values[0], values[1]) {
			t.Fatalf("from %s to %s: got %+v, %v", texts[0], texts[1], changes, err)
		}
		ignored, err := parsePatterns([]string{pointer})
		if err != nil {
			return
		}
		for _, change := range diff(texts[0], texts[1], ignored) {
			if strings.HasPrefix(change.Path+"/", pointer+"/") ||
				!slices.ContainsFunc(changes, func(c FieldChange) bool { return c.Path == change.Path }) {
				t.Errorf("ignoring %s gives %s", pointer, change.Path)
			}
		}
	})
}

func FuzzSecretChange(f *testing.F) {
	f.Add("password", "", "2")
	f.Add("a/b~c.d", `"`, "\n")
	f.Fuzz(func(t *testing.T, key, old, added string) {
		const secret = "s3cret"
		if strings.Contains(key, secret) || added == "" {
			return
		}
		var states [2]snapshot
		for i, value := range []string{old + secret, old + secret + added} {
			object, _ := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "Secret", "data": map[string]string{key: value}})
			redacted, err := redact(object, []byte("key"))
			if err != nil {
				t.Fatal(err)
			}
			states[i], err = decodeSnapshot(redacted.encode())
			if err != nil || bytes.Contains(states[i].object, []byte(secret)) {
				t.Fatalf("stored %s, %v", states[i].object, err)
			}
		}
		changes := compare(states[0], states[1], nil)
		if text, _ := json.Marshal(changes); len(changes) != 1 || bytes.Contains(text, []byte(secret)) {
			t.Errorf("got %s", text)
		}
	})
}

func FuzzSnapshot(f *testing.F) {
	f.Add([]byte(`{"a":1}`))
	f.Add([]byte("{}\x00" + `{"/data/a":"digest"}`))
	f.Fuzz(func(t *testing.T, plain []byte) {
		read, err := decodeSnapshot(append([]byte{valueFormat}, s2.Encode(nil, plain)...))
		if err != nil {
			return
		}
		again, err := decodeSnapshot(read.encode())
		if err != nil || !bytes.Equal(again.object, read.object) || !maps.Equal(again.digests, read.digests) {
			t.Errorf("%+v came back as %+v, %v", read, again, err)
		}
	})
}
