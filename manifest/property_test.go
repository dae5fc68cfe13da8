package manifest_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/landfall-dev/landfall/manifest"
)

// savings are the ways in which editors and shells save one text.
var savings = map[string]func(string) string{
	"plain":           func(text string) string { return text },
	"crlf":            func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
	"cr":              func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
	"bom":             savedAs(unicode.UTF8BOM),
	"utf-16le":        savedAs(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
	"utf-16be":        savedAs(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
	"utf-16 unmarked": savedAs(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)),
	"utf-32":          savedAs(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)),
}

func savedAs(e encoding.Encoding) func(string) string {
	return func(text string) string {
		saved, _ := e.NewEncoder().String(text)
		return saved
	}
}

func pick[T any](random *rand.Rand, choices ...T) T {
	return choices[random.IntN(len(choices))]
}

func randomText(random *rand.Rand) string {
	var text strings.Builder
	for range random.IntN(5) {
		text.WriteString(pick(random, "yes", "0", "644", "1e3", ".", "-", "_", "---", "\n", "\n---\n",
			" ", ": ", "#", "é", "🚀", `"`, "\\", "*a", "{", "~", "<"))
	}
	return text.String()
}

func randomValue(random *rand.Rand, depth int) any {
	switch kind := random.IntN(5); {
	case kind == 0 && depth > 0:
		items := make([]any, random.IntN(4))
		for i := range items {
			items[i] = randomValue(random, depth-1)
		}
		return items
	case kind <= 2 && depth > 0:
		fields := map[string]any{}
		for range random.IntN(4) {
			fields["k"+randomText(random)] = randomValue(random, depth-1)
		}
		return fields
	}
	return pick[any](random, nil, true, random.Int64(), -random.Int64N(100), float64(random.IntN(100))+0.25, "s"+randomText(random))
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	t.Parallel()
	indented := func(value any) ([]byte, error) { return json.MarshalIndent(value, "", "\t") }
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var text string
		var want []map[string]any
		var lines []int
		for i := range 1 + random.IntN(4) {
			object := map[string]any{"apiVersion": "a.b/v1", "kind": "A", "metadata": map[string]any{"name": fmt.Sprint(i)},
				"spec": randomValue(random, 4)}
			data, err := pick(random, yaml.Marshal, json.Marshal, indented)(object)
			if err != nil {
				t.Fatal(err)
			}
			text += pick(random, "---\n", "--- # c\n", "---\n---\n\n", "---\n# Source: a.yaml\n---\n")
			want, lines = append(want, object), append(lines, strings.Count(text, "\n")+1)
			text += strings.TrimSuffix(string(data), "\n") + "\n"
		}
		for name, save := range savings {
			objects, err := manifest.Parse("f", []byte(save(text)))
			if err != nil || len(objects) != len(want) {
				t.Fatalf("seed %d, %s: %d objects, %v, from\n%s", seed, name, len(objects), err, text)
			}
			for i, object := range objects {
				if !reflect.DeepEqual(object.Object, want[i]) || object.Line != lines[i] {
					t.Fatalf("seed %d, %s: read %v at line %d, want %v at line %d", seed, name, object.Object, object.Line, want[i], lines[i])
				}
			}
		}
	}
}

func TestPlainScalarsGetKubectlsTypes(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 0))
	for range 5000 {
		var scalar string
		for range 1 + random.IntN(5) {
			scalar += pick(random, "0", "1", "7", "9", "0", "1", ".", "_", "-", "+", "e", "E",
				"0x", "0b", "0o", "f", ":", "n", "inf", "999999999999999999", "2001-1-2")
		}
		if text := configMap("a") + pick(random, "x: "+scalar, "x:\n  "+scalar+": v") + "\n"; !agreesWithLibrary(t, text) {
			if _, err := yaml.YAMLToJSON([]byte(text)); err == nil {
				t.Fatalf("kubectl's library reads what we refuse:\n%s", text)
			}
		}
	}
}

func TestMutatedDocumentsReadAsKubectlReadsThem(t *testing.T) {
	t.Parallel()
	const body = "a: &a\n  b: [c, {d: e}] # f\n  g: |\n    h\n\n    i\nj:\n- k: 'l'\n  <<: *a\n# m\n- >-\n  o\n- \"p\"\n"
	random, compared := rand.New(rand.NewPCG(2, 0)), 0
	for range 4000 {
		text := body
		for range 1 + random.IntN(3) {
			at := random.IntN(len(text))
			text = text[:at] +
				pick(random, "", " ", "\n", "\t", "#", " #", ":", "- ", "? ", ",", "*a", "&a ", "|", "'", "!!str ", "\\") +
				text[at+random.IntN(2):]
		}
		if agreesWithLibrary(t, configMap("a")+text+"\n") {
			compared++
		} else if _, err := yaml.YAMLToJSON([]byte(configMap("a") + text + "\n")); err == nil {
			_, err := manifest.Parse("f", []byte(configMap("a")+text+"\n"))
			t.Errorf("kubectl's library reads %q, and we say %v", text, err)
		}
	}
	if compared < 500 {
		t.Errorf("only %d documents could be compared", compared)
	}
}

// agreesWithLibrary reports whether both we and the library behind kubectl read the text, and fails if differently.
func agreesWithLibrary(t *testing.T, text string) bool {
	t.Helper()
	objects, err := manifest.Parse("f", []byte(text))
	data, libraryErr := yaml.YAMLToJSON([]byte(text))
	var want map[string]any
	if err != nil || libraryErr != nil || kjson.Unmarshal(data, &want) != nil {
		return false
	}
	if !reflect.DeepEqual(objects[0].Object, want) {
		t.Fatalf("read %#v, want %#v, from %q", objects[0].Object, want, text)
	}
	return true
}

// incomparable matches what is handled before the YAML library sees a document, the tag "!", and keys of different
// types that may spell the same, of which the library keeps one at random.
var incomparable = regexp.MustCompile(`(?m)^---|^\s*\{|items|[\r\x00\x{FEFF}]|!(\s|$)|!<|[{,?\n]\s*["'!+.\d-][^\n]*:`)

func FuzzParse(f *testing.F) {
	paths, _ := filepath.Glob(filepath.Join("testdata", "readings", "*"))
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for document := range bytes.SplitSeq(data, []byte("\n---")) {
			f.Add(document, "spec.keys[1]")
		}
	}
	f.Add([]byte(secretHead+"stringData: &a\n  k: |\n    v\ndata:\n  <<: *a\nx: [0644, yes, 1e3] # c\n"), `.x[="1",b=2].c`)
	f.Fuzz(func(t *testing.T, data []byte, path string) {
		objects, err := manifest.Parse("f", data)
		if inputErrors, _ := errors.AsType[manifest.Errors](err); len(objects) == 0 && len(inputErrors) == 0 {
			t.Fatalf("no objects and no errors: %v", err)
		}
		_ = manifest.Validate(objects)
		for _, object := range objects {
			if id := object.ID(); id.Kind == "" || id.Name == "" || object.ErrorAt(path, "").Line < 1 {
				t.Errorf("%v has no identity or no line", object)
			}
			if _, err := json.Marshal(manifest.RedactObject(object.Clean().Unstructured).Object); err != nil {
				t.Error(err)
			}
		}
		if text := string(data); strings.HasSuffix(text, "\n") && !incomparable.MatchString(text) {
			agreesWithLibrary(t, text)
		}
	})
}
