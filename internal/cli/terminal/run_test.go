package terminal

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

// transcript is a log that gets both streams.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *transcript) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(data)
}

func idOf(short string) manifest.ID {
	kind, name, _ := strings.Cut(short, "/")
	return manifest.ID{Kind: kind, Namespace: "shop", Name: name}
}

// script plays a run, and builds its result on the way.
type script struct {
	*Run
	result rollout.Result
}

func (s *script) act(name, hook string, action rollout.Action, state health.State, message string) {
	id := idOf(name)
	s.Show(rollout.Event{Type: rollout.EventAction, Object: id, Action: action, Hook: hook})
	s.health(name, state, message)
	s.result.Objects = append(s.result.Objects, rollout.ObjectResult{ID: id, Action: action, Hook: hook, Health: state, Message: message})
}

func (s *script) health(name string, state health.State, message string) {
	s.Show(rollout.Event{Type: rollout.EventHealth, Object: idOf(name), Health: state, Message: message})
}

func (s *script) say(kind rollout.EventType, name, message string) {
	s.Show(rollout.Event{Type: kind, Object: idOf(name), Message: message})
}

func (s *script) fail(name string) {
	problem := health.Problem{
		Object: idOf(name), Severity: health.SeverityError, Message: "exit 1", Pod: "p", Logs: []string{"no such table"},
		Hint: "More: landfall logs " + name + " -n shop",
	}
	s.Show(rollout.Event{Type: rollout.EventProblem, Object: problem.Object, Problem: &problem})
	s.result.Verdict, s.result.Problems = rollout.Failed, []health.Problem{problem}
}

func upgrade(s *script) {
	s.act("job/migrate", "pre-upgrade", rollout.Created, health.Healthy, "complete")
	s.say(rollout.EventWarning, "service/web", "deprecated")
	s.act("service/web", "", rollout.Unchanged, health.Healthy, "")
	s.act("deployment/web", "", rollout.Configured, health.Progressing, "0/1 ready")
	s.health("deployment/web", health.Healthy, "1/1 ready")
	s.result.Notes = "\nOpen \x1b[2Jthe shop.\n\nBye\n"
}

func failedHook(s *script) {
	s.act("job/migrate", "pre-upgrade", rollout.Created, health.Failed, "failed")
	s.fail("job/migrate")
}

func TestARunPrintsEachThingOnce(t *testing.T) {
	for name, test := range map[string]struct {
		options RunOptions
		play    func(*script)
		err     error
		want    string
	}{
		"unchanged": {play: func(s *script) {
			for i := range 100 {
				s.act(fmt.Sprint("configmap/c", i), "", rollout.Unchanged, health.Healthy, "")
			}
		}, want: `
✓ shop revision 2 healthy after 0.0s (100 unchanged)`},

		"a hook and notes": {play: upgrade, want: `
pre-upgrade hook job/migrate created
deployment/web configured
  0.0s  warning: service/web: deprecated
✓ shop revision 2 healthy after 0.0s (1 configured, 1 unchanged; 1 hook ran)

Notes:
Open �[2Jthe shop.

Bye`},

		"quiet": {options: RunOptions{Quiet: true}, play: upgrade, want: `
  0.0s  warning: service/web: deprecated
✓ shop revision 2 healthy after 0.0s (1 configured, 1 unchanged; 1 hook ran)`},

		"json": {options: RunOptions{JSON: true}, play: upgrade, want: `
  0.0s  pre-upgrade hook job/migrate created
  0.0s  deployment/web configured
  0.0s  warning: service/web: deprecated`},

		"repeats": {play: func(s *script) {
			for i := range 30 {
				name := fmt.Sprint("secret/s", i)
				s.say(rollout.EventWarning, name, "taken from Helm")
				s.say(rollout.EventInfo, name, "already gone")
				s.act(name, "", rollout.Kept, "", "as asked")
				time.Sleep(70 * time.Millisecond)
			}
			s.say(rollout.EventWarning, "secret/s0", "only this one")
			time.Sleep(2 * time.Second)
		}, want: `
  0.0s  secret/s0: already gone
  3.0s  warning: secret/s0, secret/s1, secret/s2 and 27 more: taken from Helm
  3.0s  warning: secret/s0: only this one
  3.0s  secret/s1, secret/s2, secret/s3 and 26 more: already gone
secret/s0, secret/s1, secret/s2 and 27 more kept: as asked
✓ shop revision 2 left in place after 4.1s (30 kept)`},

		"a slow rollout": {play: func(s *script) {
			s.act("deployment/quick", "", rollout.Unchanged, health.Progressing, "0/1 ready")
			s.act("deployment/a", "", rollout.Unchanged, health.Progressing, "0/9 ready")
			s.act("deployment/b", "", rollout.Unchanged, health.Progressing, "0/9 ready")
			time.Sleep(1500 * time.Millisecond)
			s.health("deployment/quick", health.Healthy, "1/1 ready")
			time.Sleep(time.Minute)
			s.health("deployment/a", health.Healthy, "9/9 ready")
			for ready := range 8 {
				s.health("deployment/b", health.Progressing, fmt.Sprintf("%d/9 ready", ready+1))
				time.Sleep(400 * time.Millisecond)
			}
			s.health("deployment/b", health.Healthy, "9/9 ready")
		}, want: `
  2.0s  deployment/a and deployment/b progressing: 0/9 ready
 62.0s  deployment/a healthy
 62.0s  deployment/b progressing: 2/9 ready
 64.0s  deployment/b progressing: 7/9 ready
✓ shop revision 2 healthy after 1m5s (3 unchanged)`},

		"a failed hook": {play: failedHook, want: `
pre-upgrade hook job/migrate created
  0.0s  pre-upgrade hook job/migrate: exit 1; its log ends: no such table

✗ pre-upgrade hook job/migrate failed after 0.0s: exit 1

  Last log lines of p:
    no such table

  More: landfall logs job/migrate -n shop`},

		"a quiet failure": {options: RunOptions{Quiet: true}, play: failedHook, want: `

✗ pre-upgrade hook job/migrate failed after 0.0s: exit 1

  Last log lines of p:
    no such table

  More: landfall logs job/migrate -n shop`},

		"a rollback": {play: func(s *script) {
			s.act("job/migrate", "", rollout.Created, health.Failed, "failed")
			s.fail("job/migrate")
			s.Show(rollout.Event{Type: rollout.EventRollback, Message: "rolling back", Result: new(s.result)})
			s.act("job/migrate", "", rollout.Pruned, health.Missing, "")
			s.result.Rollback = &rollout.Rollback{Revision: 1, Verdict: rollout.Healthy, Objects: s.result.Objects[1:]}
		}, want: `
job/migrate created
  0.0s  job/migrate: exit 1; its log ends: no such table

✗ job/migrate failed after 0.0s: exit 1

  Last log lines of p:
    no such table

  More: landfall history shop -n shop

  0.0s  rolling back
job/migrate pruned
↩ rolled shop back to revision 1; healthy after 0.0s`},

		"tests": {play: func(s *script) { s.act("pod/ping", "test", rollout.Created, health.Healthy, "") }, want: `
test hook pod/ping created
✓ shop revision 2 passed its tests after 0.0s (1 hook ran)`},

		"a delete": {play: func(s *script) {
			s.act("job/backup", "pre-delete", rollout.Created, health.Healthy, "")
			s.act("service/web", "", rollout.Deleted, health.Missing, "")
			time.Sleep(3500 * time.Millisecond)
		}, want: `
pre-delete hook job/backup created
service/web deleted
✓ shop revision 2 gone after 3.5s (1 deleted; 1 hook ran)`},

		"a dry run": {play: func(s *script) {
			s.result.DryRun = true
			s.result.Objects = []rollout.ObjectResult{
				{ID: idOf("job/migrate"), Action: rollout.Created, Hook: "before"}, {ID: idOf("service/web"), Action: rollout.Created},
			}
		}, want: `
before hook job/migrate would run
service/web created
✓ dry run (1 created; 1 hook would run); nothing was written`},

		"interrupted": {err: errors.New("interrupted"), play: func(s *script) {
			s.act("service/web", "", rollout.Created, health.Healthy, "")
			s.result.Verdict = rollout.Unknown
		}, want: `
service/web created`},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var log transcript
				test.options.Out, test.options.Err, test.options.Namespace = &Stream{Writer: &log}, &Stream{Writer: &log}, "shop"
				s := &script{NewRun(test.options), rollout.Result{Verdict: rollout.Healthy, Release: "shop", Revision: 2}}
				test.play(s)
				s.Finish(&s.result, test.err)
				if diff := cmp.Diff(test.want[1:]+"\n", log.text.String()); diff != "" {
					t.Errorf("(-want +got):\n%s", diff)
				}
			})
		})
	}
}

