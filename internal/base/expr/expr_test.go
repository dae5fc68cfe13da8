package expr_test

import (
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/internal/base/expr"
)

func TestConditions(t *testing.T) {
	vars := map[string]any{
		"type":      "UPDATE",
		"oldObject": nil,
		"object": map[string]any{
			"name": "Web", "ready": true, "replicas": int64(3), "many": make([]any, 200),
			"conditions": []any{map[string]any{"type": "Ready", "status": "True"}},
		},
	}
	for _, test := range []struct {
		source  string
		want    bool
		wantErr string
	}{
		{source: `type == "UPDATE"`, want: true},
		{source: `type in ["ADD", "DELETE"]`},
		{source: `type(object.name) == string && type != "ADD"`, want: true},
		{source: `object.conditions.exists(c, c.type == "Ready" && c.status == "True")`, want: true},
		{source: `object.ready`, want: true},
		{source: `oldObject == null`, want: true},
		{source: `object.replicas > 2.5 && object.replicas == 3.0`, want: true},
		{source: `object.?status.phase.orValue("") == ""`, want: true},
		{source: `object.name.lowerAscii() == "web"`, want: true},
		{source: `object.name.replace("e", "ee") == "Weeb" && "aa".replace("a", "b", 1) == "ba"`, want: true},
		{source: `["a", object.name].join() == "aWeb" && ["a", "b"].join(object.name) == "aWebb"`, want: true},
		{source: `"%s %s".format([object.name, {"a": [1]}]) == "Web {a: [1]}"`, want: true},
		{source: `object.ready.replace("a", "b") == ""`, wantErr: "no such overload"},
		{source: ` `, wantErr: "empty"},
		{source: `1 + 1`, wantErr: "true or false, not int"},
		{source: `object.name`, wantErr: "true or false, not string"},
		{source: `object.status.phase == ""`, wantErr: "no such key: status"},
		{source: "true &&\n  objekt.ready", wantErr: "2:3: undeclared reference to 'objekt'"},
		{source: `object.ready &&`, wantErr: "1:16: "},
		{source: `object.name.matches("(")`, wantErr: "missing closing )"},
		{source: `object.many.all(a, object.many.all(b, object.many.all(c, a == c)))`, wantErr: "cost limit"},
	} {
		t.Run(test.source, func(t *testing.T) {
			got := false
			program, err := expr.Compile(test.source, "object", "oldObject", "type")
			if err == nil {
				got, err = program.Eval(vars)
			}
			if (err != nil) != (test.wantErr != "") || err != nil && !strings.Contains(err.Error(), test.wantErr) {
				t.Fatalf("error = %v, want %q", err, test.wantErr)
			}
			if got != test.want {
				t.Errorf("got %v, want %v", got, test.want)
			}
		})
	}
}

func TestUses(t *testing.T) {
	program, err := expr.Compile(`has(object.oldObject) && type == "changes"`, "object", "oldObject", "changes", "type")
	if err != nil {
		t.Fatal(err)
	}
	for variable, want := range map[string]bool{"object": true, "type": true, "oldObject": false, "changes": false} {
		if got := program.Uses(variable); got != want {
			t.Errorf("Uses(%q) = %v, want %v", variable, got, want)
		}
	}
}
