package syncstate_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/manifest"
)

func TestNoteDriftKeepsTheLatestOfEachObjectAndPrefersOpenReports(t *testing.T) {
	var state syncstate.State
	note := func(name string, outcome syncstate.Outcome) {
		state.NoteDrift(syncstate.Drift{Object: manifest.ID{Kind: "ConfigMap", Name: name}, Outcome: outcome})
	}
	note("open", syncstate.Reported)
	note("open", syncstate.Contested)
	for i := range 20 {
		note(strconv.Itoa(i), syncstate.Repaired)
	}
	if len(state.Drift) != 10 || state.Drift[0].Outcome != syncstate.Contested || state.Drift[9].Object.Name != "19" {
		t.Errorf("got %+v", state.Drift)
	}
	note("open", syncstate.Resolved)
	if slices.ContainsFunc(state.Drift, syncstate.Drift.IsOpen) {
		t.Errorf("a report is still open: %+v", state.Drift)
	}
}
