package chart

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/landfall-dev/landfall/internal/base/filescope"
	"github.com/landfall-dev/landfall/kube"
)

func FuzzUnpack(f *testing.F) {
	f.Add(chartYAML("a", "1.0.0"), "templates/a.yaml", "a")
	f.Add(chartYAML("a", "1"), "charts/shop.tgz", shopArchive)
	f.Add("name: a\nversion: v1", "requirements.yaml", "dependencies: [{name: b}]")
	f.Fuzz(func(t *testing.T, metadata, name, content string) {
		c, err := unpack(tree{"Chart.yaml": metadata, name: content}.archive())
		if err != nil {
			if !errors.Is(err, kube.ErrInvalid) {
				t.Fatalf("%v is not an input error", err)
			}
			return
		}
		packed, err := pack(c)
		mustDo(t, err)
		again, err := unpack(packed)
		mustDo(t, err)
		if digestOf(again) != digestOf(c) {
			t.Error("the digest changed on the way")
		}
	})
}

// FuzzIndex holds the shortcut through an index to what the parser makes of all of it.
func FuzzIndex(f *testing.F) {
	for _, index := range indexLayouts {
		f.Add(index)
	}
	f.Fuzz(func(t *testing.T, index string) {
		charts, err := readIndex(&filescope.Scope{}, []byte(index), "shop")
		var whole struct{ Entries map[string][]indexEntry }
		isJSON := strings.HasPrefix(strings.TrimSpace(index), "{")
		if err != nil || len(charts["shop"]) == 0 || isJSON || yaml.Unmarshal([]byte(index), &whole) != nil {
			return
		}
		if len(whole.Entries["shop"]) > 0 && !reflect.DeepEqual(charts["shop"], whole.Entries["shop"]) {
			t.Errorf("got %+v, want %+v", charts["shop"], whole.Entries["shop"])
		}
	})
}

func FuzzShownURL(f *testing.F) {
	for _, text := range []string{"", "/", "12/", "#", "@", "%", "?", "@sha256:", "://"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, scheme := range []string{"https://", "oci://", ""} {
			raw := scheme + "me:" + text + "sesame@host/chart"
			_, err := parseOCI(raw)
			if !strings.Contains(text, "sesame") && strings.Contains(shownURL(raw), "sesame") || err == nil {
				t.Errorf("%q is shown as %q, with the error %v", raw, shownURL(raw), err)
			}
		}
	})
}
