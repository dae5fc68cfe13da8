package feed

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/landfall-dev/landfall/kube"
)

func describe(changes []FieldChange) string {
	var lines []string
	for _, c := range changes {
		lines = append(lines, fmt.Sprintf("%s %s>%s", c.Path, c.Old, c.New))
	}
	return strings.Join(lines, "; ")
}

func TestDiff(t *testing.T) {
	for _, c := range []struct{ name, before, after, ignore, want string }{
		{"key order and escapes are no change", `{"a":"<","b":1}`, `{"b":1,"a":"\u003c"}`, "", ""},
		{"a large number keeps its digits", `{"n":9007199254740992}`, `{"n":9007199254740993}`, "", "/n 9007199254740992>9007199254740993"},
		{"null is not absence", `{"a":null}`, `{"b":null}`, "", "/a null>; /b >null"},
		{"keys are escaped", `{"a/b~":1}`, `{"a/b~":2}`, "", "/a~1b~0 1>2"},
		{"a new map is opened", `{}`, `{"labels":{"a":"1","b":"2"}}`, "", `/labels/a >"1"; /labels/b >"2"`},
		{"an empty map is a value", `{}`, `{"emptyDir":{}}`, "", "/emptyDir >{}"},
		{"an element comes whole", `{"l":[1]}`, `{"l":[2,{"a":1}]}`, "", `/l/0 1>2; /l/1 >{"a":1}`},
		{"a change of type", `{"a":{"b":1}}`, `{"a":[1]}`, "", `/a {"b":1}>[1]`},
		{"an ignored tree", `{"status":{"a":1},"x":1}`, `{"status":{"a":2},"x":2}`, "/status", "/x 1>2"},
		{"an ignored key of a new map", `{}`, `{"m":{"a/b":"1"}}`, "/m/a~1b", ""},
		{"a wildcard", `{"l":[{"t":1,"u":1}]}`, `{"l":[{"t":2,"u":2}]}`, "/l/*/t", "/l/0/u 1>2"},
		{"a prefix of a key is not the key", `{"spec2":1}`, `{"spec2":2}`, "/spec", "/spec2 1>2"},
		{"a node's heartbeat", `{"status":{"conditions":[{"lastHeartbeatTime":"a"}]}}`,
			`{"status":{"conditions":[{"lastHeartbeatTime":"b"}]}}`, "", ""},
	} {
		ignored, err := parsePatterns(strings.Fields(c.ignore))
		if got := describe(diff([]byte(c.before), []byte(c.after), append(ignored, bookkeeping...))); err != nil || got != c.want {
			t.Errorf("%s: got %q (%v), want %q", c.name, got, err, c.want)
		}
	}
}

func drawValue(t *rapid.T, depth int) any {
	switch rapid.IntRange(0, min(2, depth)).Draw(t, "shape") {
	case 1:
		list := []any{}
		for range rapid.IntRange(0, 2).Draw(t, "length") {
			list = append(list, drawValue(t, depth-1))
		}
		return list
	case 2:
		members := map[string]any{}
		for _, key := range rapid.SliceOfN(rapid.SampledFrom([]string{"a", "*", "/", "", `"`}), 0, 3).Draw(t, "keys") {
			members[key] = drawValue(t, depth-1)
		}
		return members
	}
	return rapid.SampledFrom([]any{nil, true, 1, "1", "", ":"}).Draw(t, "scalar")
}

func TestDiffIsEmptyOnlyForEqualValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := map[string]any{"x": drawValue(t, 3)}, map[string]any{"x": drawValue(t, 3)}
		before, _ := json.Marshal(a)
		after, _ := json.Marshal(b)
		forth, back := diff(before, after, nil), diff(after, before, nil)
		mirrored := slices.EqualFunc(forth, back, func(f, b FieldChange) bool {
			return f.Path == b.Path && bytes.Equal(f.Old, b.New) && bytes.Equal(f.New, b.Old)
		})
		if !mirrored || (len(forth) == 0) != reflect.DeepEqual(a, b) {
			t.Fatalf("%s to %s gives %q, and back %q", before, after, describe(forth), describe(back))
		}
	})
}

func TestDigestsDependOnTheKeyAndTheSecret(t *testing.T) {
	seen := map[string]bool{}
	for _, c := range [][2]string{{"uid-1", "key-1"}, {"uid-1", "key-2"}, {"uid-2", "key-1"}} {
		s, err := redact(fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Secret","metadata":{"uid":%q},`+
			`"data":{"a":"eA==","b":"eA=="}}`, c[0]), []byte(c[1]))
		if err != nil {
			t.Fatal(err)
		}
		for digest := range maps.Values(s.digests) {
			seen[digest] = true
		}
	}
	if len(seen) != 6 {
		t.Errorf("one value has %d digests over two paths, two Secrets and two keys, want 6", len(seen))
	}
}

func TestBadOptions(t *testing.T) {
	for want, options := range map[string]Options{
		"kind: ":         {Kind: "deploy/web"},
		"namespaces: ":   {Kind: "pods", Namespaces: []string{""}},
		"labels: 1:16: ": {Kind: "pods", Selector: kube.Selector{Labels: "a=b,c in (x,y),d in"}},
		"fields: 1:5: ":  {Kind: "pods", Selector: kube.Selector{Fields: "a=b,c"}},
		"about: 1:1: ":   {Kind: "events", About: "=="},
		`on: "create"`:   {Kind: "pods", On: []Type{"CREATE"}},
		"where: 2:3: ":   {Kind: "pods", Where: "true &&\n  nope"},
		"ignore: 1:3: ":  {Kind: "pods", Ignore: []string{"/a~b"}},
		`ignore: "a.b"`:  {Kind: "pods", Ignore: []string{"a.b"}},
	} {
		if err := options.Validate(); !errors.Is(err, kube.ErrInvalid) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s...", err, want)
		}
	}
}
