package release

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/rollout"
)

// The constants are written out in both places so that the library's documentation shows their values.
func TestTheExportedConstantsAreTheEngines(t *testing.T) {
	exported := fmt.Sprint(DefaultConcurrency, DefaultHistory, ReasonOwned, ReasonImmutable)
	used := fmt.Sprint(engine.DefaultConcurrency, record.DefaultLimit, plan.ReasonOwned, plan.ReasonImmutable)
	if exported != used {
		t.Errorf("the library says %s, and the engine uses %s", exported, used)
	}
}

func TestEveryOptionReachesTheEngine(t *testing.T) {
	var options Options
	for field, value := range reflect.ValueOf(&options).Elem().Fields() {
		switch target := value.Addr().Interface().(type) {
		case *bool:
			*target = true
		case *int:
			*target = 1
		case *string:
			*target = "set"
		case *[]int:
			*target = []int{1}
		case *rollout.Policy:
			target.NoWait = true
		case *func(rollout.Event):
			*target = func(rollout.Event) {}
		}
		if passed := reflect.ValueOf(options.forEngine()).FieldByName(field.Name); !passed.IsValid() || passed.IsZero() {
			t.Errorf("%s does not reach the engine", field.Name)
		}
		value.SetZero()
	}
}
