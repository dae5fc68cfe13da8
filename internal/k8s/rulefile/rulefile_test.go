package rulefile_test

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/rulefile"
	"github.com/landfall-dev/landfall/manifest"
)

const (
	first = `rules:
  - kind: Database.example.com
    healthy: object.status.state == 'a/é'
    failed: |
      !object.status.ok
    message: object.status.detail
`
	second = "  - {kind: '*.example.org', healthy: true, progressing: }\n"
	clean  = first + second
)

func inUTF16(text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		data = binary.LittleEndian.AppendUint16(data, unit)
	}
	return string(data)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	want := []health.Rule{
		{Kind: "Database.example.com", Healthy: "object.status.state == 'a/é'", Failed: "!object.status.ok", Message: "object.status.detail"},
		{Kind: "*.example.org", Healthy: "true"},
	}
	for name, text := range map[string]string{
		"clean":                clean,
		"byte order mark":      "\uFEFF" + clean,
		"CRLF":                 strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":               inUTF16(strings.ReplaceAll(clean, "\n", "\r\n")),
		"documents":            "---\n" + first + "---\n# nothing\n---\nrules:\n" + second + "---\n",
		"Latin-1 in a comment": "# caf\xe9\n" + clean,
		"capital True":         strings.Replace(clean, "true", "True", 1),
		"merged":               first + "  - {<<: {kind: Other, healthy: true}, kind: '*.example.org'}",
		"JSON": "{\n\t\"rules\": [" + `{"kind": "Database.example.com", "healthy": "object.status.state == 'a\/\u00e9'",
			"failed": "!object.status.ok", "message": "object.status.detail"}, {"kind":"*.example.org","healthy":true}]}`,
	} {
		got, err := rulefile.Parse("r.yaml", []byte(text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestErrorsNameTheLineAndCause(t *testing.T) {
	t.Parallel()
	const rule = "rules:\n- kind: A.example.com\n"
	for text, want := range map[string]string{
		"":                                    "r.yaml: the file has no rules",
		"# nothing\nrules: []":                "r.yaml: the file has no rules",
		"\x00\x01\x02\x00\x00\x00\x00\x00":    "r.yaml: this is binary data",
		"- kind: A":                           "r.yaml:1: this is not a file of health rules",
		"apiVersion: v1\nkind: Pod":           "r.yaml:1: this is not a file of health rules",
		"rule: []":                            `r.yaml:1: unknown key "rule"; did you mean "rules"?`,
		"rules:\n  kind: A":                   "r.yaml:2: rules must be a list",
		"rules:\n- A":                         "r.yaml:2: a rule must be a map",
		"rules:\n- healthy: true":             "r.yaml:2: the rule has no kind",
		"rules: [{kind: a/B, healthy: true}]": `r.yaml:1: the kind "a/B" must be KIND.GROUP`,

		rule:                                              `r.yaml:2: the rule has no "healthy"`,
		rule + "  healthy: ' '":                           `r.yaml:2: the rule has no "healthy"`,
		rule + "  helthy: true":                           `r.yaml:3: unknown key "helthy"; did you mean "healthy"?`,
		rule + "  current: true":                          `r.yaml:3: unknown key "current"; the keys here are kind, healthy,`,
		rule + "  healthy: status.ok":                     "r.yaml:3: healthy: 1:1: undeclared reference to 'status'",
		rule + "  healthy: true\n  failed: 1 +":           "r.yaml:4: failed: 1:4: Syntax error",
		rule + "  healthy: true\n  failed: 3":             "r.yaml:4: failed: the expression must give true or false, not int",
		rule + "  healthy: true\n  message: 1 > 2":        "r.yaml:4: message: the expression must give text, not bool",
		rule + "  healthy: true\n  message: broken":       "r.yaml:4: message: 1:1: undeclared reference to 'broken'",
		rule + "  healthy: true\n  healthy: false":        "r.yaml:4: healthy is already given at line 3",
		rule + "  healthy: [true]":                        "r.yaml:3: healthy must be text",
		rule + "  healthy: !object.broken":                `r.yaml:3: healthy starts with "!"`,
		rule + "  healthy: ! object.broken":               `r.yaml:3: healthy starts with "!"`,
		rule + "  healthy: object.a ? true : false":       "r.yaml:3: mapping values are not allowed",
		rule + "  healthy: object.a == 'caf\xe9'":         "r.yaml:3: healthy has bytes that are no character",
		clean + "---\n" + first:                           "r.yaml:10: there are two rules for Database.example.com; the other is at line 2",
		"rules: &a [*a]":                                  "r.yaml:1: a rule must be a map",
		"rules: [&a {<<: *a, kind: A}]":                   `r.yaml:1: the rule has no "healthy"`,
		strings.Repeat("#", 1<<20+1):                      "r.yaml: the file is larger than the limit",
		"rules: [" + strings.Repeat("{}, ", 1001) + "{}]": "r.yaml: the file has more than 1000 rules",
	} {
		_, err := rulefile.Parse("r.yaml", []byte(text))
		errs, _ := errors.AsType[manifest.Errors](err)
		if len(errs) != 1 || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.80q gave %v; want one error, %s", text, err, want)
		}
	}
}

// A user can copy any built-in file, and all of them together.
func TestBuiltInFilesHaveTheUsersForm(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob("../../../health/rules/*.yaml")
	var all []byte
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all = append(append(all, data...), "---\n"...)
	}
	if _, err := rulefile.Parse("all.yaml", all); err != nil {
		t.Error(err)
	}
}
