package job

import (
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func (s *site) awaitWait(service *Service, id string, reason WaitReason) {
	s.Helper()
	sandboxtest.Eventually(s, "a wait for the "+string(reason), func() bool {
		wait := sandboxtest.Must(service.Get(s.Context(), s.caller, id))(s).WaitsFor
		return wait != nil && wait.Reason == reason
	})
}

func TestAQueuedJobSaysWhatItWaitsFor(t *testing.T) {
	job := func(order uint64, owner string, state State, target string) indexed {
		named := Job{ID: owner + "-job", Type: Restart, Target: "deployment/" + owner, Submitter: owner, State: state}
		return indexed{status: status{Job: named, Order: order, Owner: owner, Targets: []string{target}}}
	}
	queued := job(5, "ann", Queued, "web")
	for name, test := range map[string]struct {
		others []indexed
		reason WaitReason
		job    string
	}{
		"nothing ahead":        {nil, WaitsForAgent, ""},
		"a later job":          {[]indexed{job(6, "bob", Queued, "web")}, WaitsForAgent, ""},
		"her own job":          {[]indexed{job(1, "ann", Running, "web")}, WaitsForJob, "ann-job"},
		"another's job":        {[]indexed{job(1, "bob", Queued, "web")}, WaitsForJob, ""},
		"her share is used up": {[]indexed{job(1, "ann", Running, "db")}, WaitsForShare, ""},
		"every slot is taken":  {[]indexed{job(1, "bob", Running, "db"), job(2, "bob", Running, "cache")}, WaitsForSlots, ""},
	} {
		got := Options{Concurrency: 2, Share: 1}.withWait(queued, append(test.others, queued)).WaitsFor
		if got == nil || got.Reason != test.reason || got.Job != test.job || strings.Contains(got.Message, "bob") {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
