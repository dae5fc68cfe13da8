package manifest_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func TestRealBundlesAreValid(t *testing.T) {
	t.Parallel()
	reader := manifest.Reader{Recursive: true, Warn: func(warning *manifest.Error) { t.Error(warning) }}
	objects, err := reader.Read(t.Context(), sandboxtest.SharedDir(t, "manifests"))
	if err != nil {
		t.Fatal(err)
	}
	if want := 131 + 59; len(objects) != want {
		t.Errorf("read %d objects, want %d", len(objects), want)
	}
	if err := manifest.Validate(objects); err != nil {
		t.Error(err)
	}
}

func TestReadsAsKubectlDoes(t *testing.T) {
	t.Parallel()
	t.Run("corner cases", func(t *testing.T) { compareWithKubectl(t, filepath.Join("testdata", "readings")) })
	t.Run("bundles", func(t *testing.T) { compareWithKubectl(t, sandboxtest.SharedDir(t, "manifests")) })
	t.Run("encodings", func(t *testing.T) {
		text, err := os.ReadFile(filepath.Join("testdata", "readings", "scalars.yaml"))
		if err != nil {
			t.Fatal(err)
		}
		files := map[string]string{}
		for _, name := range []string{"crlf", "bom", "utf-16le", "utf-16be"} {
			named := bytes.ReplaceAll(text, []byte("name: scalars"), []byte("name: "+name))
			files[name+".yaml"] = savings[name](string(named))
		}
		compareWithKubectl(t, writeFiles(t, files))
	})
}

func compareWithKubectl(t *testing.T, dir string) {
	t.Helper()
	// Removing an annotation that no object has makes kubectl print what it read.
	command := exec.CommandContext(t.Context(), sandboxtest.Tool(t, "kubectl"),
		"annotate", "--local", "-o", "json", "-R", "-f", dir, "absent-")
	command.Env = append(os.Environ(), "KUBECONFIG="+os.DevNull)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("kubectl: %v: %s", err, &stderr)
	}
	objects, err := manifest.Reader{Recursive: true}.Read(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	decoder := json.NewDecoder(bytes.NewReader(output))
	for _, object := range objects {
		var raw json.RawMessage
		var want map[string]any
		if err := errors.Join(decoder.Decode(&raw), kjson.Unmarshal(raw, &want)); err != nil {
			t.Fatalf("kubectl has no object for %s: %v", object.ID(), err)
		}
		if metadata := want["metadata"].(map[string]any); len(object.GetAnnotations()) == 0 {
			delete(metadata, "annotations") // the command's own addition
			delete(object.Object["metadata"].(map[string]any), "annotations")
		}
		if !reflect.DeepEqual(want, object.Object) {
			t.Errorf("%s:%d (-kubectl +ours):\n%s", object.File, object.Line, cmp.Diff(want, object.Object))
		}
	}
	if err := decoder.Decode(&struct{}{}); !errors.Is(err, io.EOF) {
		t.Errorf("kubectl read more than our %d objects", len(objects))
	}
}
