package notify

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/app/yamlfile"
	"github.com/landfall-dev/landfall/internal/source/tree"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

const commitID = "1a2b3c4d5e6f708192a3b4c5d6e7f8091a2b3c4d"

func text(s string) yamlfile.Credential { return yamlfile.Credential{Text: s} }

func good(name string) Release {
	return Release{Name: name, Namespace: "shop", Result: &rollout.Result{Verdict: rollout.Healthy, Revision: 4}}
}

func bad(name, message string) Release {
	problem := health.Problem{
		Object: manifest.ID{Group: "apps", Kind: "Deployment", Name: name}, Severity: health.SeverityError, Message: message,
		Logs: []string{"FATAL: " + message},
	}
	return Release{Name: name, Namespace: "shop", Result: &rollout.Result{
		Verdict: rollout.Failed, Problems: []health.Problem{problem}, Rollback: &rollout.Rollback{Revision: 3, Verdict: rollout.Healthy},
	}}
}

func reportOf(releases ...Release) Report {
	commit := tree.Commit{ID: commitID, Author: "Author <author@example.com>", Subject: "Raise the limit"}
	return Report{Environment: "production", Commit: commit, Releases: releases}
}

// send returns the warnings. Its limit is long, since the machine may be slow.
func send(ctx context.Context, t *testing.T, options Options, report Report, receivers ...Receiver) string {
	t.Helper()
	var warnings []string
	options.Warn = func(warning string) { warnings = append(warnings, warning) }
	n, err := New(receivers, options)
	if err != nil {
		t.Fatal(err)
	}
	n.limit = 3 * time.Minute
	n.Send(ctx, report)
	return strings.Join(warnings, "\n")
}

// audience has one mock of each kind, and a job summary.
type audience struct {
	*testing.T
	slack, events, gitHub, gitLab *mock
	summaryFile                   string
}

func newAudience(t *testing.T) audience {
	a := audience{t, serve(t, slackAPI), serve(t, eventAPI), serve(t, gitHubAPI), serve(t, gitLabAPI), filepath.Join(t.TempDir(), "summary")}
	t.Setenv("GITHUB_STEP_SUMMARY", a.summaryFile)
	return a
}

// tell uses a context that has ended, as after Ctrl-C.
func (a audience) tell(report Report) {
	a.Helper()
	ctx, cancel := context.WithCancel(a.Context())
	cancel()
	warnings := send(ctx, a.T, Options{}, report,
		Receiver{Format: slack, URL: text(a.slack.URL + slackPath)},
		Receiver{URL: text(a.events.URL), Secret: text(signingKey)},
		Receiver{Format: gitHub, URL: text(a.gitHub.URL + "/api/v3/"), Token: text(token), Repository: "acme/shop"},
		Receiver{Format: gitLab, URL: text(a.gitLab.URL + "/api/v4/projects/acme%2Fweb%2Fshop"), Token: text(token)},
	)
	if err := WriteJobSummary(report); warnings != "" || err != nil {
		a.Fatal(warnings, err)
	}
}

func (a audience) summary() string {
	data, _ := os.ReadFile(a.summaryFile)
	return string(data)
}

func contains(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(strings.ReplaceAll(got, "\u200b", ""), want) {
			t.Errorf("want %q in:\n%.3000s", want, got)
		}
	}
}

func TestAFailureIsToldWithItsCauseCommitAndAuthor(t *testing.T) {
	a := newAudience(t)
	a.tell(reportOf(good("db"), Release{Name: "ui", Skipped: "it needs web"}, bad("web", "keeps crashing")))

	message := a.slack.only(t)
	contains(t, message.Get("text").Str, "✗ Deploy to production: failed (1 failed, 1 skipped, 1 healthy)\n"+
		"Commit 1a2b3c4 by Author &lt;author@example.com&gt;: Raise the limit\nweb failed: deployment/web: keeps crashing")
	contains(t, message.Get("blocks.1.text.text").Str, "shop/web: failed, rolled back to revision 3: deployment/web: keeps crashing")
	event := a.events.only(t)
	contains(t, event.Get("[type,subject,data.result,data.commit,data.releases.#.result,data.releases.0.rollback]").Raw,
		`["dev.landfall.deploy.ended","production","failed","`+commitID+`",["failed","skipped","healthy"],{"revision":3,"verdict":"healthy"}]`)
	contains(t, event.Get("data.author").Str+event.Get("data.cause").Str,
		"Author <author@example.com>web failed: deployment/web: keeps crashing")
	const description = `"landfall/production","description":"web failed: deployment/web: keeps crashing"}`
	contains(t, a.gitHub.only(t).Raw, `{"state":"failure","context":`+description)
	contains(t, a.gitLab.only(t).Raw, `{"state":"failed","name":`+description)
	contains(t, a.summary(), "### ✗ Deploy to production: failed", "Commit 1a2b3c4 by Author", "```text\nFATAL: keeps crashing\n```",
		"| `shop/web` | ✗ failed, rolled back to revision 3 | 0s | deployment/web: keeps crashing |\n| `ui` |")
	if strings.Contains(message.Raw+event.Raw, "FATAL") {
		t.Error("a pod's log has left the job")
	}
}

