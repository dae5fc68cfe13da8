package expr

import (
	"strings"
	"testing"
)

func TestTypesStayShallow(t *testing.T) {
	for _, source := range []string{
		"false && size([1]" + strings.Repeat(".map(a, {a: a})", 40) + ") > 0",
		"false && optional.of(1)" + strings.Repeat(".optMap(a, {a: a})", 40) + ".hasValue()",
		"size([" + strings.Repeat(strings.Repeat("[", 200)+"1"+strings.Repeat("]", 200)+",", 40) + "]) == 0",
		"[1, 2].map(a, {a: a}).exists(m, 3 in m) || optional.of(1).optMap(a, a + 1).value() != 2",
	} {
		program, err := Compile(source)
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		if holds, err := program.Eval(nil); holds || err != nil {
			t.Errorf("%s: got %t, %v", source, holds, err)
		}
	}
	if _, err := Compile("true &&\n  [absent] == []"); err == nil || !strings.HasPrefix(err.Error(), "2:4: undeclared") {
		t.Errorf("an error in a list has lost its place: %v", err)
	}
}

func TestAValueThatDoublesMeetsTheCostLimit(t *testing.T) {
	for _, source := range []string{
		"['x']" + strings.Repeat(".map(a, a + a)", 28) + ".all(a, a == a)",
		"[[1]]" + strings.Repeat(".map(a, [a, a])", 26) + ".all(a, a == a)",
		"optional.of('x')" + strings.Repeat(".optMap(a, a + a)", 28) + ".hasValue()",
	} {
		program, err := Compile(source)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := program.Eval(nil); err == nil || !strings.Contains(err.Error(), "cost limit") {
			t.Errorf("%s: got %v", source, err)
		}
	}
}
