package release_test

import (
	"fmt"
	"testing"

	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/release"
)

// The constants are written out in both places so that the library's documentation shows their values.
func TestTheExportedConstantsAreTheEngines(t *testing.T) {
	exported := fmt.Sprint(release.DefaultConcurrency, release.DefaultHistory, release.ReasonOwned, release.ReasonImmutable)
	used := fmt.Sprint(engine.DefaultConcurrency, record.DefaultLimit, plan.ReasonOwned, plan.ReasonImmutable)
	if exported != used {
		t.Errorf("the library says %s, and the engine uses %s", exported, used)
	}
}
