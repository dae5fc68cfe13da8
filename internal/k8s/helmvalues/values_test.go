package helmvalues

import (
	"fmt"
	"math"
	"reflect"
	"testing"

	"github.com/landfall-dev/landfall/manifest"
)

type values = map[string]any

func TestEncodedValuesKeepTheirTypes(t *testing.T) {
	want := values{"file": 1e6, "flag": int64(1e6), "list": []any{0.5, 2.0, int64(2), nil, values{"a": "1"}}}
	text, err := Encode(want)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := Decode(text); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%s gave %#v, %v", text, got, err)
	}
	if _, err := Encode(values{"a": math.Inf(1)}); err == nil {
		t.Error("infinity was encoded")
	}
}

func TestNumbersAreTheSameIfTemplatesPrintThemAlike(t *testing.T) {
	for _, number := range []int64{0, 3, -999_999, 999_999, 1_000_000, -1_000_000, 123_456_789} {
		printAlike := fmt.Sprint(number) == fmt.Sprint(float64(number))
		if same := Canonical(number) == Canonical(float64(number)); same != printAlike {
			t.Errorf("%d: the same is %v, and printed alike is %v", number, same, printAlike)
		}
	}
}

func TestAManifestShowsWhichNumbersWereIntegers(t *testing.T) {
	got := WithIntegers(values{"small": 3.0, "flag": 2e7, "file": 3e7, "part": 1e6 + 0.5}, "a: 20000000, b: 3e+07")
	if want := (values{"small": 3.0, "flag": int64(2e7), "file": 3e7, "part": 1e6 + 0.5}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v", got)
	}
}

func TestWhichKeysAreCredentials(t *testing.T) {
	for key, isHidden := range map[string]bool{
		"password": true, "bindpw": true, "masterKey": true, "api_key": true, "auth": true,
		"existingSecret": false, "secretName": false, "topologyKey": false, "key": false, "tag": false,
	} {
		if got := Redactor(values{"app": values{key: "some-value"}}, nil).Text("some-value"); got == manifest.Redacted != isHidden {
			t.Errorf("%s: %q", key, got)
		}
	}
}
