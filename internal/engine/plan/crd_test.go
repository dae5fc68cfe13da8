package plan

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestWhichSchemaMayReplaceTheLiveOne(t *testing.T) {
	const live = `[{"name":"v1","served":true,"storage":false,"schema":{"properties":{"a":{"type":"string","enum":["x","y"]},` +
		`"any":{"x-kubernetes-preserve-unknown-fields":true}}}}]`
	for _, test := range []struct {
		from, to string
		want     bool
	}{
		{"", "", true},
		{`"storage":false,`, "", true},
		{`"a":`, `"b":{},"a":`, true},
		{`[{`, `[{"name":"v0"},{`, true},
		{`"a":`, `"b":`, false},
		{`"v1"`, `"v2"`, false},
		{`"any":{`, `"any":{"description":"free",`, true},
		{`"any":{`, `"any":{"properties":{"db":{"type":"object"}},`, false},
		{`"string"`, `"object"`, false},
		{`,"y"`, "", false},
		{`"served":true`, `"served":false`, false},
	} {
		if got := coversVersions(gjson.Parse(strings.Replace(live, test.from, test.to, 1)), gjson.Parse(live)); got != test.want {
			t.Errorf("%+v", test)
		}
	}
}
