package ruleset

import (
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/health"
)

func TestOverlay(t *testing.T) {
	rules := func(layer, kinds string) (all []health.Rule) {
		for kind := range strings.FieldsSeq(kinds) {
			all = append(all, health.Rule{Kind: kind, Healthy: layer})
		}
		return all
	}
	for _, c := range []struct{ lower, upper, want string }{
		{"", "", ""},
		{"B.x.io A.x.io", "C.x.io B.x.io", "A.x.io=lower B.x.io=upper C.x.io=upper"},
		{"Pod.", "Pod", "Pod=upper"},
		{"*.x.io", "A.x.io", "*.x.io=lower A.x.io=upper"},
		{"A.x.io A.sub.x.io *.sub.x.io A.xx.io", "*.x.io", "*.x.io=upper A.xx.io=lower"},
	} {
		var got []string
		for _, rule := range Overlay(rules("lower", c.lower), rules("upper", c.upper)) {
			got = append(got, rule.Kind+"="+rule.Healthy)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%q under %q: got %q, want %q", c.lower, c.upper, got, c.want)
		}
	}
}
