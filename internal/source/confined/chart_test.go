package confined

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/landfall-dev/landfall/chart"
	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

const endless = "{{ range 1000000000000 }}{{ end }}"

var options = helm.RenderOptions{Name: "shop", Namespace: "home"}

func pack(t *testing.T, template string, more ...string) (*chart.Chart, Packed) {
	given := chart.Options{Values: chart.Values{Set: []string{"count=1000000"}}}
	loaded := sandboxtest.Must(chart.Load(t.Context(), agenttest.WriteChart(t, template, more...), given))(t)
	return loaded, sandboxtest.Must(Pack(loaded))(t)
}

func open(t *testing.T, template string, more ...string) (direct, confined helm.Renderer) {
	loaded, packed := pack(t, template, more...)
	return loaded, sandboxtest.Must(NewPool(0).Open(t.Context(), "", packed))(t)
}

func TestAConfinedChartRendersAsADirectOne(t *testing.T) {
	t.Parallel()
	direct, confined := open(t, `
{apiVersion: v1, kind: ConfigMap, metadata: {name: first, generation: 9007199254740993}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}-{{ .Release.Revision }}-{{ .Release.IsUpgrade }} }
data:
  count: "<{{ .Values.count }}>"
  hour: "{{ dateInZone "15" 0 "Asia/Tokyo" }}"
  key: "{{ genPrivateKey "ecdsa" | contains "PRIVATE" }}"
`, "templates/NOTES.txt", "In {{ .Release.Namespace }}",
		"crds/a.yaml", "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}}")
	if confined.Metadata() != direct.Metadata() || confined.Digest() != direct.Digest() || !cmp.Equal(confined.Values(), direct.Values()) {
		t.Errorf("got %v, %s and %v", confined.Metadata(), confined.Digest(), confined.Values())
	}
	for _, values := range []map[string]any{nil, {}, {"count": 1e6}, {"count": int64(2e6)}} {
		options := helm.RenderOptions{Name: "shop", Namespace: "home", Revision: 3, IsUpgrade: true, Values: values}
		want := sandboxtest.Must(direct.Render(t.Context(), nil, options))(t)
		got := sandboxtest.Must(confined.Render(t.Context(), nil, options))(t)
		if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(manifest.Object{})); diff != "" || len(got.Objects) != 2 {
			t.Errorf("%v (-direct +confined):\n%s", values, diff)
		}
	}
}

func TestAMistakeStaysAnInputError(t *testing.T) {
	t.Parallel()
	direct, confined := open(t, "\n{{ .Values.absent.key }}")
	_, directErr := direct.Render(t.Context(), nil, options)
	_, err := confined.Render(t.Context(), nil, options)
	want, _ := errors.AsType[manifest.Errors](directErr)
	if got, _ := errors.AsType[manifest.Errors](err); len(got) != 1 || !cmp.Equal(got, want) {
		t.Errorf("got %v, want %v", err, directErr)
	}
	_, err = NewPool(0).Open(t.Context(), "", Packed{Archive: []byte("no archive")})
	if !errors.Is(err, kube.ErrInvalid) || !strings.Contains(err.Error(), "not a chart's archive") {
		t.Errorf("a damaged archive gave %v", err)
	}
}

func TestAChartIsHeldToTheLimits(t *testing.T) {
	t.Parallel()
	const object = "\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a{{ . }} }}\n"
	for name, c := range map[string]struct{ template, notes, want string }{
		"one allocation": {`{{ repeat 4000000000 "x" }}`, "", "more than 512 MiB of memory"},
		"growth":         {`{{ $s := "x" }}{{ range 40 }}{{ $s = print $s $s }}{{ end }}`, "", "more than 512 MiB of memory"},
		"objects":        {"{{ range 5001 }}" + object + "{{ end }}", "", "more than 5000 objects"},
		"output":         {"{{ range 1 }}" + object + "{{ end }}", `{{ repeat 6000000 "\x01" }}`, "more than 32 MiB"},
	} {
		_, confined := open(t, c.template, "templates/NOTES.txt", c.notes)
		_, err := confined.Render(t.Context(), nil, options)
		if _, isInputError := errors.AsType[manifest.Errors](err); !isInputError || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestAKnownArchiveStartsNoProcess(t *testing.T) {
	t.Parallel()
	_, packed := pack(t, endless)
	_, other := pack(t, "")
	pool := NewPool(0)
	first := sandboxtest.Must(pool.Open(t.Context(), "", packed))(t)
	pool.time = 0 // No process can run now.
	if again := sandboxtest.Must(pool.Open(t.Context(), "", packed))(t); again.Digest() != first.Digest() {
		t.Errorf("the digest was %s, and is %s", first.Digest(), again.Digest())
	}
	if _, err := pool.Open(t.Context(), "", other); err == nil {
		t.Error("another archive of the same name and version was taken as known")
	}
}

func TestOneOwnerLeavesAPlaceForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, started, finish := NewPool(0), make(chan string, 4), make(chan struct{})
		ctx, cancel := context.WithCancel(t.Context())
		for _, owner := range []string{"a", "a", "b", "c"} {
			go func() {
				_ = pool.inTurn(ctx, owner, func() error {
					started <- owner
					<-finish
					return nil
				})
			}()
			synctest.Wait()
		}
		cancel()
		synctest.Wait()
		close(finish)
		synctest.Wait()
		if len(started) != 2 || <-started+<-started != "ab" || len(pool.owners)+len(pool.places) > 0 {
			t.Error("want a and b to run, and nothing to be left")
		}
	})
}