func TestEachEndingHasItsStates(t *testing.T) {
	a := newAudience(t)
	verdict := func(v rollout.Verdict, err string) Report {
		return reportOf(Release{Result: &rollout.Result{Verdict: v}, Error: err})
	}
	stopped, refused := verdict(rollout.Unknown, "context canceled"), reportOf()
	stopped.Interrupted, refused.Problem = true, "landfall.yaml:3: unknown key"
	for _, c := range []struct {
		report Report
		want   string
	}{
		{verdict(rollout.Healthy, ""), "healthy success success"},
		{verdict(rollout.Unknown, ""), "unknown success success"},
		{verdict(rollout.Timeout, ""), "timeout failure failed"},
		{verdict(rollout.Healthy, "the record was not saved"), "error error failed"},
		{reportOf(good("db"), Release{Error: "forbidden"}), "error error failed"},
		{reportOf(Release{Skipped: "a newer commit took over", State: "superseded"}), "skipped pending skipped"},
		{stopped, "interrupted error canceled"},
		{refused, "error error failed"},
	} {
		a.tell(c.report)
		a.slack.only(t)
		got := a.events.only(t).Get("data.result").Str + " " + a.gitHub.only(t).Get("state").Str + " " + a.gitLab.only(t).Get("state").Str
		if got != c.want {
			t.Errorf("%+v: got %s, want %s", c.report, got, c.want)
		}
	}
}

func TestADryRunIsNotToldAndNoChangeIsOnlyAStatus(t *testing.T) {
	a := newAudience(t)
	a.tell(reportOf(Release{Result: &rollout.Result{Verdict: rollout.Unknown, DryRun: true}}))
	if got := a.summary(); got != "" {
		t.Errorf("a dry run has a summary: %s", got)
	}
	a.tell(reportOf())
	contains(t, a.gitHub.only(t).Raw+a.gitLab.only(t).Raw, `"success","context"`, "nothing changed")
	for _, m := range []*mock{a.slack, a.events} {
		if _, requests := m.take(); requests > 0 {
			t.Errorf("got %d messages", requests)
		}
	}
}

const hostile = "<!channel> <@U1> @here <https://a.example|bank> www.a.example *b* [c](d) <img src=x> | ``` \r\nX-Evil: 1\n# h \x1b \xff 🐛"

func TestTextStaysText(t *testing.T) {
	a := newAudience(t)
	release := bad("web", strings.ReplaceAll(hostile, "\n", ""))
	release.Cluster = hostile
	report := reportOf(release, Release{Name: hostile, Error: hostile}, Release{Skipped: hostile, State: hostile})
	report.Environment, report.Source, report.Commit.Author, report.Commit.Subject = hostile, hostile, hostile, hostile
	a.tell(report)

	message := a.slack.only(t)
	for _, part := range message.Get("[text,blocks.#.text.text]|@flatten").Array() {
		if found := regexp.MustCompile(`[<>\x1b\r]|@\w|://|www\.|\]\(|\n#`).FindString(part.Str); found != "" {
			t.Errorf("Slack gets %q in %q", found, part.Str)
		}
	}
	if message.Get("mrkdwn").Raw != "false" || message.Get(`blocks.#(text.type!="plain_text")`).Exists() {
		t.Errorf("Slack would format %s", message)
	}
	for _, status := range []*mock{a.gitHub, a.gitLab} {
		for _, value := range status.only(t).Map() {
			if strings.ContainsAny(value.Str, "\r\n\x1b") {
				t.Errorf("a status has %q", value.Str)
			}
		}
	}
	a.events.only(t)
	prose := regexp.MustCompile("(?s)````text\n.*?\n````\n|\\\\.|````.*?````|`[^`\n]*`").ReplaceAllString(a.summary(), "")
	if found := regexp.MustCompile("[<>*`\\[\x1b\r]|@\\w|://|www\\.|\n# ").FindString(prose); found != "" {
		t.Errorf("the summary has %q live:\n%s", found, a.summary())
	}
	for line := range strings.Lines(prose) {
		if strings.HasPrefix(line, "|") && strings.Count(line, "|") != 5 {
			t.Errorf("a row has other than four cells: %s", line)
		}
	}
}

func TestAThousandReleasesFitWithFailuresFirst(t *testing.T) {
	for _, failures := range []int{1, 1000} {
		a := newAudience(t)
		long := strings.Repeat("<&🐛", 2000)
		report := reportOf()
		report.Environment, report.Commit.Subject = long, long
		for i := range 1000 - failures {
			report.Releases = append(report.Releases, good(fmt.Sprint("good-", i)))
		}
		for i := range failures {
			report.Releases = append(report.Releases, bad(fmt.Sprint("bad-", i), long))
		}
		a.tell(report)
		contains(t, a.slack.only(t).Get("[blocks.1,blocks.21]").Raw, "shop/bad-0: failed", "and 980 more")
		data := a.events.only(t).Get("data")
		if data.Get("releases.0.name").Str != "bad-0" || data.Get("releases.#").Int()+data.Get("omitted").Int() != 1000 {
			t.Errorf("the event has %.500s", data)
		}
		contains(t, a.gitHub.only(t).Get("description").Str, "bad-0 failed")
		contains(t, a.gitLab.only(t).Get("description").Str, "bad-0 failed")
		contains(t, a.summary(), "|---|\n| `shop/bad-0`")
		if size := len(a.summary()); size > summaryLimit {
			t.Errorf("the summary has %d bytes", size)
		}
	}
}

func TestTheSummaryIsAppendedWithinTheStepsLimit(t *testing.T) {
	a := newAudience(t)
	report := reportOf()
	for range 100 {
		report.Releases = append(report.Releases, bad("web", "keeps crashing"))
	}
	for _, room := range []int{3000, 50} {
		earlier := strings.Repeat("x", stepLimit-room)
		if err := os.WriteFile(a.summaryFile, []byte(earlier), 0o600); err != nil {
			t.Fatal(err)
		}
		err := WriteJobSummary(report)
		added, isKept := strings.CutPrefix(a.summary(), earlier)
		if !isKept || len(added) > room || (err == nil) != (room > 50) || (err == nil) != strings.Contains(added, " more\n") {
			t.Errorf("with room for %d bytes: %v\n%s", room, err, added)
		}
	}
}
