package manifest_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/manifest"
)

func numbered(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

// Each shape makes one error a line, after a head of one line.
var shapesOfManyErrors = map[string]struct{ head, line, tail string }{
	"numbers":        {"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {\n", "k%d: 1,\n", "}}"},
	"merged numbers": {"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {<<: {\n", "k%d: 1,\n", "}}}"},
	"JSON":           {`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {` + "\n", "\"k%d\": 1,\n", `"z": ""}}`},
	"unknown fields": {"{apiVersion: v1, kind: ConfigMap, metadata: {name: a},\n", "k%d: 1,\n", "}"},
	"a Secret":       {"{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {\n", "k %d: a,\n", "}}"},
	"list items": {"{apiVersion: v1, kind: List, items: [\n",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: a%d}, data: {a: 1}},\n", "]}"},
}

func TestManyErrorsAreAllPlacedAndAHundredAreListed(t *testing.T) {
	t.Parallel()
	for name, shape := range shapesOfManyErrors {
		for count, last := range map[int]string{100: ":101: ", 101: "and 1 more error", 2000: "and 1900 more errors"} {
			err := manifest.Validate(parse(t, shape.head+numbered(count, shape.line)+shape.tail))
			inputErrors, _ := errors.AsType[manifest.Errors](err)
			if len(inputErrors) != count {
				t.Fatalf("%s: got %d errors, want %d", name, len(inputErrors), count)
			}
			for i, inputErr := range inputErrors {
				if inputErr.Line != i+2 {
					t.Fatalf("%s: error %d is %v", name, i, inputErr)
				}
			}
			if lines := strings.Split(err.Error(), "\n"); len(lines) != min(count, 101) || !strings.Contains(lines[len(lines)-1], last) {
				t.Errorf("%s: %d errors gave %d lines, ending in %q", name, count, len(lines), lines[len(lines)-1])
			}
		}
	}
}

func TestTheServersErrorsArePlacedInALongKeyedList(t *testing.T) {
	t.Parallel()
	const count = 5000
	object := parse(t, "apiVersion: a.example.com/v1\nkind: A\nmetadata: {name: a}\nports:\n"+
		numbered(count, "- {port: %d, protocol: TCP}\n"))[0]
	for i := range count {
		if line := object.ErrorAt(fmt.Sprintf(`.ports[port=%d,protocol="TCP"].name`, i), "").Line; line != i+5 {
			t.Fatalf("item %d is placed on line %d", i, line)
		}
	}
}

func TestAnErrorUnderAHugeKeyDoesNotRepeatIt(t *testing.T) {
	t.Parallel()
	_, err := manifest.Parse("a.yaml", []byte(configMap("a")+"? "+strings.Repeat("a.", 50_000)+"\n: [.nan, .nan]\n"))
	if err == nil || len(err.Error()) > 5000 {
		t.Errorf("got %.200v, want two short errors", err)
	}
}

func TestMergesCountTowardsTheDepth(t *testing.T) {
	t.Parallel()
	_, err := manifest.Parse("a.yaml", []byte(configMap("a")+"data: "+strings.Repeat("{<<: ", 300)+"{a: b}"+strings.Repeat("}", 300)))
	if err == nil || !strings.Contains(err.Error(), "limit of 200 levels") {
		t.Errorf("got %v, want the limit on depth", err)
	}
}

func TestAnErrorIsPlacedInADocumentOfLargeValues(t *testing.T) {
	t.Parallel()
	const head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  big: |\n"
	objects := parse(t, head+strings.Repeat("    a line of a large file\n", 10_000)+"  mode: 0644\n")
	err := manifest.Validate(objects)
	if err == nil || !strings.Contains(err.Error(), `:10006: ConfigMap a: data["mode"] must be a string; write "0644"`) {
		t.Errorf("got %v", err)
	}
	if line := objects[0].ErrorAt("data.big", "").Line; line != 5 {
		t.Errorf("the large value is placed on line %d, want 5", line)
	}
}

func TestReadEndsWithItsContext(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := (manifest.Reader{Stdin: strings.NewReader(configMap("a"))}).Read(ctx, "-"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}

// The time for each error must not grow with their number.
func BenchmarkManyErrors(b *testing.B) {
	for name, shape := range shapesOfManyErrors {
		for _, count := range []int{2000, 20_000} {
			text := []byte(shape.head + numbered(count, shape.line) + shape.tail)
			b.Run(fmt.Sprint(name, "/", count), func(b *testing.B) {
				for b.Loop() {
					if objects, err := manifest.Parse("a.yaml", text); err != nil || manifest.Validate(objects) == nil {
						b.Fatalf("want errors from Validate alone, got %v", err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/error")
			})
		}
	}
}
