package phrase

import (
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/graph"
)

func TestAFailureSaysWhetherItsRollbackWorked(t *testing.T) {
	for _, c := range []struct {
		rollback       *graph.Rollback
		sentence, cell string
	}{
		{nil, "timed out: no node", "timeout"},
		{&graph.Rollback{To: 4, Status: "healthy"}, "timed out and was rolled back to revision 4: no node", "timeout, rolled back"},
		{&graph.Rollback{Status: "removed"}, "timed out and was rolled back to before the release: no node", "timeout, rolled back"},
		{
			&graph.Rollback{To: 4, Status: "pending"},
			"timed out, and its rollback to revision 4 has not finished: no node", "timeout, rollback pending",
		},
		{
			&graph.Rollback{To: 4, Status: "failed", Cause: "no image"},
			"timed out: no node; the rollback to revision 4 then failed: no image", "timeout, rollback failed",
		},
	} {
		revision := graph.Revision{Number: 5, Status: "timeout"}
		info := graph.Info{Revision: revision, LastFailure: &graph.Failure{Revision: revision, Cause: "no node", Rollback: c.rollback}}
		sentence, cell := Failure(info.LastFailure), LastDeploy(info)
		if sentence != "the last deploy (revision 5) "+c.sentence || cell != c.cell {
			t.Errorf("got %q and %q, want %q and %q", sentence, cell, c.sentence, c.cell)
		}
	}
}

func TestOnlyACommitsIDIsShortened(t *testing.T) {
	id := strings.Repeat("0123456789abcdef", 4)
	for commit, want := range map[string]string{id: "0123456", id[:40] + "-dirty": "0123456-dirty", "20260302091407": "20260302091407"} {
		if got := Commit(commit); got != want {
			t.Errorf("%s: got %s, want %s", commit, got, want)
		}
	}
}
