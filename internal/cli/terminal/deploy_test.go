package terminal

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/app/deploy"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

func TestTheFailuresOfParallelReleasesStayInOnePiece(t *testing.T) {
	var text strings.Builder
	stream := &Stream{Writer: &text}
	view := NewDeployView(DeployOptions{Out: stream, Err: stream})
	const releases, logLines = 20, 50
	var running sync.WaitGroup
	for i := range releases {
		running.Go(func() {
			problem := health.Problem{Severity: health.SeverityError, Message: "crashes", Logs: make([]string, logLines)}
			result := &rollout.Result{Verdict: rollout.Failed, Problems: []health.Problem{problem}}
			view.Start(deploy.Target{Release: fmt.Sprint("r", i)}).Finish(deploy.Outcome{Result: result})
		})
	}
	running.Wait()
	pieces, lines, last := 0, 0, ""
	for line := range strings.Lines(text.String()) {
		if label, _, _ := strings.Cut(line, " |"); label != last {
			pieces, last = pieces+1, label
		}
		lines++
	}
	if pieces != releases || lines < releases*logLines {
		t.Errorf("%d lines are in %d pieces:\n%s", lines, pieces, &text)
	}
}

func changedBy(name, diff string) deploy.Outcome {
	id := manifest.ID{Kind: "ConfigMap", Name: name}
	return deploy.Outcome{
		Target:  deploy.Target{Release: name},
		Result:  &rollout.Result{Verdict: rollout.Unknown, DryRun: true, Objects: []rollout.ObjectResult{{ID: id, Action: rollout.Configured}}},
		Changes: []release.Change{{ID: id, Action: rollout.Configured, Diff: diff}},
	}
}

func TestMarkdownFitsACommentAndKeepsWhatMatters(t *testing.T) {
	huge := changedBy("huge", strings.Repeat("+ a line\n", 50_000))
	huge.Changes = append(huge.Changes, release.Change{ID: manifest.ID{Kind: "Secret", Name: "old"}, Action: rollout.Pruned, Diff: "-a\n"})
	failed := deploy.Outcome{Target: deploy.Target{Release: "failed"}, Err: errors.New("no | <b>@everyone")}
	var many []deploy.Outcome
	for i := range 2000 {
		many = append(many, changedBy(fmt.Sprint("r", i), strings.Repeat("+ a line\n", 200)))
	}
	for name, test := range map[string]struct {
		outcomes []deploy.Outcome
		want     []string
	}{
		"one is huge": {
			[]deploy.Outcome{huge, changedBy("small", "+ whole\n")}, []string{"secret/old would be pruned", "more lines", "+ whole"},
		},
		"fences":      {[]deploy.Outcome{changedBy("ticks", strings.Repeat("`", 40_000)+"\n"), huge}, []string{"#### release `huge`"}},
		"many":        {append(many, failed), []string{"| `failed` |  | error | no \\| \\<b\\>@\u200beveryone |", "do not fit here"}},
		"a long line": {[]deploy.Outcome{changedBy("long", strings.Repeat("é", 100_000))}, []string{"configmap/long would be configured"}},
	} {
		var text strings.Builder
		PrintPreviewAsMarkdown(&Stream{Writer: &text}, Deployment{Outcomes: test.outcomes})
		if text.Len() > mostMarkdown || strings.Count(text.String(), "```diff\n") != strings.Count(text.String(), "\n```\n") {
			t.Errorf("%s: the comment has %d bytes, or an open fence", name, text.Len())
		}
		for _, want := range test.want {
			if !strings.Contains(text.String(), want) {
				t.Errorf("%s: the comment lacks %q:\n%.600s", name, want, &text)
			}
		}
	}
}
