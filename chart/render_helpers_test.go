package chart_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/chart"
	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// hidden is the value that no error or warning may quote.
const hidden = "hunter2xyz"

type tree map[string]string

// write puts the files in a new folder, with a Chart.yaml for a chart named app unless they have one.
func (files tree) write(t *testing.T) string {
	t.Helper()
	folder := t.TempDir()
	put := func(name, text string) {
		path := filepath.Join(folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	put("Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\n")
	for name, text := range files {
		put(name, text)
	}
	return folder
}

// onStdin gives a values file that errors call "stdin".
func onStdin(text string) chart.Values {
	return chart.Values{Files: []string{"-"}, Stdin: strings.NewReader(text)}
}

func loadWith(t *testing.T, folder string, values chart.Values) *chart.Chart {
	t.Helper()
	return sandboxtest.Must(chart.Load(t.Context(), folder, chart.Options{Values: values}))(t)
}

var asEU = helm.RenderOptions{Name: "eu", Namespace: "shop"}

func renderOffline(t *testing.T, folder string, values chart.Values) (*helm.Rendered, error) {
	t.Helper()
	loaded, err := chart.Load(t.Context(), folder, chart.Options{Values: values})
	if err != nil {
		return nil, err
	}
	return loaded.Render(t.Context(), nil, asEU)
}

func expectInputError(t *testing.T, err error, want string) {
	t.Helper()
	if _, ok := errors.AsType[manifest.Errors](err); !ok || err.Error() != want {
		t.Errorf("got the %T\n%v\nwant the input error\n%s", err, err, want)
	}
}
