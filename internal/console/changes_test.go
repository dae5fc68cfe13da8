package console

import (
	"testing"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
)

func TestOnlyAStatusMakesAStatusUpdate(t *testing.T) {
	for changes, want := range map[string]bool{
		`null`: false, `[{"path": "/status"}, {"path": "/status/phase"}]`: true,
		`[{"path": "/spec/replicas"}, {"path": "/status/replicas"}]`: false, `[{"path": "/statusPage"}]`: false,
	} {
		if got := isStatusUpdate(journal.Event{Data: []byte(`{"changes": ` + changes + `}`)}); got != want {
			t.Errorf("%s: got %v", changes, got)
		}
	}
}