func TestATerminalKeepsHooksOutOfTheCountsAndFoldsWarnings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out, live transcript
		run := NewRun(RunOptions{Out: &Stream{Writer: &out}, Err: &Stream{Writer: &live, terminal: true, fd: -1}})
		s := &script{run, rollout.Result{Verdict: rollout.Healthy}}
		s.act("job/migrate", "before", rollout.Created, health.Progressing, "running")
		for _, name := range []string{"service/a", "service/b"} {
			s.say(rollout.EventWarning, name, "deprecated")
			s.act(name, "", rollout.Created, health.Healthy, "")
		}
		time.Sleep(1050 * time.Millisecond)
		s.Finish(&s.result, nil)
		shown := live.text.String()
		for _, want := range []string{" 2 created, 2 ready\n", "before hook job/migrate  running", "service/a and service/b: deprecated"} {
			if !strings.Contains(shown, want) || strings.Count(shown, "deprecated") != 1 {
				t.Errorf("want %q, and one warning, in %q", want, shown)
			}
		}
		if got := out.text.String(); !strings.HasPrefix(got, "before hook job/migrate created\nservice/a created\nservice/b created\n✓") {
			t.Errorf("the result is %q", got)
		}
	})
}

func TestAPlanShowsHooksApartFromObjects(t *testing.T) {
	var log transcript
	stream := &Stream{Writer: &log}
	view := NewNotices(stream)
	plan := &release.Plan{Changes: []release.Change{{ID: idOf("job/migrate"), Action: rollout.Created, Hook: "before"}}}
	plan.Objects = []rollout.ObjectResult{{ID: idOf("job/migrate"), Action: rollout.Created, Hook: "before"}}
	for _, name := range []string{"pvc/a", "pvc/b", "pvc/c", "pvc/d"} {
		view.Show(rollout.Event{Type: rollout.EventWarning, Object: idOf(name), Message: "deprecated"})
		plan.Objects = append(plan.Objects, rollout.ObjectResult{ID: idOf(name), Action: rollout.Kept, Message: "it holds data"})
	}
	view.Stop()
	PrintPlan(stream, plan)
	const want = `warning: pvc/a, pvc/b, pvc/c and pvc/d: deprecated
before hook job/migrate in shop would run

pvc/a, pvc/b, pvc/c and pvc/d would be kept: it holds data
0 objects would change (4 kept; 1 hook would run)
`
	if diff := cmp.Diff(want, log.text.String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
