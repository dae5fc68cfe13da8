package syncer

import (
	"slices"
	"testing"
	"time"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
)

func TestHookOutlivesTheGrace(t *testing.T) {
	s := newStage(t)
	commit := s.commit(files{"landfall.yaml": file("a"), "a.yaml": configMap("a", "1") + hook("long")})
	first := s.start(func(o *Options) { o.Grace = time.Millisecond })
	before := s.awaitHook("long")
	first.stop()
	if after := s.awaitHook("long"); after.ResourceVersion != before.ResourceVersion {
		t.Fatalf("the hook was changed to %+v", after)
	}

	second := s.start()
	s.await("the second run", func() bool {
		return slices.ContainsFunc(s.heads("a"), func(head record.Head) bool { return head.Number > 1 })
	})
	s.completeHook("long")
	second.awaitArrival(commit)
	if s.awaitHook("long").UID != before.UID {
		t.Error("the hook was run again")
	}
}

func TestOnceThatIsSuspendedHasNoError(t *testing.T) {
	s := newStage(t)
	s.commit(files{"landfall.yaml": file("a"), "a": "stuck"})
	r, done := s.replica(s.cluster), make(chan Summary)
	go func() {
		summary, err := r.Once(t.Context())
		if err != nil {
			t.Error(err)
		}
		done <- summary
	}()
	s.awaitValue("a", "stuck")
	s.update("a", suspend)
	if got := (<-done).Releases[0]; got.State != syncstate.Suspended || !got.IsBehind || got.Err != nil {
		t.Errorf("the outcome is %+v", got)
	}
}

func TestCommandThatOnlyWaitedIsNoResume(t *testing.T) {
	s := newStage(t)
	r := s.replica(s.cluster)
	r.pace.slow = time.Millisecond
	r.start().awaitArrival(s.commit(files{"landfall.yaml": file("a, repair: false"), "a": "1"}))
	s.edit("a", "added", "by hand")
	s.commit(files{"a": "stuck"})
	s.awaitValue("a", "stuck")
	s.awaitPhase("a", syncstate.Progressing)

	// This makes the sync give way, and then turns out to be a mistake.
	if _, err := (op.Rollback{Release: "a", Revision: 99}).Run(t.Context(), s.cluster, nil); err == nil {
		t.Fatal("there is a revision 99")
	}
	r.awaitArrival(s.commit(files{"a": "2"}))
	if data := s.data("a"); data["added"] != "by hand" || r.said(EventRelease, "resumed") > 0 {
		t.Errorf("a has %v", data)
	}
}
