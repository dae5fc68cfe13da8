package terminal

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/podio"
)

// obeys follows the runner's ActionCommand.cs, where a comparison passes over characters of no width.
func obeys(output string) bool {
	output = strings.NewReplacer("\r", "\n", "\u200b", "", "\u00ad", "").Replace(output)
	for line := range strings.Lines(output) {
		if strings.HasPrefix(strings.TrimSpace(line), "::") || strings.Contains(line, "##[") {
			return true
		}
	}
	return false
}

func TestTextCannotStartAWorkflowCommand(t *testing.T) {
	for _, text := range []string{
		"::error::x", " \t\u00a0::add-mask::x", "\u200b:\u00ad:stop-commands::x", "a\r::warning::x", ":::x::", "a ##[error]x", "###\u200b[group]",
	} {
		if !obeys(text) {
			t.Fatalf("%q is harmless as it is", text)
		}
		var out strings.Builder
		s := &Stream{Writer: &out, actions: true}
		printEvidence(s, health.Problem{Logs: []string{text}, Events: []string{text}, Hint: text})
		printNotes(s, "a\n"+text)
		s.Warning(text)
		if s.table([][]string{{text, text}}) != nil || PrintLogLine(s, podio.Line{Text: text}, false, false) != nil || obeys(out.String()) {
			t.Errorf("%q got through:\n%s", text, &out)
		}

		out.Reset()
		var decoded string
		if s.JSON(text) != nil || json.Unmarshal([]byte(out.String()), &decoded) != nil || decoded != text || obeys(out.String()) {
			t.Errorf("%q as JSON: %s", text, &out)
		}
	}
}

func TestOtherTextIsLeftAlone(t *testing.T) {
	for text, actions := range map[string]bool{"listening on [::1]:80 in std::io ## [a]": true, "::error::x ##[a]": false} {
		if got := (&Stream{actions: actions}).inert(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}
