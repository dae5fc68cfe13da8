package job

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"testing"

	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/agenttest"
)

var newFixture = flag.String("new-fixture", "", "write a stream of jobs in today's format to this new file")

type fixture struct {
	Submitter access.Identity `json:"submitter"`
	Messages  []message       `json:"messages"`
}

// Users have streams like the fixture. It is never written again: a new format adds another.
func TestTheFirstFormatStillOpens(t *testing.T) {
	t.Parallel()
	var f fixture
	data, err := os.ReadFile("testdata/jobs-1.json")
	check(t, err)
	check(t, json.Unmarshal(data, &f))
	s := &site{T: t, caller: &access.Caller{Identity: f.Submitter}}
	store := s.journal(journal.Options{Dir: t.TempDir()})
	service, next := s.open(store, Options{}), uint64(1)
	for _, m := range f.Messages {
		for ; next < m.Sequence; next++ {
			publish(t, store, message{Subject: store.Subject("jobs.deleted")})
		}
		publish(t, store, m)
		next++
	}

	jobs, err := service.List(t.Context(), s.caller, Filter{})
	check(t, err)
	if len(jobs) != 2 || jobs[0].State != Queued || !jobs[0].Cancelling {
		t.Fatalf("got %+v", jobs)
	}
	s.follow(service, jobs[1].ID, func(event rollout.Event) bool { return event.Action == rollout.Created })
	if ended := s.follow(service, jobs[1].ID, nil); ended.State != Succeeded || ended.Rollout().Objects[0].Name != "conf" {
		t.Errorf("got %+v", ended)
	}
	other := Spec{Type: Restart, Target: "deploy/web"}
	if _, err := service.Submit(t.Context(), s.caller, other, Submission{Key: "a key"}); !errors.Is(err, ErrKeyReused) {
		t.Errorf("the idempotency key is not known any more: %v", err)
	}
	queued, _ := service.index.get(jobs[0].ID)
	sealed, err := service.log.Input(t.Context(), queued.Ticket)
	check(t, err)
	var in input
	check(t, service.sealer.open(sealed, &in, placeInput, queued.Job.ID, queued.Ticket))
	if in.Identity.Name != f.Submitter.Name || in.Object.Short() != "deployment/web" || in.Spec.Images[0].Image != "app:2" {
		t.Errorf("got %+v", in)
	}

	// A job that ended long ago is forgotten, with all its entries.
	service.index.jobs[jobs[1].ID].Job.Ended = jobs[1].Ended.Add(-keptFor)
	_, err = service.cleanUp(t.Context(), nil)
	check(t, err)
	if entries, err := service.log.Chain(t.Context(), jobs[1].ID, 1); err != nil || len(entries) > 0 {
		t.Errorf("%d entries are left: %v", len(entries), err)
	}
}

func TestAStreamInTodaysFormatCanBeSaved(t *testing.T) {
	s := newSite(t)
	store := s.journal(journal.Options{Dir: t.TempDir()})
	service := s.open(store, Options{})
	stop := s.run(service)
	s.follow(service, s.submit(service, s.applying(agenttest.ConfigMap("conf", 1))).ID, nil)
	stop()
	spec := Spec{Type: SetImage, Target: "deploy/web", Images: []Image{{Image: "app:2"}}}
	queued, err := service.Submit(t.Context(), s.caller, spec, Submission{Key: "a key"})
	check(t, err)
	_, err = service.Cancel(t.Context(), s.caller, queued.ID)
	check(t, err)
	messages := dump(t, store)
	if last := messages[len(messages)-1].Subject; last != store.Subject("jobs.ask."+queued.ID+".state") {
		t.Errorf("the stream ends with %s", last)
	}
	if data, _ := json.MarshalIndent(fixture{s.caller.Identity, messages}, "", " "); *newFixture != "" {
		check(t, os.WriteFile(*newFixture, append(data, '\n'), 0o600))
	}
}
